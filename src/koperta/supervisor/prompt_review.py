"""A prompt while it is in front of the user: the version that is shown, and the draft for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from koperta.errors import Changed, Closed
from koperta.protocol.answer import Answer
from koperta.protocol.brief import in_brief
from koperta.protocol.comments import Comment
from koperta.protocol.message import WholeMessage
from koperta.protocol.prompts import Approval, Editable, PromptModel, ToolCall, read_prompt
from koperta.protocol.vocabulary import DECISIONS_FOR, Decision, PromptKind
from koperta.review.anchors import moved
from koperta.review.model import REQUEST, Review
from koperta.review.pages.changed_files import ChangedFiles
from koperta.review.pages.documents import review_pages
from koperta.review.pages.page import Page
from koperta.review.saved import snapshots
from koperta.review.saved.drafts import Draft, load_draft
from koperta.review.saved.viewed import load_viewed
from koperta.rules.always import why_not_always
from koperta.run.prompts import PromptRecord
from koperta.supervisor.followed import FollowedRun

_UNASKED = {PromptKind.INPUT: Decision.ANSWERED, PromptKind.ACK: Decision.ACKNOWLEDGED}


@dataclass(frozen=True)
class PromptVersion:
    """One version of a request and its documents, ready to show with no further reading."""

    request: WholeMessage
    model: PromptModel
    review: Review
    before: Mapping[str, str]  # the texts that the user last reviewed
    pages: list[Page | ChangedFiles]
    moved_comments: Mapping[Comment, Comment]  # where each of the draft's comments now belongs
    may_be_always: bool  # whether a rule can allow this very call from now on

    @property
    def editable(self) -> Editable | None:
        """What the user may edit before a yes, if the asker takes edits and it is there."""
        return self.model.edits if isinstance(self.model, Approval) and self.editable_text else None

    @property
    def editable_text(self) -> str:
        if isinstance(self.model, ToolCall) and self.model.edits == "command":
            return self.model.command or ""
        is_plan = isinstance(self.model, Approval) and self.model.edits == "plan"
        return next((d.text for d in self.review.material.documents), "") if is_plan else ""


def read_version(
    run: FollowedRun,
    request: WholeMessage,
    draft: Draft,
    rejection: str,
    before: Mapping[str, str] | None = None,
) -> PromptVersion:
    """Read all that a prompt shows. Blocks.

    `rejection` is what the user said against the request before this one. `before` holds the
    texts on screen, if the prompt has changed while it was open.
    """
    review, has_changed = Review(request, run.review_material(request)), before is not None
    if before is None:
        before = snapshots.last_reviewed(run.key, review)
    pages = review_pages(review, before, rejection, has_changed, load_viewed(run.key))
    digest, texts = (
        review.version,
        review.texts,
    )  # cached, so the loop need not make them
    outdated = draft.comments if draft.version != digest else []
    comments = {comment: moved(comment, texts.get(comment.file, "")) for comment in outdated}
    model = read_prompt(request)
    may_be_always = isinstance(model, ToolCall) and not why_not_always(run, request)
    return PromptVersion(request, model, review, before, pages, comments, may_be_always)


def read_draft(run: FollowedRun, request: WholeMessage, is_read_only: bool) -> Draft:
    """Read what was typed for a request, or else the words of a reply that was lost. Blocks."""
    if is_read_only:
        return Draft("", request.sender.name, request.id)
    draft = load_draft(run.key, request.sender.name, request.id)
    if (lost := run.lost_replies.get(request)) and not draft.text:
        draft.note = lost.typed
    return draft


class PromptReview:
    """Only the methods that say so block."""

    def __init__(
        self,
        run: FollowedRun,
        prompt: PromptRecord,
        version: PromptVersion,
        draft: Draft,
        is_read_only: bool,
    ) -> None:
        self.run = run
        self.prompt = prompt
        self.draft = draft
        self.is_read_only = is_read_only
        self.has_changed = False  # since the prompt was opened
        self._begin(version)

    def adopt(self, prompt: PromptRecord, version: PromptVersion) -> None:
        """Move on to a new version. What was typed stays, and what was chosen does not."""
        self.prompt, self.has_changed, self.draft.version = prompt, True, ""
        self._begin(version)

    def _begin(self, version: PromptVersion) -> None:
        draft, self.version = self.draft, version
        self.is_seen = False  # whether the user has pressed a key at this version
        self.mode: str | None = None
        if draft.version != version.review.version:
            draft.choice = ""
        written = (comment for comment in draft.comments if comment.text.strip())
        draft.comments[:] = [version.moved_comments.get(comment, comment) for comment in written]
        draft.asked, draft.version = in_brief(version.request)[:1000], version.review.version

    @property
    def model(self) -> PromptModel:
        return self.version.model

    @property
    def decision(self) -> Decision | None:
        """What sending would decide. An approval has none until the user chooses."""
        chosen = (d for d in DECISIONS_FOR[self.prompt.kind] if d == self.draft.choice)
        return next(chosen, _UNASKED.get(self.prompt.kind))

    @property
    def edited(self) -> str | None:
        """The command or plan that a yes would send in place of the one asked for."""
        return self.draft.edited if self.version.editable and self.draft.edited.strip() else None

    @property
    def last_reviewed(self) -> Mapping[str, str]:
        """What a new version is compared with. One that came and went unseen does not count."""
        is_missed = self.has_changed and not self.is_seen
        return self.version.before if is_missed else self.version.review.texts

    def still_open(self) -> PromptRecord | None:
        """Return the prompt as it now stands in the run, perhaps in another version."""
        request = self.prompt.request
        current = self.run.state.prompts.open.get((request.sender.name, request.id))
        is_same_kind = current is not None and current.kind is self.prompt.kind
        return current if current and is_same_kind and not self.run.why_closed(current) else None

    def why_gone(self) -> str:
        """Say why it is not open. Empty while its file may be in the middle of being rewritten."""
        request, prompts = self.prompt.request, self.run.state.prompts
        if entry := next((e for e in self.run.unreadable if e.where == request.where), None):
            return f"its file is now unreadable: {entry.why}" if entry.is_settled else ""
        if past := prompts.version_of(request.id, request.digest):
            closer = f" ({past.closed_by.id})" if past.closed_by else ""
            return self.run.why_closed(past).replace(closer, "")  # an id means nothing to a reader
        rewritten = any(other.where == request.where for other in prompts.all)
        return "it was rewritten" if rewritten else "it is gone from the run"

    def changed_names(self, current: WholeMessage) -> list[str]:
        """Name whatever is no longer as it is shown, given the request as it stands. Blocks."""
        shown = self.version
        names = self.run.changed_names(shown.request, shown.review.material)
        if (current.where, current.digest) != (shown.request.where, shown.request.digest):
            names.insert(0, REQUEST)
        return names

    def answer(self, decision: Decision, unread: Mapping[str, int]) -> Answer:
        """Put together what would be sent now. Raises KopertaError if it does not fit."""
        draft, is_approval = self.draft, decision is Decision.APPROVED
        values = {question.text: draft.value(question.text) for question in self.model.questions}
        answer = Answer(
            decision=decision,
            text=draft.note,
            comments=tuple(comment for comment in draft.comments if comment.text.strip()),
            values={question: value for question, value in values.items() if value},
            documents=self.version.review.digests,
            edited=self.edited if is_approval else None,
            mode=self.mode if is_approval else None,
            unread=dict(unread),
        )
        self.model.check(answer)
        return answer

    def send(self, version: PromptVersion, answer: Answer) -> None:
        """Answer exactly this version. Blocks. Raises Changed, Closed or KopertaError."""
        # Stopping is right whatever the documents say now, and a notice approves nothing.
        needs_no_check = answer.decision in (Decision.ACKNOWLEDGED, Decision.ABORTED)
        shown = None if needs_no_check else version.review.material
        try:
            self.run.send_reply(version.request, answer, shown=shown)
        except (Changed, Closed):
            self.run.refresh()  # so that what happened can be shown
            raise

    def remember(self, version: PromptVersion) -> None:
        """Keep this version as the one that the user last reviewed. Blocks."""
        snapshots.remember(self.run.key, version.review)

    def forget_sent(self, answer: Answer) -> None:
        """Take out of the draft what this answer has delivered. Any other word stays in it."""
        draft = self.draft
        if draft.note == answer.text:
            draft.note = ""
        if draft.edited == answer.edited:
            draft.edited = ""
        draft.comments[:] = [c for c in draft.comments if c not in answer.comments]
        for question, value in answer.values.items():
            if draft.value(question) == value:
                draft.typed.pop(question, None)
        draft.picked.clear()
        draft.choice = ""
