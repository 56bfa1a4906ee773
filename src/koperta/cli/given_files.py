"""The text and the payload of `send` and `ask`, from a file of the project or from standard input.

A client asks for permission to run a command with Markdown or JSON in it, but not one that names a
file. Since an agent runs `send` unasked, no file outside the project is read.
"""

import json
from pathlib import Path

from koperta.cli.standard_input import read_input
from koperta.errors import KopertaError, cause_of
from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.store.files import TooLarge, read_regular
from koperta.system.paths import path_within

STANDARD_INPUT = Path("-")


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
    raw = _read("--text-file", file, project)
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise KopertaError(f"--text-file {file} must be text in UTF-8 or UTF-16.") from None
    if not text.strip():
        raise KopertaError(f"--text-file {file} is empty.")
    return text.replace("\r\n", "\n").rstrip()


def payload_in(file: Path, project: Path) -> Json:
    return as_payload(_read("--payload-file", file, project), f"--payload-file {file}")


def as_payload(raw: bytes, argument: str) -> Json:
    try:
        return decode(raw)
    except NotAnEnvelope as error:
        raise KopertaError(f"{argument} must be a JSON object: {error}.") from None


def _read(flag: str, file: Path, project: Path) -> bytes:
    if file == STANDARD_INPUT:
        return read_input(f"{flag} -")
    try:
        return read_regular(project / name_in_project(flag, file, project), MAX_BYTES)[0]
    except OSError as error:
        raise KopertaError(f"{flag} {file} cannot be read: {cause_of(error)}.") from None
    except TooLarge:
        limit = f"{MAX_BYTES >> 20} MiB, a message's limit"
        raise KopertaError(f"{flag} {file} is larger than {limit}.") from None
