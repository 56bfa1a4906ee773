"""A prompt that is drawn far from here, as on a page, which reports all that the user did at once.

The report is played back to the `OpenPrompt`, so the rules are those of the terminal. It names the
version that was drawn, and its times are by the page's own clock.
"""

import asyncio
import time
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from koperta.approval.open_prompt import REST_FACTOR, OpenPrompt
from koperta.approval.seen_lines import DrawnRow, SeenLines
from koperta.approval.sending import Sent
from koperta.errors import Changed, KopertaError
from koperta.protocol.comments import Comment
from koperta.protocol.message import digest_of
from koperta.protocol.vocabulary import DECISIONS_FOR, Decision
from koperta.review.anchors import moved
from koperta.review.model import REQUEST
from koperta.review.pages.documents import in_words
from koperta.text import editable

DEADLINE_S = 15
"""An act that took longer to arrive is refused, as the user may have given it up by then."""


class Words(BaseModel):
    """All that is typed or picked in a prompt, in the shape of its draft."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    note: str = ""
    note_for: str = ""
    set_aside: dict[str, str] = {}
    comments: list[Comment] = []
    picked: dict[str, list[str]] = {}
    typed: dict[str, str] = {}
    edited: str = ""


class Act(BaseModel):
    """The user's press of Send, and what led up to it."""

    model_config = Words.model_config

    digest: str
    decision: Decision
    always: str | None = None
    """The key of one of the prompt's choices of Always."""
    mode: str | None = None
    skips_unread: bool = False
    seen: list[tuple[int, int]] = []
    """The lines of the sheet that have been in view, as ranges that exclude their end."""
    painted_at: float
    chosen_at: float
    sent_at: float


class Standing(NamedTuple):
    state: Literal["open", "changed", "closed", "sent"]
    text: str = ""


def require_timely(age: float) -> None:
    """Raise KopertaError for an act that a bad connection has held up."""
    if not age <= DEADLINE_S:
        raise KopertaError("Not sent: the connection held it up for too long. Send it again.")


class ReportedPrompt:
    def __init__(self, prompt: OpenPrompt, device: str) -> None:
        self.prompt = prompt
        self.sent: Sent | None = None
        self._looking: asyncio.Task[None] | None = None
        self._next_look = time.monotonic() + 1
        prompt.device = device
        prompt.draft.choice = ""  # A choice that was made elsewhere is not made here.

    @property
    def digest(self) -> str:
        """It covers all that a yes does, and which asking it was and how its lines are counted."""
        version, review = self.prompt.version, self.prompt.version.review
        beside = repr((review.material.marks, [choice.label for choice in version.always_choices]))
        return digest_of([review.version, version.request.where, len(version.lines_to_see), beside])

    @property
    def words(self) -> dict[str, object]:
        """The draft's part in `Words`, as plain data."""
        draft = self.prompt.draft
        words = {name: value for name, value in asdict(draft).items() if name in Words.model_fields}
        return words | {"edited": self.prompt.stand_ins.spell(draft.edited)}

    def standing(self, drawn: str) -> Standing:
        """Say how the prompt stands for a page that has drawn this digest."""
        prompt = self.prompt
        if self.sent:
            return Standing("sent", self.sent.describe(prompt.item))
        if prompt.is_sending or not prompt.run.is_loaded:
            return Standing("open")
        if prompt.still_open() is None and (why := prompt.why_gone()):
            return Standing("closed", f"Closed: {why}.")
        if drawn != self.digest:
            names = ", ".join(map(in_words, prompt.changed_names[:20] or [REQUEST]))
            return Standing("changed", f"Changed while open: {names}. Nothing was sent.")
        return Standing("open")

    def look_for_changes(self) -> None:
        """Begin a look at the request and its documents, if one is due."""
        current = self.prompt.still_open()
        is_due = current is not self.prompt.record or time.monotonic() >= self._next_look
        is_free = self._looking is None or self._looking.done()
        if current and is_due and is_free and not self.sent:
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        began = time.monotonic()
        with suppress(KopertaError):  # Sending looks again, and then says what is wrong.
            await self.prompt.follow()
        self._next_look = began + max(0.9, REST_FACTOR * (time.monotonic() - began))

    def take(self, words: Words, digest: str) -> None:
        """Put the words into the draft. The user has touched the version that has this digest."""
        prompt, draft = self.prompt, self.prompt.draft
        offered = {q.text: set(map(q.answer_for, q.options)) for q in prompt.model.questions}
        draft.note, draft.comments[:] = editable(words.note), words.comments
        draft.note_for = words.note_for
        draft.set_aside = {choice: editable(text) for choice, text in words.set_aside.items()}
        draft.typed = {question: editable(text) for question, text in words.typed.items()}
        # A pick that this version no longer offers must not be sent unseen.
        draft.picked = {
            question: [pick for pick in picks if pick in offered.get(question, ())]
            for question, picks in words.picked.items()
        }
        prompt.write_edit(editable(words.edited))
        prompt.save_draft()
        if digest == self.digest:
            prompt.seen.painted(0.0)
            prompt.note_input()

    def send(self, act: Act) -> Awaitable[Sent]:
        """As `OpenPrompt.send`. The call raises Changed too, if another version was drawn."""
        prompt, version = self.prompt, self.prompt.version
        if prompt.is_sending:
            raise KopertaError("It is being sent already.")
        if act.digest != self.digest:
            raise Changed("It has changed since this page drew it, so nothing was sent.")
        if act.decision not in DECISIONS_FOR[prompt.record.kind]:
            raise KopertaError(f"This is {prompt.model.noun}, which cannot be {act.decision}.")
        always = next((c for c in prompt.always_choices if c.key == act.always), None)
        if act.always and not always:
            raise KopertaError("Not sent: this cannot be allowed always.")
        prompt.model.form_values(prompt.draft.picked)  # It refuses two picks where one is allowed.
        texts, comments = version.review.texts, prompt.draft.comments
        comments[:] = [moved(comment, texts.get(comment.file, "")) for comment in comments]
        prompt.seen = SeenLines(version.lines_to_see)
        prompt.seen.painted(act.painted_at, map(DrawnRow, _lines_in(act.seen, len(version.sheet))))
        prompt.mode, prompt.skips_unread = act.mode, False
        try:
            prompt.choose(act.decision, act.chosen_at, always=always)
            if act.skips_unread:
                prompt.toggle_skipping(act.sent_at)
            return prompt.send(act.sent_at)
        finally:
            prompt.choose(None, act.sent_at)  # The saved draft must not choose for the terminal.


def _lines_in(ranges: list[tuple[int, int]], count: int) -> Iterator[int]:
    """Give each line once at most, so that the work is bounded by the sheet."""
    stretches, reached = [], 0
    for start, end in sorted(ranges):
        stretches.append(range(max(start, reached), min(end, count)))
        reached = max(reached, end)
    return chain.from_iterable(stretches)
