"""Where this system keeps a program's settings and its state."""

import os
import sys
from pathlib import Path


def user_state_folder(program: str) -> Path:
    if sys.platform == "linux":
        return _xdg_folder("XDG_STATE_HOME", "~/.local/state") / program
    import platformdirs

    return platformdirs.user_state_path(program, appauthor=False)


def user_config_folder(program: str) -> Path:
    if sys.platform == "linux":
        return _xdg_folder("XDG_CONFIG_HOME", "~/.config") / program
    import platformdirs

    return platformdirs.user_config_path(program, appauthor=False, roaming=True)


def _xdg_folder(variable: str, default: str) -> Path:
    """Importing platformdirs would add a third to the benchmark's "An activity hook"."""
    named = os.environ.get(variable, "").strip()
    return Path(named if os.path.isabs(named) else os.path.expanduser(default))
