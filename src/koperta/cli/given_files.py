"""Texts and payloads that a command is given as a file, or with `-` on standard input.

A client asks for permission to run a command with Markdown or JSON in it, but not one that names a
file. Since an agent runs `send` unasked, its files must be inside the project.
"""

import json
import sys
from pathlib import Path

from koperta.errors import KopertaError, explaining
from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.system.files import TooLarge, read_regular
from koperta.system.paths import path_within

STANDARD_INPUT = Path("-")
_LIMIT = f"{MAX_BYTES >> 20} MiB, a message's limit"


def name_in_project(flag: str, file: Path, project: Path) -> str:
    """Find a file from the current folder or from the project's, and give its name in there."""
    found = [path.absolute() for path in (file, project / file) if path.is_file()]
    if not found:
        raise KopertaError(f"{flag} {file} is not a file.")
    for path in found:
        if inside := path_within(path, project):
            return inside.as_posix()
    raise KopertaError(f"{flag} {file} is outside {project}, so koperta does not open it.")


def text_in(file: Path, project: Path) -> str:
    text = read_text("--text-file", file, project)
    if not text.strip():
        raise KopertaError(f"--text-file {file} is empty.")
    return text.replace("\r\n", "\n").rstrip()


def payload_in(file: Path, project: Path) -> Json:
    return as_payload(read("--payload-file", file, project), f"--payload-file {file}")


def as_payload(raw: bytes, argument: str) -> Json:
    try:
        return decode(raw)
    except NotAnEnvelope as error:
        raise KopertaError(f"{argument} must be a JSON object: {error}.") from None


def read_text(flag: str, file: Path, project: Path | None = None) -> str:
    raw = read(flag, file, project)
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise KopertaError(f"{flag} {file} must be text in UTF-8 or UTF-16.") from None


def read(flag: str, file: Path, project: Path | None = None) -> bytes:
    """All of a file, or of standard input. With a `project`, the file must be inside that."""
    argument = f"{flag} {file}"
    if file == STANDARD_INPUT:
        return _read_input(argument)
    path = project / name_in_project(flag, file, project) if project else file
    try:
        with explaining(f"{argument} cannot be read"):
            return read_regular(path, MAX_BYTES)[0]
    except TooLarge:
        raise KopertaError(f"{argument} is larger than {_LIMIT}.") from None


def _read_input(argument: str) -> bytes:
    with explaining(f"{argument} cannot read standard input"):
        raw = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(raw) > MAX_BYTES:
        raise KopertaError(f"{argument} got more than {_LIMIT}.")
    if not raw.strip():
        raise KopertaError(f"{argument} got nothing on standard input.")
    return raw
