"""All adapters, found by their folders, so that adding one changes no other file."""

from functools import cache
from importlib import import_module
from pathlib import Path

from koperta.adapters.base import Adapter

# Any program may speak the protocol, and it is the harness's, so its quirks are the default.
_DEFAULT = "harness"


@cache
def adapters() -> dict[str, Adapter]:
    """By name."""
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/adapter.py"))
    found = (import_module(f"{__package__}.{folder}.adapter").ADAPTER for folder in folders)
    return {adapter.name: adapter for adapter in found}


def adapter_named(name: str) -> Adapter:
    """The adapter of that name, or the one for runs that none has claimed."""
    return adapters().get(name) or adapters()[_DEFAULT]
