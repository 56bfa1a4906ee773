"""An open prompt, and every rule about when a key may decide it. It knows nothing of Textual.

Whatever blocks goes through `off_loop`, so anything may happen at an `await` here: a key, a paint,
a rewrite or a withdrawal. `tests/app/test_interleavings.py` tries those in every order.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol, Self, TypeVar

from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import Decision
from koperta.review.saved import snapshots
from koperta.review.saved.drafts import Draft
from koperta.supervisor.prompt_review import PromptReview, PromptVersion, read_draft, read_version
from koperta.supervisor.queue import QueuedPrompt
from koperta.ui.input_gate import QUIET
from koperta.ui.prompt.picture import Picture, edit_page_of, picture_of
from koperta.ui.prompt.sight import Sight

LONG_CHANGE = 40  # lines; a call whose diffs have more may be approved with some of them unread

Outcome = TypeVar("Outcome")


class OffLoop(Protocol):
    def __call__(self, work: Callable[[], Outcome], /) -> Awaitable[Outcome]: ...


class NotSeen(KopertaError):
    """The key was pressed before the prompt was on the screen."""


class Unread(KopertaError):
    """Part of a tool call has never been drawn."""


class OpenPrompt:
    def __init__(self, review: PromptReview, picture: Picture, off_loop: OffLoop) -> None:
        self.review = review
        self.picture = picture
        self.changed_names: list[str] = []  # under the user's eyes, until they choose again
        self.is_sending = False
        self.is_always = False  # whether the yes is to hold for this call from now on
        self.skips_unread = False  # whether the user has confirmed leaving a change unread
        self._must_look_again = False
        self._off_loop = off_loop

    @classmethod
    async def open(cls, item: QueuedPrompt, off_loop: OffLoop, is_read_only: bool) -> Self:
        run, request = item.run, item.prompt.request
        rejection = snapshots.rejection_before(run.state, item.prompt)

        def read() -> tuple[Draft, Picture]:
            draft = read_draft(run, request, is_read_only)
            return draft, picture_of(read_version(run, request, draft, rejection), draft.edited)

        draft, picture = await off_loop(read)
        review = PromptReview(run, item.prompt, picture.version, draft, is_read_only)
        return cls(review, picture, off_loop)

    @property
    def item(self) -> QueuedPrompt:
        return QueuedPrompt(self.review.run, self.review.prompt)

    async def follow(self, may_change: Callable[[], bool] = lambda: True) -> None:
        """Move on to the version that is there now, if it is another and `may_change` agrees."""
        review, shown = self.review, self.picture
        current = review.still_open()
        if current is None:
            return
        names = await self._off_loop(partial(review.changed_names, current.request))
        if self.picture is not shown or not may_change():
            return
        if not names:
            review.prompt = current  # the same request, perhaps read once more
            return
        rejection = snapshots.rejection_before(review.run.state, current)
        draft, before = review.draft.snapshot(), review.last_reviewed
        read = partial(read_version, review.run, current.request, draft, rejection, before)
        picture = await self._off_loop(lambda: picture_of(read(), draft.edited))
        if self.picture is shown and not self.is_sending and may_change():
            review.adopt(current, picture.version)
            self.picture, self.changed_names = picture, names
            self.is_always = self.skips_unread = False
            # An answer needs no choice, so nothing else would stop one who types without looking.
            self._must_look_again = review.decision is not None

    def was_told_of_change(self) -> None:
        """Note that a send has just been refused for this change, which is warning enough."""
        self._must_look_again = False

    async def show_edit(self) -> None:
        """Lay out what the user has made of the plan, and take no yes until that is drawn."""
        shown = self.picture
        page = await self._off_loop(partial(edit_page_of, shown.version, self.review.draft.edited))
        if self.picture.version is shown.version:
            sight = Sight(shown.sheet.files if shown.sight.counts_lines else [], QUIET)
            self.picture = replace(shown, edit_page=page, sight=sight)

    @property
    def may_be_always(self) -> bool:
        review = self.review
        return review.version.may_be_always and not review.is_read_only and review.edited is None

    def choose(self, decision: Decision | None, pressed_at: float, *, always: bool = False) -> None:
        """Select what the send key will send. Raises NotSeen."""
        if decision is Decision.APPROVED:
            self._require_on_screen(pressed_at)
        self.review.draft.choice = decision or ""
        self.is_always, self.changed_names, self._must_look_again = always, [], False

    @property
    def may_skip_unread(self) -> bool:
        unread = self.picture.sight.unread()
        return self.picture.change_lines > LONG_CHANGE and any(unread)

    def toggle_skipping(self, pressed_at: float) -> None:
        """Confirm that a long change may be approved unread, or take that back. Raises NotSeen."""
        self._require_on_screen(pressed_at)
        self.skips_unread = self.may_skip_unread and not self.skips_unread

    def answer(self, decision: Decision, pressed_at: float) -> Answer:
        """Judge the send key, and return what it sends. Raises KopertaError if that is nothing."""
        if self.is_sending:
            raise KopertaError("It is being sent already.")
        unread = self._allowed_unread(pressed_at) if decision is Decision.APPROVED else {}
        self._require_on_screen(pressed_at)
        if self._must_look_again:
            self._must_look_again = False
            raise KopertaError("It changed a moment ago. Look at it, then send again.")
        return self.review.answer(decision, unread)

    def send(self, answer: Answer) -> Awaitable[None]:
        """Send an answer for the version that is shown at this call, however late it is awaited.

        Awaiting raises Changed, Closed or KopertaError, and then the draft is as it was.
        """
        self.is_sending = True
        return self._send(self.picture.version, answer)

    async def _send(self, version: PromptVersion, answer: Answer) -> None:
        try:
            await self._off_loop(partial(self.review.send, version, answer))
        finally:
            self.is_sending = False
        self.review.forget_sent(answer)

    def _require_on_screen(self, pressed_at: float) -> None:
        if not self.picture.sight.was_on_screen(pressed_at):
            raise NotSeen("That key came before you could see this, so it did nothing.")

    def _allowed_unread(self, pressed_at: float) -> Mapping[str, int]:
        unread = self.picture.sight.unread(pressed_at)
        if "" in unread or (unread and not self.skips_unread):
            raise Unread("Not sent: part of it had not been shown. Read it, then send again.")
        return unread
