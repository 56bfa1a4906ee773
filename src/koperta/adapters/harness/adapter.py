"""The harness keeps each run in `<project>/refactor-result<N>/komunikacja`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from koperta.adapters.base import Adapter, RunManifest
from koperta.adapters.harness.layout import (
    MESSAGE_FOLDERS,
    RUN_FOLDER,
    message_folder,
    message_folders,
)
from koperta.adapters.harness.quirks import HarnessQuirks
from koperta.home import OWN_FOLDER
from koperta.protocol.address import Address
from koperta.protocol.message import Message
from koperta.protocol.payload import list_at, object_at, text_of
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.run.findings import Finding
from koperta.run.units import State
from koperta.store.location import Location
from koperta.system import files

_CONFIG = "refactor-config.json"
_STAGE_NUMBERS = "0123"


class Harness(Adapter):
    name = "harness"
    quirks = HarnessQuirks

    def claim(self, location: Location) -> Location | None:
        if _has_own_layout(location):
            home = location.path.parent
            project = location.project if home.name == OWN_FOLDER else home
            location = replace(location, name=home.name, home=home, project=project)
        elif not RUN_FOLDER.fullmatch(location.home.name):
            return None
        if RUN_FOLDER.fullmatch(location.home.name) and location.project == location.home:
            location = replace(location, project=location.home.parent)
        numbered = RUN_FOLDER.fullmatch(location.name)
        serial = int(numbered[1] or 0) if numbered else None
        return replace(location, adapter=self.name, serial=serial)

    def runs_in_project(self, project: Path, names: Sequence[str]) -> list[Path]:
        return message_folders(project, names)

    def runs_in_home(self, folder: Path) -> list[Path] | None:
        if found := message_folder(folder):
            return [found]
        return [] if RUN_FOLDER.fullmatch(folder.name) else None

    def run_to_start(self, folder: Path) -> Path | None:
        return folder / MESSAGE_FOLDERS[0] if RUN_FOLDER.fullmatch(folder.name) else None

    def is_member(self, location: Location, sender: Address) -> bool:
        return location.serial is None or sender.is_orchestrator or bool(sender.series)

    def can_be_hosted(self, location: Location) -> bool:
        return _has_own_layout(location)

    def is_message_folder(self, path: Path) -> bool:
        return path.name in MESSAGE_FOLDERS

    def manifest(self, location: Location) -> RunManifest:
        return _Manifest(location) if _has_own_layout(location) else RunManifest()


def _has_own_layout(location: Location) -> bool:
    return location.path.name in MESSAGE_FOLDERS and not location.is_lines


class _Manifest(RunManifest):
    """A run has four stages, of which its configuration may skip some."""

    writes_iso_times = False

    def __init__(self, location: Location) -> None:
        is_polish = location.path.name == MESSAGE_FOLDERS[0]
        self.orchestrator = "orkiestrator" if is_polish else "orchestrator"
        self._usual_series = "etap" if is_polish else "stage"
        self._config = location.home / _CONFIG
        self._signature: int | None = None
        self._fault = ""
        self._skipped: frozenset[str] = frozenset()

    def scan(self) -> None:
        signature = files.signature_of(self._config)
        if signature == self._signature:
            return
        self._signature, self._fault = signature, ""
        try:
            config = json.loads(files.read_regular(self._config, MAX_BYTES)[0]) if signature else {}
            self._skipped = _skipped_numbers(config)
        except (OSError, ValueError, RecursionError, files.TooLarge) as error:
            self._fault = f"skipped stages are not known, as this is unreadable: {error}"

    def stages(self, first_messages: Sequence[Message]) -> Mapping[str, State]:
        spellings = (m.sender.series or m.recipient.series for m in first_messages)
        series = next(filter(None, spellings), self._usual_series)
        return {
            f"{series}{number}": State.SKIPPED if number in self._skipped else State.PENDING
            for number in _STAGE_NUMBERS
        }

    def faults(self) -> list[Finding]:
        return [Finding(_CONFIG, "unreadable-config", self._fault)] if self._fault else []


def _skipped_numbers(config: object) -> frozenset[str]:
    """The numbers of the skipped stages, which may be written `etap3`, `Etap 3` or 3."""
    scope = object_at(config, "pytanie_2")
    listed = list_at(object_at(scope, "pominiete"), "wartosc") or list_at(scope, "pominiete")
    return frozenset("".join(filter(str.isdecimal, text_of(item))) for item in listed)


ADAPTER = Harness()
