"""What koperta must know of a kind of agent in order to find and fold its runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from koperta.adapters.transcripts.format import TranscriptFormat
from koperta.protocol.address import Address
from koperta.protocol.message import Message
from koperta.run.findings import Finding
from koperta.run.kinds import STAGED, RunKind
from koperta.run.quirks import AgentQuirks
from koperta.run.units import State
from koperta.store.location import Location


class RunManifest:
    """What is known of one run before its messages say it. By default, nothing."""

    orchestrator = "orchestrator"
    """Its name in what koperta writes, until a message spells it."""
    writes_iso_times = True

    def scan(self) -> None:
        """Read again whatever files this comes from."""

    def stages(self, first_messages: Sequence[Message]) -> Mapping[str, State]:
        """The stages to list from the start."""
        return {}

    def faults(self) -> list[Finding]:
        return []


class Adapter:
    """A kind of agent. One that is no `CodingAgent` gives this as `ADAPTER` in `adapter.py`."""

    name = ""
    quirks: type[AgentQuirks] = AgentQuirks
    kind: RunKind = STAGED

    def claim(self, location: Location) -> Location | None:
        """The location as this adapter sees it, if the run is one of its own."""
        return None

    def runs_in_project(self, project: Path, names: Sequence[str]) -> list[Path]:
        """The folders of its runs outside `.koperta`. `names` are the project's entries."""
        return []

    def runs_in_home(self, folder: Path) -> list[Path] | None:
        """The folder of messages inside a run's own folder. None if it is no such folder."""
        return None

    def run_to_start(self, folder: Path) -> Path | None:
        """The folder of messages to make inside a run's own folder, if it is named as one."""
        return None

    def is_member(self, location: Location, sender: Address) -> bool:
        """Whether this sender has a part in the run, and is not some script beside it."""
        return True

    def can_be_hosted(self, location: Location) -> bool:
        """Whether a conversation that writes the run is taken to be its orchestrator."""
        return False

    def is_message_folder(self, path: Path) -> bool:
        """Whether the path is a run by its name alone, even while it is empty."""
        return False

    def manifest(self, location: Location) -> RunManifest:
        return RunManifest()

    def transcript_format(self) -> TranscriptFormat | None:
        return None
