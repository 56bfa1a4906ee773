"""Standard output, as the program at its other end will read it."""

import errno
import os
import sys
from typing import TextIO

_UTF8_CODE_PAGE = 65001


def write_bytes(stream: TextIO, data: bytes) -> None:
    """Write and flush. Raises BrokenPipeError if the reader has gone, on every platform."""
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:
            raise BrokenPipeError(errno.EPIPE, "The pipe is closed") from error
        raise


def is_in_foreground(terminal: TextIO) -> bool:
    """Whether this process may read the terminal without being suspended. Raises OSError."""
    return sys.platform == "win32" or os.tcgetpgrp(terminal.fileno()) == os.getpgrp()


def may_garble(stream: TextIO) -> bool:
    """Whether the reader of `stream` may take UTF-8 for a legacy code page.

    PowerShell decodes what it captures by a setting of its own, which no other program can see.
    """
    if stream.isatty():
        return False
    return sys.platform == "win32" or not (stream.encoding or "utf-8").lower().startswith("utf")


def legacy_code_page() -> int | None:
    """The console's code page, such as 852, if there is one and it is not UTF-8."""
    if sys.platform == "win32":
        from koperta.system import win32

        if (page := win32.console_code_page()) not in (0, _UTF8_CODE_PAGE):
            return page
    return None
