"""The end of one transcript, which grows at both ends as it is asked to. All of it blocks."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Remark, Request, Usage, Words
from koperta.adapters.transcripts.file_lines import FileLine, lines_after, lines_before
from koperta.adapters.transcripts.format import SHAPE_ERRORS, CallResult, Spent, TranscriptFormat
from koperta.system import files

NOT_UNDERSTOOD = "A line of the transcript is not understood."
_TOO_LONG = "A line of the transcript is too long to read."
_STEP_BYTES = 4 * 2**20  # One call reads little more than this many bytes, so that none takes long.


class TranscriptReader:
    """It belongs to one thread at a time. Reading raises OSError if the file is not there."""

    def __init__(self, format: TranscriptFormat, path: Path, folder: Path) -> None:
        self.format, self.path = format, path
        self.page_size = 60
        """How many entries are read at a time on the way back."""
        self.wants: Callable[[Entry], bool] = lambda _: True
        """Other entries are let go, so that a search needs little memory."""
        self._folder = folder
        self._is_subagents = False
        self._start_over(None, 0)

    def _start_over(self, identity: int | None, size: int) -> None:
        self.has_heard_agent = False
        """Whether any of the agent's words or calls were understood."""
        self.is_behind = False
        """Whether the last step has left newer lines unread."""
        self.start_time = 0.0
        """The time of the earliest entry that has been read."""
        self._identity = identity
        self._start = size
        self._end: int | None = None
        self._entries: dict[str, Entry] = {}
        self._results: dict[str, CallResult] = {}  # The calls of these lie before `_start`.
        self._settled: set[str] = set()  # A weak result no longer counts for these calls.
        self._latest: Spent | None = None
        self._total, self._counted_to, self._counted_id = 0, 0, ""

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    @property
    def has_earlier(self) -> bool:
        return self._start > 0

    @property
    def is_counting(self) -> bool:
        return not self.format.counts_total and self._counted_to < (self._end or 0)

    @property
    def usage(self) -> Usage:
        usage = self._latest.usage if self._latest else Usage()
        if self.format.counts_total:
            return usage
        return usage._replace(total=None if self.is_counting else self._total)

    def subagent(self, agent_id: str) -> "TranscriptReader | None":
        path = self.format.subagent_file(self.path, agent_id)
        if path is None:
            return None
        reader = TranscriptReader(self.format, path, self._folder)
        reader.wants, reader._is_subagents = self.wants, True
        return reader

    def read_newer(self) -> None:
        """Read what was added since the last call. The first call reads the last page."""
        with self._opened() as file:
            if self._end is None:
                self._read_back(file)
                return
            limit, self.is_behind = self._end + _STEP_BYTES, False
            for line in lines_after(file, self._end):
                for item in self._items_in(line, is_newest=True):
                    self._append(item)
                self._end = line.end
                if line.end > limit:
                    self.is_behind = True
                    break

    def read_earlier(self) -> None:
        """Read one more page towards the start."""
        with self._opened() as file:
            self._read_back(file)

    def count_tokens(self) -> None:
        """Take one step in adding up the tokens, where the client does not do that."""
        with self._opened() as file:
            limit = self._counted_to + _STEP_BYTES
            for line in lines_after(file, self._counted_to):
                self._counted_to = line.end
                if (spent := self._spent_in(line)) and spent.response_id != self._counted_id:
                    self._counted_id = spent.response_id
                    self._total += spent.usage.total or 0
                if line.end > limit:
                    return
            self._counted_to = max(self._counted_to, self._end or 0)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        descriptor, status = files.open_regular(self.path)
        with open(descriptor, "rb") as file:
            is_another = status.st_ino != self._identity or status.st_size < (self._end or 0)
            if is_another or self._end is None:
                self._start_over(status.st_ino, status.st_size)
            yield file

    def _read_back(self, file: BinaryIO) -> None:
        found: list[Entry] = []  # The newest is first.
        limit = self._start - _STEP_BYTES
        for line in lines_before(file, self._start):
            self._start, self._end = line.start, self._end or line.end
            for item in reversed(self._items_in(line, is_newest=self._latest is None)):
                self._prepend(item, found)
            if len(found) >= self.page_size or line.start < limit:
                break
        else:
            self._start, self._end = 0, self._end or 0
        self._entries = {entry.key: entry for entry in reversed(found)} | self._entries

    def _append(self, item: Entry | CallResult) -> None:
        if not isinstance(item, CallResult):
            if self._keeps(item, next(reversed(self._entries.values()), None)):
                self._entries.setdefault(item.key, item)
        elif not isinstance(call := self._entries.get(item.call_key), Call):
            if not (item.is_weak and item.call_key in self._results):
                self._results[item.call_key] = item
        elif not (item.is_weak and call.key in self._settled):
            self._entries[call.key] = self._ended(call, item)

    def _prepend(self, item: Entry | CallResult, found: list[Entry]) -> None:
        if isinstance(item, CallResult):
            later = self._results.get(item.call_key)
            if later is None or (later.is_weak and not item.is_weak):
                self._results[item.call_key] = item
            return
        if isinstance(item, Call) and (result := self._results.pop(item.key, None)):
            item = self._ended(item, result)
        self.start_time = item.time or self.start_time
        if self._keeps(item, found[-1] if found else None):
            found.append(item)

    def _ended(self, call: Call, result: CallResult) -> Call:
        if not result.is_weak:
            self._settled.add(call.key)
        return result.applied_to(call)

    def _keeps(self, entry: Entry, neighbour: Entry | None) -> bool:
        self.has_heard_agent |= isinstance(entry, Words | Call)
        if isinstance(entry, Remark) and isinstance(neighbour, Remark):
            return entry.text != neighbour.text and self.wants(entry)
        # A call that runs may yet give what is wanted, and a subagent may hold it.
        is_open = isinstance(entry, Call) and (
            entry.outcome is Outcome.RUNNING or entry.is_subagent
        )
        return is_open or self.wants(entry)

    def _items_in(self, line: FileLine, is_newest: bool) -> list[Entry | CallResult]:
        key = f"line-{line.start}"
        if line.data is None:
            return [Remark(key, 0, _TOO_LONG)]
        if is_newest:
            self._latest = self._spent_in(line) or self._latest
        if not any(mark in line.data for mark in self.format.marks):
            return []
        try:
            items = list(self.format.items_in(json.loads(line.data), key, self._folder))
        except SHAPE_ERRORS:
            return [Remark(key, 0, NOT_UNDERSTOOD)]
        is_task = self._is_subagents
        return [i._replace(is_task=is_task) if isinstance(i, Request) else i for i in items]

    def _spent_in(self, line: FileLine) -> Spent | None:
        if line.data and self.format.usage_mark in line.data:
            with suppress(*SHAPE_ERRORS):
                return self.format.spent_in(json.loads(line.data))
        return None
