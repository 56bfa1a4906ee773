"""An open prompt, and every rule about when the user's act may decide it.

It belongs to the supervisor's loop. Whatever blocks goes off it, so anything may happen at an
`await` here: a key, a paint, a rewrite or a withdrawal. `test_interleavings.py` tries such orders.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from koperta.approval.seen_lines import SeenLines
from koperta.approval.sending import Sent, write_answer
from koperta.approval.version import PromptVersion, read_version
from koperta.errors import Changed, Closed, KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.brief import in_brief
from koperta.protocol.prompts import PromptModel
from koperta.protocol.vocabulary import (
    DECISIONS_FOR,
    YES,
    Decision,
    PromptKind,
)
from koperta.review.model import REQUEST
from koperta.review.pages.page import Page
from koperta.review.saved import snapshots
from koperta.review.saved.draft_saver import DraftSaver
from koperta.review.saved.drafts import Draft
from koperta.rules.always import AlwaysChoice
from koperta.run.prompts import PromptRecord
from koperta.supervisor.queue import QueuedPrompt
from koperta.supervisor.rule_engine import RuleEngine
from koperta.text import StandIns
from koperta.threads import off_loop

LONG_CHANGE = 40  # A call whose diffs have more lines may be approved with some of them unread.
REST_FACTOR = 10  # A front end pauses this many times as long as `follow` took, before the next.
_UNASKED = {PromptKind.INPUT: Decision.ANSWERED, PromptKind.ACK: Decision.ACKNOWLEDGED}


class NotSeen(KopertaError):
    """The user acted before the prompt was on the screen."""


class Unread(KopertaError):
    """Part of a tool call has never been drawn."""


class OpenPrompt:
    def __init__(
        self, item: QueuedPrompt, version: PromptVersion, draft: Draft, saver: DraftSaver | None
    ) -> None:
        """Blocks."""
        self.run, self.record = item
        self.draft = draft
        self.device = ""
        """The paired device that shows it, if the terminal does not."""
        self.is_sending = False
        self.has_changed = False
        self.changed_names: list[str] = []
        """What has changed under the user's eyes. It is cleared when they choose again."""
        self.stand_ins = StandIns()
        """They spell out the hidden characters of a command or a plan while it is edited."""
        self._saver = saver
        self._must_look_again = False
        self._typed_under: str | None = None  # It is None unless the note was typed here.
        self._begin(version, version.page_of_edit(draft.edited))

    @classmethod
    async def open(cls, item: QueuedPrompt, saver: DraftSaver | None) -> "OpenPrompt":
        """Read the prompt and its draft. With no `saver` it is read-only. Raises KopertaError."""
        run, request = item.run, item.prompt.request
        rejection = snapshots.rejection_before(run.state, item.prompt)

        def read() -> "OpenPrompt":
            draft = Draft("", request.sender.name, request.id)
            if saver:
                draft = saver.load(run.key, request.sender.name, request.id)
                if (lost := run.lost_replies.get(request)) and not draft.text:
                    said = (d for d in Decision if lost.user_answer.startswith(d.title()))
                    draft.note, draft.note_for = lost.typed, next(said, "")
            return cls(item, read_version(run, request, draft, rejection), draft, saver)

        return await off_loop(read)

    def _begin(self, version: PromptVersion, edit_page: Page | None) -> None:
        """Take up a version. What was typed stays, and what was chosen for another does not."""
        self.version, self.edit_page = version, edit_page
        self.seen = SeenLines(version.lines_to_see)
        """It is replaced whenever there is something else to draw."""
        self.mode: str | None = None
        self.always: AlwaysChoice | None = None
        self.skips_unread = self._is_reviewed = False
        draft = self.draft
        if draft.version != version.review.version:
            draft.choice = ""
        self._match_note_to_decision()
        written = (comment for comment in draft.comments if comment.text.strip())
        draft.comments[:] = [version.moved_comments.get(comment, comment) for comment in written]
        draft.asked, draft.version = in_brief(version.request)[:1000], version.review.version

    @property
    def item(self) -> QueuedPrompt:
        return QueuedPrompt(self.run, self.record)

    @property
    def model(self) -> PromptModel:
        return self.version.model

    @property
    def is_read_only(self) -> bool:
        return self._saver is None

    # The following keep it in step with the run.

    def still_open(self) -> PromptRecord | None:
        """Return the prompt as it now stands in the run, perhaps in another version."""
        request = self.record.request
        current = self.run.state.prompts.open.get((request.sender.name, request.id))
        is_same_kind = current is not None and current.kind is self.record.kind
        return current if current and is_same_kind and not self.run.why_closed(current) else None

    def why_gone(self) -> str:
        """Say why it is not open. Empty while its file may be in the middle of being rewritten."""
        request, prompts = self.record.request, self.run.state.prompts
        if entry := next((e for e in self.run.unreadable if e.where == request.where), None):
            return f"its file is now unreadable: {entry.why}" if entry.is_settled else ""
        if past := prompts.version_of(request.id, request.digest):
            closer = f" ({past.closed_by.id})" if past.closed_by else ""
            return self.run.why_closed(past).replace(closer, "")  # An id means nothing to a reader.
        rewritten = any(other.where == request.where for other in prompts.all)
        return "it was rewritten" if rewritten else "it is gone from the run"

    async def follow(self, may_change: Callable[[], bool] = lambda: True) -> None:
        """Move on to the version that is there now, if it is another and `may_change` agrees."""
        run, shown, seen, current = self.run, self.version, self.seen, self.still_open()
        if current is None:
            return
        request = current.request
        names = await off_loop(run.changed_names, shown.request, shown.review.material)
        if (request.where, request.digest) != (shown.request.where, shown.request.digest):
            names.insert(0, REQUEST)
        if self.seen is not seen or not may_change():
            return
        if not names:
            self.record = current  # It is the same request, perhaps read once more.
            return
        # A version that came and went untouched is not what the user last reviewed.
        before = shown.before if self.has_changed and not self._is_reviewed else shown.review.texts
        draft, rejection = self.draft.snapshot(), snapshots.rejection_before(run.state, current)
        version = await off_loop(read_version, run, request, draft, rejection, before)
        edit_page = await off_loop(version.page_of_edit, draft.edited)
        if self.seen is seen and not self.is_sending and may_change():
            self.record, self.has_changed, self.changed_names = current, True, names
            self.draft.version = ""
            self._begin(version, edit_page)
            # An answer needs no choice, so nothing else would stop one who types without looking.
            self._must_look_again = self.decision is not None

    # The following take what the user does.

    def note_input(self) -> None:
        """Keep this version as the one last reviewed, now that the user has touched it."""
        if self.seen.is_painted and not (self._is_reviewed or self.is_read_only):
            self._is_reviewed = True
            off_loop(snapshots.remember, self.run.key, self.version.review)

    def take_from_rules(self, rules: RuleEngine) -> bool:
        """Keep a rule from deciding what the user has begun to deal with. True if one was to."""
        if self.is_read_only:
            return False
        countdown = rules.countdown(self.run, self.record.request)
        rules.stop_countdown(self.run, self.record.request)
        return countdown is not None

    def write_note(self, text: str) -> None:
        """Take the text of the note's field, which stands under the decision that is chosen."""
        if text != self.draft.note:
            self.draft.note, self._typed_under = text, self.draft.note_for

    def set_late_note_aside(self, note_for: str, began: str, edited: str) -> bool:
        """Keep an outside editor's note for its own decision. False if that is still the one."""
        if note_for in ("", self.draft.note_for):
            return False
        kept = self.draft.set_aside.get(note_for, began)
        self.draft.set_aside[note_for] = edited if kept == began else f"{kept}\n\n{edited}"
        self.save_draft()
        return True

    def _match_note_to_decision(self) -> None:
        """Keep words from going out under a decision that they were not meant for.

        A note that was typed here follows a change of mind, but never from a yes to a no or back.
        One from another device or an earlier visit stays with its own decision.
        """
        draft, decision, typed_under = self.draft, self.decision, self._typed_under
        if decision is None or decision == draft.note_for:
            return
        changes_sides = typed_under and (typed_under in YES) != (decision in YES)
        if typed_under is None or changes_sides or decision in draft.set_aside:
            draft.switch_note(decision)
            self._typed_under = None
        else:
            draft.note_for = decision

    def save_draft(self) -> None:
        """Call it after each change to the draft."""
        if self.edited is not None:
            self.always = None  # The rule would allow the call that was not wanted.
        if self._saver:
            self._saver.save(self.draft)

    @property
    def edited(self) -> str | None:
        """The command or plan that a yes would send in place of the one asked for."""
        return self.draft.edited if self.version.editable and self.draft.edited.strip() else None

    def write_edit(self, spelt: str) -> None:
        """Take the text of the field in which the command or the plan is edited."""
        text = self.stand_ins.restore(spelt)
        self.draft.edited = "" if text == self.version.editable_text else text

    async def show_edit(self) -> None:
        """Make a page of the edited plan, and take no yes until that is drawn."""
        shown = self.version
        page = await off_loop(shown.page_of_edit, self.draft.edited)
        if self.version is shown:
            self.edit_page, self.seen = page, SeenLines(shown.lines_to_see)

    @property
    def decision(self) -> Decision | None:
        """What sending would decide. An approval has none until the user chooses."""
        chosen = (d for d in DECISIONS_FOR[self.record.kind] if d == self.draft.choice)
        return next(chosen, _UNASKED.get(self.record.kind))

    @property
    def always_choices(self) -> tuple[AlwaysChoice, ...]:
        return () if self.is_read_only or self.edited is not None else self.version.always_choices

    def choose(
        self, decision: Decision | None, at: float, *, always: AlwaysChoice | None = None
    ) -> None:
        """Select what `send` will send, which may bring up another note. Raises NotSeen."""
        if decision is Decision.APPROVED:
            self._require_on_screen(at)
        self.draft.choice, self.changed_names, self._must_look_again = decision or "", [], False
        is_offered = decision is Decision.APPROVED and always in self.always_choices
        self.always = always if is_offered else None
        self._match_note_to_decision()
        self.save_draft()

    @property
    def may_skip_unread(self) -> bool:
        return self.seen.change_lines > LONG_CHANGE and any(self.seen.unread())

    def toggle_skipping(self, at: float) -> None:
        """Confirm that a long change may be approved unread, or take that back. Raises NotSeen."""
        self._require_on_screen(at)
        self.skips_unread = self.may_skip_unread and not self.skips_unread

    def send(self, at: float) -> Awaitable[Sent]:
        """Judge the user's act now, and send for this version however late it is awaited.

        The call raises NotSeen, Unread or KopertaError. Awaiting raises Changed, Closed or
        KopertaError, and then the draft is as it was.
        """
        decision = self.decision
        if self.is_sending:
            raise KopertaError("It is being sent already.")
        if decision is None or self.is_read_only:
            raise KopertaError("It is read-only." if self.is_read_only else "Choose first.")
        unread = self.seen.unread(at) if decision is Decision.APPROVED else {}
        if "" in unread or (unread and not self.skips_unread):
            raise Unread("Not sent: part of it had not been shown. Read it, then send again.")
        self._require_on_screen(at)
        if self._must_look_again:
            self._must_look_again = False
            raise KopertaError("It changed a moment ago. Look at it, then send again.")
        answer = self._answer(decision, unread)
        self.model.check(answer)
        self.is_sending = True
        return self._send(self.version, answer, self.always if answer.edited is None else None)

    def _require_on_screen(self, at: float) -> None:
        if not self.seen.was_on_screen(at):
            raise NotSeen("That key came before you could see this, so it did nothing.")

    def _answer(self, decision: Decision, unread: Mapping[str, int]) -> Answer:
        draft, is_approval = self.draft, decision is Decision.APPROVED
        values = {question.text: draft.answer_to(question) for question in self.model.questions}
        return Answer(
            decision=decision,
            text=draft.note,
            comments=tuple(comment for comment in draft.comments if comment.text.strip()),
            values={question: value for question, value in values.items() if value},
            documents=self.version.review.digests,
            edited=self.edited if is_approval else None,
            mode=self.mode if is_approval else None,
            unread=dict(unread),
        )

    async def _send(
        self, version: PromptVersion, answer: Answer, always: AlwaysChoice | None
    ) -> Sent:
        try:
            sent = await off_loop(write_answer, self.run, version, answer, always, self.device)
            if answer.decision is Decision.ABORTED:
                from koperta.control.steering import follow_stop

                off_loop(follow_stop, self.run)
            self.draft.forget(answer)
            self.save_draft()
            return sent
        except (Changed, Closed):
            await off_loop(self.run.refresh)
            raise
        finally:
            self.is_sending = False

    async def follow_refusal(self) -> None:
        """Move on to the version for which a send was refused. That refusal is warning enough."""
        seen = self.seen
        with suppress(KopertaError):
            await self.follow()
        if self.seen is not seen:
            self._must_look_again = False
