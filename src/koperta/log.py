"""koperta's own log: a private file in the state folder, rotated by size.

It tells what happened and where, and never holds the text of a message, a call or a reply. Pass
ids, names and paths only. `logging` is imported at the first line, as a hook has no time for it.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from koperta import home
from koperta.errors import cause_of
from koperta.system.files import open_for_append

if TYPE_CHECKING:
    import logging

_LARGEST_FILE = 2**20
_FORMAT = "%(asctime)s %(levelname)s [%(process)d] %(message)s"


def path() -> Path:
    return home.state_folder() / "koperta.log"


def debug(text: str, *values: object) -> None:
    """Add a line, if KOPERTA_LOG is `debug`."""
    if os.environ.get("KOPERTA_LOG", "").lower() == "debug":
        _logger(path()).debug(text, *values)


def warning(text: str, *values: object) -> None:
    _logger(path()).warning(text, *values)


def fault(what: str, error: BaseException, cause: str = "") -> None:
    """Add an exception by its type and its code locations. Its own text may quote a message."""
    import traceback

    if isinstance(error, OSError):
        cause = " ".join(filter(None, [cause_of(error), error.filename and str(error.filename)]))
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    _logger(path()).error("%s: %s\n%s", what, f"{type(error).__name__} {cause}".strip(), frames)


def last_fault() -> str:
    """The first line of the newest fault, or nothing."""
    for file in (path(), Path(f"{path()}.1")):
        try:
            lines = file.read_text("utf-8", "replace").splitlines()
        except OSError:
            continue
        if found := [line for line in lines if line.split(" ")[2:3] == ["ERROR"]]:
            return found[-1]
    return ""


@cache
def _logger(file: Path) -> "logging.Logger":
    import io
    import logging
    from logging.handlers import RotatingFileHandler

    class PrivateFileHandler(RotatingFileHandler):
        def _open(self) -> io.TextIOWrapper:
            home.make_private_folder(file.parent)
            return open(open_for_append(file, 0o600), "a", -1, "utf-8", "backslashreplace")

        def emit(self, record: logging.LogRecord) -> None:
            super().emit(record)
            # Many processes share the file, and Windows cannot rotate it while one holds it open.
            stream, self.stream = self.stream, None
            if stream:
                with suppress(OSError):
                    stream.close()

        def handleError(self, record: logging.LogRecord) -> None:
            """A log that cannot be written must not disturb the screen or a hook's output."""

    handler = PrivateFileHandler(file, maxBytes=_LARGEST_FILE, backupCount=1, delay=True)
    handler.setFormatter(logging.Formatter(_FORMAT))
    # It stands outside the tree of named loggers, so that a script's own log gets none of this.
    logger = logging.Logger("koperta", logging.DEBUG)
    logger.addHandler(handler)
    return logger
