"""The failures that koperta explains in a sentence rather than with a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class KopertaError(Exception):
    """Something that was asked for cannot be done. The text says why."""


class WriteFailed(KopertaError):
    """A message could not be added to the run."""


class Closed(KopertaError):
    """The prompt is no longer open. The text says who or what closed it."""


class Changed(KopertaError):
    """The request or one of its documents is no longer the version that was shown."""


class TimedOut(KopertaError):
    """Nobody answered in time."""


class Aborted(KopertaError):
    """The user asked for the stage to stop. The text is what they wrote."""


def cause_of(error: object) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


@contextmanager
def explaining(what: str, kind: type[KopertaError] = KopertaError) -> Iterator[None]:
    """Turn an OSError into a sentence that begins with `what`, and ends with the cause."""
    try:
        yield
    except OSError as error:
        raise kind(f"{what}: {cause_of(error)}.") from None
