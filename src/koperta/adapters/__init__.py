"""One folder for each kind of agent. Each is found by itself, and listed nowhere.

A folder's parts have fixed names, and each is imported only when it is needed.
"""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

_SHARED = ("coding", "transcripts")


@cache  # Each rule and each prompt asks for the agents.
def names_with(part: str) -> list[str]:
    """The kinds of agent whose folder has `<part>.py`. The folder has `_` for a name's `-`."""
    here = Path(__file__).parent
    folders = (name for name in os.listdir(here) if name not in _SHARED)
    return sorted(f.replace("_", "-") for f in folders if (here / f / f"{part}.py").is_file())


def load_part(name: str, part: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace('-', '_')}.{part}")
