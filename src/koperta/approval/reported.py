"""A prompt that is drawn far from here, as on a page, which reports all that the user did at once.

The report is played back to the `OpenPrompt`, so the rules are those of the terminal. It names the
version that was drawn, and its times are by the page's own clock.
"""

from collections.abc import Awaitable, Iterator
from itertools import chain

from pydantic import BaseModel, ConfigDict

from koperta.approval.input_gate import QUIET
from koperta.approval.open_prompt import OpenPrompt, Sent
from koperta.approval.seen_lines import DrawnRow, SeenLines
from koperta.approval.version import PromptVersion
from koperta.errors import Changed, KopertaError
from koperta.protocol.comments import Comment
from koperta.protocol.message import digest_of
from koperta.protocol.vocabulary import DECISIONS_FOR, Decision
from koperta.review.anchors import moved
from koperta.text import StandIns, editable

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


def drawn_digest(version: PromptVersion) -> str:
    """It covers all that a yes does, and also which asking it was and how its lines are counted."""
    review, where = version.review, version.request.where
    beside = repr((review.material.marks, [choice.label for choice in version.always_choices]))
    return digest_of([review.version, where, len(version.sheet), beside])


def require_timely(age: float) -> None:
    """Raise KopertaError for an act that a bad connection has held up."""
    if not age <= DEADLINE_S:
        raise KopertaError("Not sent: the connection held it up for too long. Send it again.")


class ReportedPrompt:
    def __init__(self, prompt: OpenPrompt, device: str) -> None:
        self.prompt = prompt
        self._stand_ins = StandIns()
        prompt.device = device
        prompt.draft.choice = ""  # A choice that was made elsewhere is not made here.

    @property
    def digest(self) -> str:
        return drawn_digest(self.prompt.version)

    @property
    def text_to_edit(self) -> str:
        return self._stand_ins.spell(self.prompt.version.editable_text)

    @property
    def words(self) -> Words:
        draft = self.prompt.draft
        return Words.model_construct(
            note=draft.note,
            note_for=draft.note_for,
            set_aside=draft.set_aside,
            comments=draft.comments,
            picked=draft.picked,
            typed=draft.typed,
            edited=self._stand_ins.spell(draft.edited),
        )

    def take(self, words: Words, digest: str) -> None:
        """Put the words into the draft. The user has touched the version that has this digest."""
        prompt, draft = self.prompt, self.prompt.draft
        offered = {q.text: set(map(q.answer_for, q.options)) for q in prompt.model.questions}
        edited = self._stand_ins.restore(editable(words.edited))
        draft.note, draft.comments[:] = editable(words.note), words.comments
        draft.note_for = words.note_for
        draft.set_aside = {choice: editable(text) for choice, text in words.set_aside.items()}
        draft.typed = {question: editable(text) for question, text in words.typed.items()}
        # A pick that this version no longer offers must not be sent unseen.
        draft.picked = {
            question: [pick for pick in picks if pick in offered.get(question, ())]
            for question, picks in words.picked.items()
        }
        draft.edited = "" if edited == prompt.version.editable_text else edited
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
        prompt.seen = SeenLines(version.sheet.files, QUIET)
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
