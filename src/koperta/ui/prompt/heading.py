"""The words around a prompt: its titles, its warnings, and what is still to be looked at."""

import math
from collections.abc import Iterator, Sequence

from rich.text import Text

from koperta.approval.open_prompt import OpenPrompt
from koperta.inbox.inbox import Inbox
from koperta.protocol import payload
from koperta.protocol.vocabulary import YES, Action, Decision
from koperta.review.pages.documents import in_words
from koperta.review.pages.page import short_names
from koperta.text import counted, duration, one_line
from koperta.ui.keys import Keymap
from koperta.ui.prompt.sheet_view import SheetView
from koperta.ui.reader.file_words import path_text
from koperta.ui.render.rows import Row, row
from koperta.ui.widgets.bar import BarItem, hint

_RULE_VERBS = {
    Decision.APPROVED: "approve",
    Decision.REJECTED: "reject",
    Decision.ANSWERED: "answer",
    Decision.ACKNOWLEDGED: "acknowledge",
}
_NOTE_TITLES: dict[str, str] = {
    Decision.APPROVED: "Note (optional)",
    Decision.REJECTED: "Reason",
    Decision.ANSWERED: "Your answer",
    Decision.ABORTED: "Reason for stopping (optional)",
}


def titles(keymap: Keymap, inbox: Inbox, prompt: OpenPrompt, label: str) -> tuple[str, str]:
    """Return the titles for the top and the bottom of the frame."""
    request = prompt.record.request
    queue = inbox.old_queue if prompt.run.is_superseded else inbox.queue
    place = next((n for n, item in enumerate(queue, 1) if item.prompt is prompt.record), 1)
    subject = payload.subject(prompt.version.review.payload)
    top = [
        f"▲ {prompt.model.title}{f' of a {subject}' if subject else ''}",
        f"prompt {place} of {len(queue)}" if len(queue) > 1 else "",
        f"from {request.sender.name}",
        prompt.run.label,
    ]
    # The age is in whole minutes, since each change repaints the whole prompt.
    minutes = (inbox.now() - prompt.run.time_of(request)) // 60
    age = f"waiting {duration(minutes * 60).removesuffix('00s')}" if minutes > 0 else ""
    bottom = [label, age, f"{keymap.keys('help')[-1]} Help"]
    return one_line(" · ".join(filter(None, top))), " · ".join(filter(None, bottom))


def note_titles(keymap: Keymap, prompt: OpenPrompt) -> tuple[str, str]:
    decision = prompt.decision
    title = _NOTE_TITLES.get(decision or prompt.draft.note_for, "Note")
    if prompt.model.questions and decision in YES:
        title = "Anything else"
    elif decision is Decision.ANSWERED and prompt.record.request.action == Action.ERROR_CRITICAL:
        title = "What should it do?"
    elif decision is Decision.REJECTED and prompt.version.is_call:
        title = "Reason (optional)"
    comments = prompt.draft.comments
    what = f" it with {counted(len(comments), 'comment')}" if comments else ""
    return title, f"not sent yet: {keymap.key('send')} sends{what}" if prompt.draft.choice else ""


def reminder(
    keymap: Keymap,
    prompt: OpenPrompt,
    sheet: SheetView,
    unopened: Sequence[str],
    is_typing: bool,
) -> list[BarItem]:
    """Say what has not been looked at yet, and how to get there."""
    if prompt.seen.is_painted and (unread := prompt.seen.unread()):
        return _unread_reminder(keymap, prompt, sum(unread.values()), is_typing)
    below = 0 if prompt.version.is_call else sheet.items_below
    more = [_badge(f"▼ {counted(below, 'more line')}")] if below else []
    if unopened and prompt.decision is Decision.APPROVED:
        short = short_names([*unopened[:20], *prompt.version.review.texts])
        names = ", ".join(path_text(in_words(short[name]), 60) for name in unopened[:20])
        badge = _badge(f"{counted(len(unopened), 'file')} not opened")
        return [*more, badge, BarItem(Text.assemble((names, "warn")))]
    if more:
        how = "↓ scrolls" if sheet.has_focus else "Tab to the text, or use the wheel"
        return [*more, BarItem(Text.assemble((how, "muted")))]
    asked = [field.question.text for field in prompt.version.fields]
    empty = sum(not prompt.draft.value(question) for question in asked)
    if len(asked) > 1 and empty and not prompt.is_read_only:
        return [BarItem(Text.assemble((f" ○ {empty} of {len(asked)} not answered", "warn")))]
    return []


def _unread_reminder(
    keymap: Keymap, prompt: OpenPrompt, count: int, is_typing: bool
) -> list[BarItem]:
    bar_items = [_badge(f"▼ {counted(count, 'line')} unread", "screen.unread")]
    is_approving = prompt.decision is Decision.APPROVED
    if prompt.skips_unread:
        return [*bar_items, hint(keymap, "skip_unread", "Skipped on purpose; take that back")]
    if not is_typing:
        bar_items.append(hint(keymap, "unread", "Go there"))
    elif is_approving:
        bar_items.append(hint(keymap, "send", "Go there"))
    if prompt.may_skip_unread and is_approving:
        bar_items.append(hint(keymap, "skip_unread", "Skip the rest of the change"))
    return bar_items


def _badge(text: str, action: str = "") -> BarItem:
    return BarItem(Text.assemble(" ", (f" {text} ", "warn.filled"), " "), action)


def alert_rows(inbox: Inbox, prompt: OpenPrompt) -> Iterator[Row]:
    if prompt.changed_names:
        names = one_line(", ".join(map(in_words, prompt.changed_names[:20])), 200)
        yield row(f"Changed while open: {names}. Nothing was sent; decide again.", hang=0)
    if lost := prompt.run.lost_replies.get(prompt.record.request):
        yield row(one_line(str(lost), 600), hang=0)
    if prompt.decision and prompt.draft.set_aside:
        yield row("What you typed for another choice is kept, and is not sent with this one.")
    if countdown := inbox.supervisor.rules.countdown(prompt.run, prompt.record.request):
        rule, left = countdown.rule, duration(math.ceil(countdown.seconds_left))
        verb = _RULE_VERBS.get(rule.decision, "decide")
        text = f"In {left} the rule {one_line(rule.name, 60)} will {verb} this. Typing stops that."
        yield row(text, hang=0)
        if rule.text.strip():
            yield row(f"It will say: {one_line(rule.text, 200)}")
    if inbox.player and prompt.version.review.digests:
        yield row("Documents are shown as they are now, not as they were then.", hang=0)
