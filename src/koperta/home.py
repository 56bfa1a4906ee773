"""The user's own folders, and private files in them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from koperta.system import files
from koperta.system.paths import user_config_folder, user_path, user_state_folder
from koperta.text import to_json

OWN_FOLDER = ".koperta"  # In a project, this holds the runs that scripts start.


def state_folder() -> Path:
    home = os.environ.get("KOPERTA_HOME")
    return user_path(home) / "state" if home else user_state_folder("koperta")


def config_folder() -> Path:
    home = os.environ.get("KOPERTA_HOME")
    return user_path(home) if home else user_config_folder("koperta")


def signers_path() -> Path:
    """The keys whose signature makes a reply count that koperta did not write here."""
    return config_folder() / "allowed_signers"


def rules_path() -> Path:
    return config_folder() / "rules.toml"


def state_file(shelf: str, *key: object) -> Path:
    return state_folder() / shelf / record_name(*key)


def record_name(*key: object) -> str:
    """The key is hashed, so that no text from a message becomes part of a path."""
    import hashlib

    name = hashlib.sha256(to_json([str(part) for part in key]).encode()).hexdigest()[:32]
    return f"{name}.json"


def save_record(
    path: Path, format_number: int, fields: Mapping[str, object], *, durable: bool = False
) -> None:
    """Store fields as private JSON, with the number of their format. Raises OSError."""
    save_private(path, to_json({"format": format_number, **fields}), durable=durable)


def read_record(path: Path, format_number: int) -> dict[str, Any] | None:
    """Read what `save_record` stored. None if it is missing, broken or of another format."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if isinstance(record, dict) and record.pop("format", None) == format_number:
        return record
    return None


def recorded_path(record: Path, format_number: int, key: str) -> Path | None:
    """The path that a record holds under `key`. None if the record is missing or damaged."""
    text = (read_record(record, format_number) or {}).get(key)
    return Path(text) if isinstance(text, str) and "\0" not in text else None


def records_on(shelf: str) -> list[Path]:
    return list((state_folder() / shelf).glob("*.json"))


def save_private(path: Path, text: str, *, durable: bool = False) -> None:
    """Replace a file in the state folder, whole or not at all, readable by its owner alone."""
    make_private_folder(path.parent)
    replace_file(path, text, mode=0o600, durable=durable)


def make_private_folder(folder: Path) -> None:
    """Make the state folder, and a folder in it, for their owner alone."""
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


def replace_file(path: Path, text: str, mode: int = 0o666, *, durable: bool = False) -> None:
    """Write beside the file, then swap. A link stays a link, and permissions stay as they were.

    A `durable` file survives a power cut.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode("utf-8", "backslashreplace"))
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            temporary.chmod(path.stat().st_mode)
        files.replace(temporary, path)
    finally:
        files.remove(temporary)
