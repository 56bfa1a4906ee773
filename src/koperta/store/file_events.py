"""File events from watchfiles, as hints. Events get lost, so callers also look on a timer."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from koperta import log
from koperta.threads import start_thread

Hints = dict[Path, set[str]]
_STEP_MS = 10


class _StopEvent(threading.Event):
    """watchfiles asks `is_set` at every step, so a lock answers in C, for the "Idle" rows."""

    def __init__(self) -> None:
        super().__init__()
        self._latch = threading.Lock()
        self.is_set = self._latch.locked  # type: ignore[method-assign]

    def set(self) -> None:
        self._latch.acquire(blocking=False)
        super().set()


class FileEvents:
    def __init__(self, on_hints: Callable[[Hints], None]) -> None:
        """`on_hints` is called from another thread, with changed names by folder."""
        self._on_hints = on_hints
        self._watched: dict[Path, int] = {}
        self._thread: Future[None] | None = None
        self._stop = threading.Event()
        self._is_closed = self._has_failed = False

    def watch(self, folders: Iterable[Path]) -> None:
        """Watch these from now on. A folder that was made again needs a new watch."""
        wanted = {folder: inode for folder in folders if (inode := _inode(folder)) is not None}
        if self._is_closed or (wanted == self._watched and not self._stop.is_set()):
            return
        self._end_thread()
        self._watched, self._stop = wanted, _StopEvent()
        if wanted:
            self._thread = start_thread(partial(self._run, wanted, self._stop))

    @property
    def has_failed(self) -> bool:
        """Whether `watch` must be called again, even with the same folders."""
        return self._stop.is_set()

    def close(self) -> None:
        self._is_closed = True
        self._end_thread()

    def _end_thread(self) -> None:
        self._stop.set()
        if self._thread:
            wait([self._thread])
            self._thread = None

    def _run(self, folders: Iterable[Path], stop: threading.Event) -> None:
        from watchfiles import Change, watch

        try:
            for changes in watch(
                *folders,
                watch_filter=None,
                debounce=1,
                step=_STEP_MS,
                stop_event=stop,
                recursive=False,
                force_polling=False,  # The caller's timer polls more cheaply.
            ):
                hints: Hints = defaultdict(set)
                for change, changed in changes:
                    path = Path(changed)
                    hints[path.parent].add(path.name)
                    if change is Change.deleted and path in folders:
                        # The folder's inode may be used again, so the watch starts afresh.
                        stop.set()
                self._on_hints(hints)
        except (OSError, RuntimeError) as error:
            # No watches are left, or a name is not UTF-8. The timer covers for a while.
            if not self._has_failed:
                log.fault("file events stopped", error)
            self._has_failed = True
            stop.wait(5)
            stop.set()


def _inode(folder: Path) -> int | None:
    """None for a folder that is not there, or whose name watchfiles cannot take."""
    try:
        str(folder).encode()
        return os.stat(folder).st_ino
    except (OSError, UnicodeEncodeError):
        return None
