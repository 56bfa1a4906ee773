"""The harness keeps each run in `<project>/refactor-result<N>/komunikacja`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from koperta.adapters.base import Adapter, RunManifest
from koperta.adapters.harness.layout import (
    MESSAGE_FOLDERS,
    RUN_FOLDER,
    message_folder,
    message_folders,
)
from koperta.adapters.harness.manifest import HarnessManifest
from koperta.adapters.harness.quirks import HarnessQuirks
from koperta.home import OWN_FOLDER
from koperta.protocol.address import Address
from koperta.store.location import Location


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
        return HarnessManifest(location) if _has_own_layout(location) else RunManifest()


def _has_own_layout(location: Location) -> bool:
    return location.path.name in MESSAGE_FOLDERS and not location.is_lines


ADAPTER = Harness()
