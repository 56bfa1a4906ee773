"""The paired devices. Each is a file in the state folder that holds no secret, only hashes.

A device has two secrets. Its token is a cookie, and lets it look. A browser also sends that cookie
to every other port of the same host, where an agent's own server may be listening. So whatever is
sent needs the device's key as well, which lies in storage that only this page can read.
"""

import hashlib
import hmac
import os
import re
import secrets
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from koperta import home
from koperta.errors import KopertaError, explaining
from koperta.system import files
from koperta.text import visible

_SHELF = "devices"
_FORMAT = 1
_NAME = re.compile(r"\w[\w .'’-]{0,39}")


class Device(NamedTuple):
    name: str
    paired_at: float
    used_at: float
    key_sha256: str
    path: Path

    def has_key(self, key: str) -> bool:
        return hmac.compare_digest(_hash(key).encode(), self.key_sha256.encode())

    def is_revoked(self) -> bool:
        return not os.path.exists(self.path)


class Secrets(NamedTuple):
    token: str
    key: str


def checked_name(wanted: str) -> str:
    """Raises KopertaError. The name goes into replies, so it is kept plain."""
    name = " ".join(wanted.split())
    if not _NAME.fullmatch(name) or visible(name) != name:
        raise KopertaError("Give the device a name of up to 40 letters, digits and spaces.")
    return name


def add(wanted_name: str) -> tuple[Device, Secrets]:
    """Pair a device. A name that is taken gets a number. Blocks, and raises KopertaError."""
    taken = {device.name.casefold() for device in paired()}
    names = (wanted_name + (f" {number}" if number > 1 else "") for number in count(1))
    name = next(name for name in names if name.casefold() not in taken)
    made, now = Secrets(secrets.token_urlsafe(32), secrets.token_urlsafe(32)), time.time()
    device = Device(name, now, now, _hash(made.key), _path_of(made.token))
    record = {"name": name, "paired_at": now, "key_sha256": device.key_sha256}
    with explaining("The device cannot be stored"):
        home.save_record(device.path, _FORMAT, record, durable=True)
    return device, made


def find(token: str) -> Device | None:
    """Return the device that holds this token, and note that it was used. Blocks."""
    device = _read(_path_of(token)) if token else None
    if device:
        with suppress(OSError):
            os.utime(device.path)  # Writing the file could bring back one that was just revoked.
    return device


def paired() -> list[Device]:
    """List the devices, oldest first. Blocks, and raises KopertaError."""
    folder = home.state_folder() / _SHELF
    paths = []
    # A glob would take a folder that it cannot read for an empty one, and nothing be revoked.
    with explaining(f"Cannot read {folder}"), suppress(FileNotFoundError):
        paths = [path for path in folder.iterdir() if path.suffix == ".json"]
    found = filter(None, map(_read, paths))
    return sorted(found, key=lambda device: device.paired_at)


def named(name: str) -> list[Device]:
    """Find the devices of this name, or else of one like it. Blocks, and raises KopertaError."""
    known, wanted = paired(), name.strip().casefold()
    exact = [device for device in known if device.name == name]
    if found := exact or [device for device in known if device.name.casefold() == wanted]:
        return found
    raise KopertaError(f"No device is named {name}. `koperta devices` lists them.")


def revoke(device: Device) -> None:
    """Blocks, and raises KopertaError."""
    with explaining(f"{device.name} is not revoked"):
        files.remove(device.path)


def _read(path: Path) -> Device | None:
    record = home.read_record(path, _FORMAT) or {}
    try:
        name, key = str(record["name"]), str(record["key_sha256"])
        return Device(name, float(record["paired_at"]), path.stat().st_mtime, key, path)
    except (KeyError, TypeError, ValueError, OSError):
        return None


def _path_of(token: str) -> Path:
    return home.state_folder() / _SHELF / f"{_hash(token)}.json"


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode("utf-8", "backslashreplace")).hexdigest()
