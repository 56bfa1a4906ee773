"""A run kept as a folder with one JSON file for each message."""

import os
import time
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from koperta.errors import cause_of
from koperta.protocol import naming
from koperta.protocol.address import USER
from koperta.protocol.decoding import TOO_LARGE, NotAnEnvelope
from koperta.protocol.message import Message, WholeMessage, read_message
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.right_of_way import giving_way
from koperta.store import folder_append, history
from koperta.store.base import HeadMoved, Scan, Unreadable
from koperta.store.folder_append import file_number
from koperta.store.local import LocalStore
from koperta.system import files

_RECENT = 4  # The newest files are the likeliest to be rewritten.
_SWEEP_PER_SECOND = 15
# A listing waits this many times its own duration, which bounds its share of a core.
_LIST_WHEN_CHANGED, _LIST_ANYWAY = 20, 1000


def _order(message: Message) -> tuple[int, bool, str]:
    return file_number(message.where), not message.sender.is_user, message.where


def _newest_first(names: Iterable[str]) -> list[str]:
    """Sort them a thousand numbers at a time, as one long sort would hold up every thread."""
    by_thousand: defaultdict[int, list[tuple[int, bool, str]]] = defaultdict(list)
    for name in giving_way(names):
        number = file_number(name)
        by_thousand[number // 1000].append((number, "-user-" not in name, name))
    return [
        name
        for thousand in giving_way(sorted(by_thousand, reverse=True))
        for _, _, name in sorted(by_thousand.pop(thousand), reverse=True)
    ]


class FolderStore(LocalStore):
    loss_cause = "Its file was removed."

    def __init__(self, path: Path, *, skip_history: bool = False) -> None:
        """With `skip_history`, old messages that cannot concern a new asker are left unread."""
        super().__init__(path)
        self._skips_history = skip_history
        self._dirty: deque[str] = deque()  # Other threads add to this.
        self._prefix = os.path.join(path, "")
        self._signatures: dict[str, int | None] = {}  # Every entry is here, as it was last seen.
        self._by_name: dict[str, Message] = {}
        self._backlog: list[str] = []  # The next file comes last.
        self._backlog_peak = 0
        self._highest_number = 0
        self._folder_signature: int | None = None
        self._listed_at = self._swept_at = -float("inf")
        self._listing_cost = 0.0
        self._sweep_index = 0
        self._is_quiet = False

    @property
    def folder(self) -> Path:
        return self.path

    @property
    def progress(self) -> float | None:
        if self._backlog:
            return 1 - len(self._backlog) / self._backlog_peak
        return 0.0 if self._dirty else None

    def mark_dirty(self, names: Collection[str]) -> None:
        self._dirty.extend(filter(naming.is_message_name, names))

    def may_have_changed(self) -> bool:
        return files.signature_of(self._prefix) != self._folder_signature

    def scan(self, watched: Collection[Message], depth: Scan) -> None:
        if self._backlog and depth is Scan.ROUTINE:
            return
        likely = {message.where for message in (*watched, *self.messages[-_RECENT:])}
        suspects = {*likely, *self.unreadable, *self._next_in_sweep()}
        changed = {name for name in suspects if self._has_changed(name)}
        if self._is_listing_due(depth):
            changed |= self._added_or_removed()
        self._add_to_backlog(changed)

    def _add_to_backlog(self, names: Collection[str]) -> None:
        wanted = set(filter(naming.is_message_name, giving_way(names)))
        while self._dirty:
            wanted.add(self._dirty.popleft())
        if wanted:
            self._backlog = _newest_first(wanted.union(self._backlog))
            self._backlog_peak = max(self._backlog_peak, len(self._backlog))

    def _has_changed(self, name: str) -> bool:
        known = self._signatures.get(name)
        return known is None or known != files.signature_of(self._prefix + name)

    def _next_in_sweep(self) -> list[str]:
        """Pick a few old files to check, for mounts on which a rewrite raises no event."""
        now = time.monotonic()
        count = int(min(now - self._swept_at, 2) * _SWEEP_PER_SECOND)
        start = self._sweep_index if self._sweep_index < len(self.messages) else 0
        if count:
            self._swept_at, self._sweep_index = now, start + count
        return [message.where for message in self.messages[start : start + count]]

    def _is_listing_due(self, depth: Scan) -> bool:
        if depth is Scan.THOROUGH:
            return True
        has_changed = self.may_have_changed()
        if depth is Scan.HEAD:
            # A folder's time can be too coarse to tell two writes apart. koperta's note is not.
            noted = folder_append.noted_head(self.path)
            if has_changed or (noted or 0) > self._highest_number:
                return True
        if has_changed:
            pause = self._listing_cost * _LIST_WHEN_CHANGED
        else:
            # A folder's time may be coarse or cached, so sameness proves nothing for long.
            pause = max(3.0 if self._is_quiet else 0.5, self._listing_cost * _LIST_ANYWAY)
        return time.monotonic() - self._listed_at >= pause

    def _added_or_removed(self) -> set[str]:
        current = files.signature_of(self._prefix)
        started = time.thread_time()
        try:
            names = set(os.listdir(self.path))
            self.unreadable.pop(".", None)
        except FileNotFoundError:
            names = set()
            self.unreadable.pop(".", None)
        except OSError as error:
            names = set(self._signatures)
            why = f"the folder cannot be listed: {cause_of(error)}"
            self.unreadable.setdefault(".", Unreadable(".", why, was_question=True))
        if self._skips_history:
            self._skips_history = False
            old = history.skippable(self.path, names)
            self._signatures = dict.fromkeys(old)
        names.symmetric_difference_update(self._signatures)
        self._is_quiet, self._folder_signature = current == self._folder_signature, current
        self._listed_at, self._listing_cost = time.monotonic(), time.thread_time() - started
        return names

    def _load(self, limit: int) -> None:
        self._add_to_backlog(())
        for _ in range(min(limit, len(self._backlog))):
            self._read_file(self._backlog.pop())
        if not self._backlog:
            self._backlog_peak = 0

    def _read_file(self, name: str) -> None:
        path = self._prefix + name
        signature = None
        try:
            raw, status = files.read_regular(path, MAX_BYTES)
            signature = files.signature(status)
            message = read_message(raw, name, name[:-5])
            if message.time is None:
                message.saved_at = status.st_mtime
            if why := self._objection(message):
                self._put_unreadable(name, why, signature, is_unvouched=True)
            else:
                self._put(message, signature)
        except NotAnEnvelope as error:
            self._put_unreadable(name, str(error), signature)
        except files.TooLarge:
            self._put_unreadable(name, TOO_LARGE, files.signature_of(path))
        except OSError as error:
            if not os.path.lexists(path):
                self._remove(name)
                self._signatures.pop(name, None)
            elif name not in self._by_name or not isinstance(error, PermissionError):
                self._put_unreadable(name, f"cannot be read: {cause_of(error)}", None)

    def _put(self, message: Message, signature: int) -> None:
        name = message.where
        if name in self._signatures:
            known = self._by_name.get(name)
            if isinstance(known, WholeMessage) and isinstance(message, WholeMessage):
                is_unchanged = known.raw == message.raw
            else:
                is_unchanged = type(known) is type(message) and signature == self._signatures[name]
            if is_unchanged:
                self._signatures[name] = signature
                return
            self._remove(name)
        self._signatures[name] = signature
        self._by_name[name] = message
        if (number := file_number(name)) > self._highest_number:
            self._highest_number = number
            self.messages.append(message)
        else:
            index = bisect_left(self.messages, _order(message), key=_order)
            self.messages.insert(index, message)
            self._note_rewrite(index)

    def _put_unreadable(
        self, name: str, why: str, signature: int | None, *, is_unvouched: bool = False
    ) -> None:
        known = self.unreadable.get(name)
        if known and known.why == why and signature == self._signatures[name]:
            return
        self._remove(name)
        self._signatures[name] = signature
        self._highest_number = max(self._highest_number, file_number(name))
        sender, _ = naming.sender_and_action(name) or ("", "")
        may_hide_reply = signature is None and sender == USER
        was_question = naming.names_a_question(name) and not is_unvouched
        self.unreadable[name] = Unreadable(name, why, was_question, is_unvouched, may_hide_reply)

    def _remove(self, name: str) -> None:
        self.unreadable.pop(name, None)
        if message := self._by_name.pop(name, None):
            index = bisect_left(self.messages, _order(message), key=_order)
            del self.messages[index]
            self._note_rewrite(index)

    def raw(self, where: str) -> bytes:
        try:
            return files.read_regular(self._prefix + where, MAX_BYTES)[0]
        except (OSError, files.TooLarge):
            return b""

    def tail(self, count: int) -> list[Message]:
        newest = []
        for name in reversed(self._backlog[:count]):
            with suppress(NotAnEnvelope):
                newest.append(read_message(self.raw(name), name, name[:-5]))
        return newest or super().tail(count)

    def order(self, where: str) -> tuple[int, str]:
        return file_number(where), where

    def next_number(self) -> int:
        taken = [*self.unreadable, *(message.where for message in self.messages[-1:])]
        return max([0, *map(file_number, taken)]) + 1

    def _write(self, envelope: Json) -> str:
        try:
            was_up_to_date = not self.may_have_changed()
            name = folder_append.add_message(self.path, self.next_number(), envelope)
        except FileExistsError as taken:
            self.mark_dirty([os.path.basename(taken.filename)])
            raise HeadMoved from None
        self.mark_dirty([name])
        if was_up_to_date:
            self._folder_signature = files.signature_of(self._prefix)
        return name

    @contextmanager
    def own_change(self) -> Iterator[None]:
        was_up_to_date = not self.may_have_changed()
        noted = folder_append.noted_head(self.path)
        yield
        if was_up_to_date:
            self._folder_signature = files.signature_of(self._prefix)
        if noted is not None:
            folder_append.note_head(self.path, noted)

    def lock_path(self, purpose: str) -> Path:
        return self.path / f".koperta-{purpose}.lock"
