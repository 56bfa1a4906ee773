"""Timestamps: the harness's `2026-10-05; 09-12-11`, and ISO 8601."""

from datetime import datetime
from functools import lru_cache

_LATEST = 32_503_680_000  # Windows cannot show a time after the year 3000, nor one before 1970.
_SECONDS = {f"-{second:02}": second for second in range(60)}


def read_time(stamp: object) -> float | None:
    """Seconds since the epoch, or None for a time that is absent or a placeholder."""
    if not isinstance(stamp, str):
        return None
    # Local time is slow to work out, so the benchmark's rows for `status` need it once a minute.
    second = _SECONDS.get(stamp[17:]) if stamp[10:12] == "; " else None
    if second is None:
        return _parse(stamp)
    minute = _start_of_minute(stamp[:17])
    return None if minute is None else minute + second


@lru_cache(maxsize=16)
def _start_of_minute(stamp: str) -> float | None:
    return _parse(f"{stamp}-00")


def _parse(stamp: str) -> float | None:
    day, separator, clock = stamp.strip().partition(";")
    try:
        iso = f"{day}T{clock.strip().replace('-', ':')}" if separator else day
        seconds = datetime.fromisoformat(iso).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return seconds if 86_400 < seconds < _LATEST else None


def is_iso(stamp: object) -> bool:
    return read_time(stamp) is not None and ";" not in str(stamp)


def write_time(seconds: float, *, iso: bool) -> str:
    moment = datetime.fromtimestamp(seconds)
    if iso:
        return moment.astimezone().isoformat(timespec="seconds")
    return moment.strftime("%Y-%m-%d; %H-%M-%S")


def clock_time(seconds: float | None) -> str:
    return "--:--:--" if seconds is None else f"{datetime.fromtimestamp(seconds):%H:%M:%S}"


def date_and_time(seconds: float | None) -> str:
    day = "----------" if seconds is None else f"{datetime.fromtimestamp(seconds):%Y-%m-%d}"
    return f"{day} {clock_time(seconds)}"
