"""Reads the Windows console in place of Textual's own thread. Import it only on Windows.

The console gives text in UTF-16 units, and Textual decodes each read by itself. When the two
halves of an emoji fall into different reads its thread dies, and no key works afterwards.
"""

import codecs
import ctypes
import sys
from collections.abc import Callable
from ctypes import wintypes

from textual._xterm_parser import XTermParser
from textual.drivers import win32
from textual.message import Message

assert sys.platform == "win32"  # This makes type checks for other platforms pass over the rest.

_KEY_EVENT = 0x0001
_RESIZE_EVENT = 0x0004
_RECORDS_PER_READ = 1024
_TICK_MILLISECONDS = 100


class ConsoleReader(win32.EventMonitor):
    process_event: Callable[[Message], None]  # The driver takes more than Textual declares.

    def run(self) -> None:
        parser = XTermParser()
        decoder = codecs.getincrementaldecoder("utf-16-le")("replace")
        console = win32.GetStdHandle(win32.STD_INPUT_HANDLE)
        while not self.exit_event.is_set():
            for event in parser.tick():
                self.process_event(event)
            if win32.wait_for_handles([console], _TICK_MILLISECONDS) is None:
                continue
            records = _read(console)
            units = "".join(map(_typed_unit, records)).encode("utf-16-le", "surrogatepass")
            if text := decoder.decode(units):
                for event in parser.feed(text):
                    self.process_event(event)
            if resizes := [record for record in records if record.EventType == _RESIZE_EVENT]:
                size = resizes[-1].Event.WindowBufferSizeEvent.dwSize
                self.on_size_change(size.X, size.Y)


def _read(console: wintypes.HANDLE) -> list[win32.INPUT_RECORD]:
    records, count = (win32.INPUT_RECORD * _RECORDS_PER_READ)(), wintypes.DWORD()
    win32.KERNEL32.ReadConsoleInputW(console, records, len(records), ctypes.byref(count))
    return records[: count.value]


def _typed_unit(record: win32.INPUT_RECORD) -> str:
    """The UTF-16 unit that a record types, if any. It keeps just the records that Textual does."""
    key = record.Event.KeyEvent
    if record.EventType != _KEY_EVENT or not key.bKeyDown:
        return ""
    return "" if key.dwControlKeyState and not key.wVirtualKeyCode else str(key.uChar.UnicodeChar)


def install() -> None:
    """Make Textual's Windows driver start this thread."""
    win32.EventMonitor = ConsoleReader  # type: ignore[misc]
