"""What a conversation is made of. Every text here is masked, and safe to show as plain text."""

import re
from enum import StrEnum
from typing import Literal, NamedTuple

from koperta.masking import MASK, masked
from koperta.text import counted, visible

_LONGEST_START, _LONGEST_END = 20_000, 30_000  # A longer text keeps so many characters.
_MARGIN = 4000  # A secret that a cut splits can still be told within this many characters.
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END|\Z)", re.DOTALL)
_KEY_LINE = re.compile(r"[A-Za-z0-9/=][A-Za-z0-9+/=]{15,}")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")


class Outcome(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"  # It needs the user's permission.
    DONE = "done"
    FAILED = "failed"
    REFUSED = "refused"
    UNKNOWN = "unknown"  # Its turn ended with no word of it.


class Request(NamedTuple):
    """What the user wrote, in the client or in koperta."""

    key: str
    time: float
    text: str
    note: str = ""  # It says when this will be delivered, if it has yet to be.
    is_task: bool = False  # If true, the main agent wrote it, for a subagent.


class Words(NamedTuple):
    """What the agent said, in Markdown."""

    key: str
    time: float
    text: str


class Remark(NamedTuple):
    """Something that happened to the conversation, such as a compaction or a stop."""

    key: str
    time: float
    text: str
    kind: Literal["note", "stop", "failure"] = "note"


class Call(NamedTuple):
    key: str  # This is the client's id for the call.
    time: float
    title: str  # It is one line, such as `$ pytest -q` or `Edit src/vat.py`.
    details: str = ""  # These are the whole command or the arguments, if the title lacks any.
    is_subagent: bool = False
    outcome: Outcome = Outcome.RUNNING
    exit_code: int | None = None
    output: str = ""
    diff: str = ""  # It is a unified diff. Each file begins with `=== path`, if there are several.
    decision: str = ""  # It says who approved or rejected the call in koperta.
    children: "tuple[Entry, ...] | None" = None  # A subagent has these once it is unfolded.

    @property
    def line_counts(self) -> tuple[int, int]:
        """Count the lines that its diff adds and removes."""
        lines = f"\n{self.diff}"
        return lines.count("\n+"), lines.count("\n-")

    @property
    def summary(self) -> str:
        """Say how it stands, in a word or two. A call that simply went well says nothing."""
        if self.exit_code:
            return f"exit {self.exit_code}"
        return self.decision or _SUMMARIES.get(self.outcome, "")


Entry = Request | Words | Remark | Call
_SUMMARIES = {
    Outcome.WAITING: "waits for you",
    Outcome.FAILED: "failed",
    Outcome.REFUSED: "refused",
    Outcome.UNKNOWN: "no result",
}


class Usage(NamedTuple):
    """Numbers of tokens, each of which is None where the client does not say."""

    total: int | None = None  # The model has read and written these so far, cached ones too.
    in_context: int | None = None
    context_size: int | None = None

    @property
    def text(self) -> str:
        parts = [f"{_rounded(self.total)} tokens"] if self.total else []
        if self.in_context and self.context_size:
            percent = round(100 * self.in_context / self.context_size)
            parts.append(f"context {percent or '<1'}% of {_rounded(self.context_size)}")
        elif self.in_context:
            parts.append(f"{_rounded(self.in_context)} in context")
        return " · ".join(parts)


def _rounded(tokens: int) -> str:
    for size, letter in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if tokens >= size * 0.9995:
            return f"{tokens / size:.3g}{letter}"
    return str(tokens)


def safe(text: str) -> str:
    """Make an agent's text fit to show: masked, without colour codes, and of a bounded length."""
    left_out = len(text) - _LONGEST_START - _LONGEST_END
    if left_out <= 2 * _MARGIN:
        return visible(_masked_plain(text)).strip("\n").rstrip()
    # Each end is masked with a margin, which is then dropped along with any half of a secret.
    start = _masked_plain(text[: _LONGEST_START + _MARGIN])[:-_MARGIN]
    end = _masked_plain(text[-_LONGEST_END - _MARGIN :])[_MARGIN:]
    gap = f"[koperta leaves out about {counted(left_out, 'character')} here.]"
    return visible(f"{start}\n{gap}\n{end}").rstrip()


def _masked_plain(text: str) -> str:
    # A diff or a listing puts a sign or a number before each line of a key, which `masked` misses.
    plain = _PRIVATE_KEY.sub(lambda key: _KEY_LINE.sub(MASK, key[0]), _COLOUR.sub("", text))
    return masked(plain)


def whole_text(entry: Entry) -> str:
    """Give all of an entry's own text, for a search."""
    if isinstance(entry, Call):
        return "\n".join((entry.title, entry.summary, entry.details, entry.output, entry.diff))
    return entry.text
