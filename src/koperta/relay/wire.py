"""What the two sides tell each other through the server. Each is checked when it is read."""

import hashlib
import json
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.review.model import Material
from koperta.run.units import State
from koperta.signing.seal import Seal, Token
from koperta.store import conversations
from koperta.text import to_json

BEAT_S = 3.0  # A relay gives signs of life this many seconds apart.
OUT_OF_REACH_S = 10.0  # A relay is out of reach after this many seconds without a sign.
MOST_RELAYS = 1000  # This limit is for one server.
MOST_RUNS = 5000  # This limit is for one relay.
MOST_LISTED = 1000  # This limit is for each kind in a run's card.
LONGEST_SHORT_TEXT = 2000

ShortText = Annotated[str, Field(max_length=LONGEST_SHORT_TEXT)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Timestamp = Annotated[float, Field(ge=0, lt=1 << 33)]  # It counts seconds since 1970.
Count = Annotated[int, Field(ge=0, lt=1 << 62)]
OutcomeKind = Literal["ready", "written", "closed", "changed", "refused", "expired"]


class Garbled(KopertaError):
    """Something on the server is not what this version of koperta would have put there."""


class StreamEnd(NamedTuple):
    """The end of a log on the server."""

    edition: Count = 0  # It changes each time that the whole log is put there.
    length: Count = 0


class Wire(BaseModel):
    """Unknown fields are passed over, so that a later release may add some."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1

    def to_bytes(self) -> bytes:
        return to_json(self.model_dump(exclude_defaults=True) | {"format": self.format}).encode()

    @classmethod
    def read(cls, data: bytes) -> Self:
        if len(data) > MAX_BYTES:
            raise Garbled("it is larger than the limit of 16 MiB")
        try:
            return cls.model_validate(json.loads(data))
        except (ValueError, RecursionError):
            raise Garbled("it is damaged, or comes from a later koperta") from None


class RelayCard(Wire):
    session: Token
    """Another at each start."""
    started_at: Timestamp
    beat_at: Timestamp
    """Its last sign of life. Both times are by the server's clock."""
    version: Count = 0
    """How many pieces of news it has posted, so that a missed one is noticed."""
    is_stopped: bool = False


class BrokenEntry(NamedTuple):
    where: ShortText
    why: ShortText
    was_question: bool
    is_unvouched: bool = False


class RunCard(Wire):
    """All that is known of a run besides its messages."""

    path: str
    project: str
    """Both have forward slashes. A remote supervisor takes them as names, and opens neither."""
    adapter: ShortText = ""
    head: StreamEnd = StreamEnd()
    last_change: Timestamp = 0
    is_lines: bool = False
    is_superseded: bool = False
    stages: dict[ShortText, State] = Field(default={}, max_length=MOST_LISTED)
    """Those that are listed from the start."""
    abandoned: tuple[ShortText, ...] = Field(default=(), max_length=MOST_LISTED)
    """Where the requests are whose askers have gone."""
    is_agent_gone: bool = False
    hosted_by: ShortText = ""
    """The path of the conversation that wrote to it last."""
    written_at: Timestamp = 0
    unreadable: tuple[BrokenEntry, ...] = Field(default=(), max_length=MOST_LISTED)
    warnings: tuple[tuple[ShortText, ShortText, ShortText], ...] = Field(
        default=(), max_length=MOST_LISTED
    )
    reviews: dict[Digest, Digest] = Field(default={}, max_length=MOST_LISTED)
    """The digest of each open prompt's material, by that of its request."""
    name: str

    @model_validator(mode="after")
    def _names_fit_the_path(self) -> Self:
        """The path is what gets signed, so the names that the user sees must follow from it."""
        path, project = self.path, self.project
        is_inside = f"{path}/".startswith(f"{project.rstrip('/')}/")
        is_of_project = is_inside or conversations.is_kept_for(path, project)
        if len(path) > 4096 or not is_of_project or self.name not in path.split("/"):
            raise ValueError("the names do not fit the path")
        return self


class Parcel(Wire):
    """A reply, an abort or a message on its way to a relay."""

    seal: Seal
    content: dict[str, Any]
    """What is signed. The relay writes nothing else."""
    answer: Answer
    """The same in the form that the reply path takes."""


class Outcome(Wire):
    """A relay's answer to a greeting or a parcel."""

    kind: OutcomeKind
    why: ShortText = ""
    where: ShortText = ""
    msg_id: ShortText = ""
    session: str = Field(default="", max_length=32)
    clock: Count = 0
    """With `session`, what a parcel's deadline is counted from."""


def material_digest(material: Material) -> str:
    """Each side works it out from the texts that it holds, so it stands for what is shown."""
    return hashlib.sha256(material.to_json().encode()).hexdigest()


def remark(text: str) -> str:
    """Any text, cut down to one that a card or an outcome may hold."""
    return text.encode("utf-8", "backslashreplace").decode()[:LONGEST_SHORT_TEXT]
