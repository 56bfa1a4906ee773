"""The words around a prompt: its titles, its warnings, and what is still to be looked at."""

import math
from collections.abc import Iterator, Sequence

from rich.text import Text

from koperta.protocol import payload
from koperta.protocol.prompts import ToolCall
from koperta.protocol.vocabulary import YES, Decision
from koperta.review.pages.documents import in_words
from koperta.review.pages.page import short_names
from koperta.supervisor.prompt_review import PromptReview
from koperta.text import counted, duration, one_line
from koperta.ui.prompt.file_words import path_text
from koperta.ui.prompt.open_prompt import OpenPrompt
from koperta.ui.prompt.sheet_view import SheetView
from koperta.ui.render.rows import Row, row
from koperta.ui.render.words import KINDS
from koperta.ui.session import Session
from koperta.ui.widgets.bar import Spot, hint

_RULE_VERBS = {
    Decision.APPROVED: "approve",
    Decision.REJECTED: "reject",
    Decision.ANSWERED: "answer",
    Decision.ACKNOWLEDGED: "acknowledge",
}
_NOTE_TITLES = {
    None: "Note",
    Decision.APPROVED: "Note (optional)",
    Decision.REJECTED: "Reason",
    Decision.ANSWERED: "Your answer",
    Decision.ACKNOWLEDGED: "Note",
    Decision.ABORTED: "Reason for aborting (optional)",
}


def kind_of(review: PromptReview) -> str:
    return "Tool call" if isinstance(review.model, ToolCall) else KINDS[review.prompt.kind]


def titles(session: Session, review: PromptReview) -> tuple[str, str]:
    """Return the titles for the top and the bottom of the frame."""
    request, model = review.prompt.request, review.model
    queue = session.inbox.old_queue if review.run.is_superseded else session.inbox.queue
    place = next((n for n, item in enumerate(queue, 1) if item.prompt is review.prompt), 1)
    kind, subject = kind_of(review), payload.subject(review.version.review.payload)
    if isinstance(model, ToolCall):
        kind = f"{kind}: {one_line(model.tool, 60)}"
    top = [
        f"▲ {kind}{f' of a {subject}' if subject else ''}",
        f"prompt {place} of {len(queue)}" if len(queue) > 1 else "",
        f"from {request.sender.name}",
        review.run.label,
    ]
    # In whole minutes, since each change repaints the whole prompt.
    minutes = (session.inbox.now() - review.run.time_of(request)) // 60
    age = f"waiting {duration(minutes * 60).removesuffix('00s')}" if minutes > 0 else ""
    bottom = [session.label, age, f"{session.keymap.keys('help')[-1]} Help"]
    return one_line(" · ".join(filter(None, top))), " · ".join(filter(None, bottom))


def note_titles(session: Session, review: PromptReview) -> tuple[str, str]:
    decision, model = review.decision, review.model
    title = _NOTE_TITLES[decision]
    if model.questions and decision in YES:
        title = "Anything else"
    elif decision is Decision.REJECTED and isinstance(model, ToolCall):
        title = "Reason (optional)"
    comments = review.draft.comments
    what = f" it with {counted(len(comments), 'comment')}" if comments else ""
    return (
        title,
        f"not sent yet: {session.keymap.key('send')} sends{what}" if review.draft.choice else "",
    )


def guide(
    session: Session,
    prompt: OpenPrompt,
    sheet: SheetView,
    unopened: Sequence[str],
    is_typing: bool,
) -> list[Spot]:
    """Say what has not been looked at yet, and how to get there."""
    review = prompt.review
    if prompt.picture.sight.is_painted and (unread := prompt.picture.sight.unread()):
        return _unread_guide(session, prompt, sum(unread.values()), is_typing)
    below = 0 if isinstance(review.model, ToolCall) else sheet.items_below
    more = [_badge(f"▼ {counted(below, 'more line')}")] if below else []
    if unopened and review.decision is Decision.APPROVED:
        short = short_names([*unopened[:20], *review.version.review.texts])
        names = ", ".join(path_text(in_words(short[name]), 60) for name in unopened[:20])
        badge = _badge(f"{counted(len(unopened), 'file')} not opened")
        return [*more, badge, Spot(Text.assemble((names, "warn")))]
    if more:
        how = "↓ scrolls" if sheet.has_focus else "Tab to the text, or use the wheel"
        return [*more, Spot(Text.assemble((how, "muted")))]
    asked = [field.question.text for field in prompt.picture.fields]
    empty = sum(not review.draft.value(question) for question in asked)
    if len(asked) > 1 and empty and not review.is_read_only:
        return [Spot(Text.assemble((f" ○ {empty} of {len(asked)} not answered", "warn")))]
    return []


def _unread_guide(session: Session, prompt: OpenPrompt, count: int, is_typing: bool) -> list[Spot]:
    spots = [_badge(f"▼ {counted(count, 'line')} unread", "screen.unread")]
    is_approving = prompt.review.decision is Decision.APPROVED
    if prompt.skips_unread:
        return [*spots, hint(session.keymap, "skip_unread", "Skipped on purpose; take that back")]
    if not is_typing:
        spots.append(hint(session.keymap, "unread", "Go there"))
    elif is_approving:
        spots.append(hint(session.keymap, "send", "Go there"))
    if prompt.may_skip_unread and is_approving:
        spots.append(hint(session.keymap, "skip_unread", "Skip the rest of the change"))
    return spots


def _badge(text: str, action: str = "") -> Spot:
    return Spot(Text.assemble(" ", (f" {text} ", "warn.filled"), " "), action)


def alert_rows(session: Session, prompt: OpenPrompt) -> Iterator[Row]:
    review = prompt.review
    if prompt.changed_names:
        names = one_line(", ".join(map(in_words, prompt.changed_names[:20])), 200)
        yield row(f"Changed while open: {names}. Nothing was sent; decide again.", hang=0)
    if lost := review.run.lost_replies.get(review.prompt.request):
        yield row(one_line(str(lost), 600), hang=0)
    if countdown := session.supervisor.rules.countdown(review.run, review.prompt.request):
        rule, left = countdown.rule, duration(math.ceil(countdown.seconds_left))
        verb = _RULE_VERBS.get(rule.decision, "decide")
        text = f"In {left} the rule {one_line(rule.name, 60)} will {verb} this. Typing stops that."
        yield row(text, hang=0)
        if rule.text.strip():
            yield row(f"It will say: {one_line(rule.text, 200)}")
    if prompt.is_always:
        yield row("Always: this exact call, in this folder, will not be asked again.", hang=0)
    if session.player and review.version.review.digests:
        yield row("Documents are shown as they are now, not as they were then.", hang=0)
