"""A harness run has four stages, of which its configuration may skip some."""

import json
from collections.abc import Mapping, Sequence

from koperta.adapters.base import RunManifest
from koperta.adapters.harness.layout import MESSAGE_FOLDERS
from koperta.protocol.message import Message
from koperta.protocol.payload import list_at, object_at, text_of
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.run.findings import Finding
from koperta.run.units import State
from koperta.store import files
from koperta.store.location import Location

_CONFIG = "refactor-config.json"
_STAGE_NUMBERS = "0123"


class HarnessManifest(RunManifest):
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
