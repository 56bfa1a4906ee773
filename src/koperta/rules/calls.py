"""What counts of a tool call when a rule is held against it."""

from typing import Any

_SHELLS = frozenset({"bash", "powershell", "shell", "sh"})
# A model words these afresh for each call of a command, and they give it no more rights.
_INCIDENTAL_ARGUMENTS = frozenset({"description", "justification", "timeout", "timeout_ms"})
# For these, `false` is the same as leaving them out. That is not so for any flag: `sandbox`.
_OFF_BY_DEFAULT = frozenset({"run_in_background", "dangerouslyDisableSandbox"})


def telling_arguments(tool: str, command: object, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that make a call what it is. One that koperta does not know always counts."""
    if not command or tool.lower() not in _SHELLS:
        return arguments  # another tool's `description` may be the very thing that it publishes
    return {
        name: value
        for name, value in arguments.items()
        if name not in _INCIDENTAL_ARGUMENTS and not (name in _OFF_BY_DEFAULT and value is False)
    }
