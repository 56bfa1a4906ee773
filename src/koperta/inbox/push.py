"""Sends one notification for each prompt through ntfy, and withdraws it when the prompt closes.

The app and `serve` may both see a prompt, and either may be restarted. So each notification that
is out has a record in the state folder, and whoever holds the lock there does what is still to do.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from koperta import home, settings_file
from koperta.errors import KopertaError, cause_of
from koperta.inbox import ntfy
from koperta.inbox.inbox import Inbox
from koperta.inbox.links import prompt_id, prompt_link, run_id
from koperta.store import watchers
from koperta.supervisor.change_log import ChangeReader
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.system import files, locks
from koperta.threads import Outcome, start_thread

_SHELF = "pushes"
_FORMAT = 1
_KEPT_S = 30 * 86_400
_LOCK_TIMEOUT_S = 15
_FIRST_RETRY_S, _LAST_RETRY_S = 2, 60


class Push:
    def __init__(self, inbox: Inbox, own_url: str = "") -> None:
        """`own_url` is where this process serves the page, if it does."""
        self._inbox = inbox
        self._own_url = own_url
        self._changes = ChangeReader(inbox.changes)
        self._changed: set[FollowedRun] = set()
        self._sent: dict[str, set[str]] = {}  # These are sequence ids, by the key of their run.
        self._has_work = asyncio.Event()

    def update(self) -> None:
        """Call it after the inbox's own `update`."""
        for run in self._changes.take():
            if run.state.prompts.open or run.key in self._sent:
                self._changed.add(run)
                self._has_work.set()

    async def work(self) -> None:
        """Send and withdraw, one at a time, until this is cancelled."""
        self._sent = await _beside(_left_over)
        self._changed |= {run for run in self._inbox.supervisor.runs if run.key in self._sent}
        pause = _FIRST_RETRY_S
        while True:
            while not self._changed:
                self._has_work.clear()
                await self._has_work.wait()
            run = self._changed.pop()
            try:
                await self._bring_up_to_date(run)
                self._inbox.push_fault, pause = "", _FIRST_RETRY_S
            except (KopertaError, OSError) as error:
                self._inbox.push_fault = f"Push through ntfy fails: {cause_of(error)}."
                self._changed.add(run)
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LAST_RETRY_S)

    async def _bring_up_to_date(self, run: FollowedRun) -> None:
        if not (run.is_loaded and (topic := await _beside(_topic))):
            return
        sent = self._sent.setdefault(run.key, set())
        for sequence_id in sent - {_sequence_id(QueuedPrompt(run, p)) for p in run.open_prompts}:
            if run.is_loaded:
                await _beside(partial(_withdraw, topic, sequence_id))
                sent.discard(sequence_id)
        for item in [item for item in self._inbox.queue if item.run is run]:
            if (sequence_id := _sequence_id(item)) not in sent and not run.why_closed(item.prompt):
                await _beside(partial(self._publish, topic, item))
                sent.add(sequence_id)

    def _publish(self, topic: str, item: QueuedPrompt) -> None:
        run, record = item.run, _record_of(_sequence_id(item))
        home.make_private_folder(record.parent)
        with locks.holding(record.with_name(".lock"), _LOCK_TIMEOUT_S):
            if not record.exists():
                url, place = self._own_url, run.location
                if place and not url:
                    url = watchers.page_url(place.project, place.path)
                ntfy.publish(
                    topic, record.stem, url and url + prompt_link(run, item.prompt.request)
                )
                # It is out. On a full disk, a retry would repeat it and hold up the next prompt.
                with suppress(OSError):
                    home.save_record(record, _FORMAT, {"run": run.key})


def _withdraw(topic: str, sequence_id: str) -> None:
    record = _record_of(sequence_id)
    home.make_private_folder(record.parent)
    with locks.holding(record.with_name(".lock"), _LOCK_TIMEOUT_S):
        if record.exists():
            ntfy.withdraw(topic, sequence_id)
            files.remove(record)


def _topic() -> str:
    """Empty if push is not asked for. Raises KopertaError."""
    if (setting := settings_file.notification_setting("ntfy")) in (None, ""):
        return ""
    if not ntfy.is_topic_url(setting):
        raise KopertaError(f"notifications.ntfy must be {ntfy.URL_FORM}")
    return str(setting)


def _left_over() -> dict[str, set[str]]:
    """Find what earlier starts have sent. The records of runs that are long gone are removed."""
    sent: dict[str, set[str]] = {}
    for path in (home.state_folder() / _SHELF).glob("*.json"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_S:
                files.remove(path)
            elif record := home.read_record(path, _FORMAT):
                sent.setdefault(str(record.get("run")), set()).add(path.stem)
    return sent


def _sequence_id(item: QueuedPrompt) -> str:
    return run_id(item.run) + prompt_id(item.prompt.request)


def _record_of(sequence_id: str) -> Path:
    return home.state_folder() / _SHELF / f"{sequence_id}.json"


async def _beside(work: Callable[[], Outcome]) -> Outcome:
    """As `off_loop`, but the program's end does not wait for it, since a server may hang."""
    return await asyncio.wrap_future(start_thread(work))
