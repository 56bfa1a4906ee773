"""What an adapter must know of its client's transcript, which is a JSON Lines file.

An agent gives a `TranscriptFormat` as `FORMAT` in its `transcript.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from koperta.adapters.coding import wording
from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Usage, safe
from koperta.masking import masked_json
from koperta.protocol.payload import Json, text_of
from koperta.text import one_line

SHAPE_ERRORS = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)
"""A format just takes a record apart, so one of another shape raises one of these."""


class CallResult(NamedTuple):
    """How a call ended. It is written on a later line than the call."""

    call_key: str
    outcome: Outcome
    exit_code: int | None = None
    output: str = ""
    diff: str = ""
    is_weak: bool = False  # If true, any other result of the call counts before this one.

    def applied_to(self, call: Call) -> Call:
        # What the model was told is no proof that a command went well, unless it has an exit code.
        is_unproven = self.is_weak and self.exit_code is None and call.title.startswith("$ ")
        outcome = Outcome.UNKNOWN if is_unproven and self.outcome is Outcome.DONE else self.outcome
        return call._replace(
            outcome=outcome, exit_code=self.exit_code, output=self.output, diff=self.diff
        )


class Spent(NamedTuple):
    """The tokens of one response of the model's. Several lines in a row may repeat them."""

    response_id: str
    usage: Usage


class TranscriptFormat(ABC):
    marks: tuple[bytes, ...]
    """Only a line that holds one of these is parsed, as most of a transcript is of no use."""
    usage_mark: bytes
    counts_total: bool
    """Whether the client keeps the total. If not, each response's own is added up."""

    @abstractmethod
    def items_in(self, record: Json, key: str, folder: Path) -> Iterator[Entry | CallResult]:
        """Read one line. `key` is its own, and paths are told as seen from `folder`."""

    @abstractmethod
    def spent_in(self, record: Json) -> Spent | None:
        """Read the tokens that one line tells of, if it does."""

    def subagent_file(self, transcript: Path, agent_id: str) -> Path | None:
        """Name the transcript of one of the conversation's subagents."""
        return None

    def subagent_of(self, transcript: Path, call_key: str) -> str:
        """Find the id of the subagent that a call has started. Blocks."""
        return ""


def time_of(record: Json) -> float:
    with suppress(*SHAPE_ERRORS, OverflowError):
        return datetime.fromisoformat(record["timestamp"]).timestamp()
    return 0.0


def whole_number(value: object) -> int | None:
    return value if type(value) is int and abs(value) < 10**15 else None


def text_in(content: object) -> str:
    """Join the text of a message, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError("A message's content is a string or a list.")
    return "\n".join(block.get("text") or f"[{block['type']}]" for block in content)


def whole_file_diff(content: str, sign: str) -> str:
    return "\n".join(sign + line for line in content.removesuffix("\n").split("\n"))


def call_entry(key: str, time: float, description: str, details: str = "") -> Call:
    """`description` is as the hooks have it. `details` are left out if the title has them all."""
    title, details = one_line(wording.call_title(description)), safe(details)
    return Call(key, time, title, "" if title.endswith(details) else details)


def listed(arguments: Json) -> str:
    """Put each argument on a line of its own."""
    return "\n".join(
        f"{name}: {text_of(masked_json(value, name))}" for name, value in arguments.items()
    )
