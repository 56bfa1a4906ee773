"""What counts of a tool call when a rule is held against it."""

import json
from typing import Any


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These change how the shell reads the commands after them, or take code or commands as data.
NEVER_BY_PREFIX = names(
    "alias autoload bind builtin case command coproc declare do done elif else emulate enable "
    "esac eval exec export fc fi for function getopts hash if let local mapfile popd printf pushd "
    "read readarray readonly repeat select set setopt shopt then trap typeset unalias unset until "
    "while zmodload awk gawk mawk nawk sed gsed xargs parallel apply_patch applypatch iex "
    "invoke-expression invoke-command icm set-alias sal new-alias nal set-variable sv set-item si "
    "set-location sl push-location chdir foreach foreach-object"
)
SHELL_TOOL_NAMES = frozenset({"bash", "powershell", "shell", "sh"})
_EDITORS = frozenset({"apply_patch", "edit", "multiedit", "notebookedit", "write"})
# A model words these afresh for each call of a command, and they give it no more rights.
_INCIDENTAL_ARGUMENTS = frozenset({"description", "justification", "timeout", "timeout_ms"})
# For these, `false` is the same as leaving them out. That is not so for any flag: `sandbox`.
_OFF_BY_DEFAULT = frozenset({"run_in_background", "dangerouslyDisableSandbox"})


def telling_arguments(tool: str, command: object, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that make a call what it is. One that koperta does not know always counts."""
    if not command or tool.lower() not in SHELL_TOOL_NAMES:
        return arguments  # Another tool's `description` may be the very thing that it publishes.
    return {
        name: value
        for name, value in arguments.items()
        if name not in _INCIDENTAL_ARGUMENTS and not (name in _OFF_BY_DEFAULT and value is False)
    }


def arguments_key(tool: str, command: object, arguments: dict[str, Any]) -> str:
    """Equal for two calls with the same telling arguments. To Python, `true` would equal `1`."""
    return json.dumps(telling_arguments(tool, command, arguments), sort_keys=True)


def changes_files(tool: str, command: str | None) -> bool:
    """Whether a call is an edit, a write or a patch, even if koperta cannot read it as one."""
    return tool.lower() in _EDITORS or "*** Begin Patch" in (command or "")
