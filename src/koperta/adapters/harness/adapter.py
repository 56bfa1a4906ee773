"""The harness keeps each run in `<project>/refactor-result<N>/komunikacja`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from koperta.adapters.base import Adapter, RunManifest
from koperta.adapters.harness.manifest import MESSAGE_FOLDERS, HarnessManifest
from koperta.adapters.harness.quirks import HarnessQuirks
from koperta.store.location import OWN_FOLDER, Location

# Early releases of 0.2 had a test mode, whose runs are `refactor-result-test<N>`.
_RUN_FOLDER = re.compile(r"refactor-result(?:-test)?([0-9]*)")


class Harness(Adapter):
    name = "harness"
    quirks = HarnessQuirks

    def claim(self, location: Location) -> Location | None:
        if self.is_message_folder(location.path) and not location.is_lines:
            home = location.path.parent
            project = location.project if home.name == OWN_FOLDER else home
            location = replace(location, name=home.name, home=home, project=project)
        elif not _RUN_FOLDER.fullmatch(location.home.name):
            return None
        if _RUN_FOLDER.fullmatch(location.home.name) and location.project == location.home:
            location = replace(location, project=location.home.parent)
        numbered = _RUN_FOLDER.fullmatch(location.name)
        serial = int(numbered[1] or 0) if numbered else None
        return replace(location, adapter=self.name, serial=serial)

    def runs_in_project(self, project: Path, names: Sequence[str]) -> list[Path]:
        homes = (project / name for name in names if _RUN_FOLDER.fullmatch(name))
        return [path for home in homes for path in self.runs_in_home(home) or ()]

    def runs_in_home(self, folder: Path) -> list[Path] | None:
        found = [folder / name for name in MESSAGE_FOLDERS if (folder / name).is_dir()][:1]
        return found if found or _RUN_FOLDER.fullmatch(folder.name) else None

    def is_message_folder(self, path: Path) -> bool:
        return path.name in MESSAGE_FOLDERS

    def manifest(self, location: Location) -> RunManifest:
        is_own_layout = self.is_message_folder(location.path) and not location.is_lines
        return HarnessManifest(location) if is_own_layout else RunManifest()


ADAPTER = Harness()
