from pathlib import Path

from koperta.journal.discovery import locate
from koperta.protocol.answer import Answer
from koperta.protocol.payload import Json
from koperta.rules import in_hook


def decide_call(run_folder: Path, fields: Json) -> tuple[str, Answer] | None:
    return in_hook.decide_call(locate(run_folder), fields)
