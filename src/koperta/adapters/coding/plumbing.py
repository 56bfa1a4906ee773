"""Recognises the commands by which an orchestrator talks to koperta, which are not its work."""

import re

from koperta.adapters.coding.events import SHELL_TOOLS, HookEvent, Json, text_at

# Only what a POSIX shell and PowerShell both take as plain words, so nothing else can run with it.
# Neither pattern is compiled here, which would slow every hook.
_BARE = r"""(?x)
    koperta(?:\.exe)? [ ]+ (send|wait|status)
    (?: [ ] (?: [\w ./:=@,+~-] | \\[\w.] | '[^']*' | "(?: [^"$`\\] | \\[^"$`] )*" )*+ )?
"""
_CURLED_QUOTES = "[\u2018-\u201e]"  # PowerShell ends a string at one of these.


def verb_of(tool: str, arguments: Json) -> str:
    """`send`, `wait` or `status` if a call is that command alone. It is empty for any other."""
    command = text_at(arguments, "command").strip()
    if tool not in SHELL_TOOLS or not command.startswith("koperta"):
        return ""
    if tool == "PowerShell" and re.search(_CURLED_QUOTES, command):
        return ""
    bare = re.fullmatch(_BARE, command)
    return bare[1] if bare else ""


def verb_in(event: HookEvent) -> str:
    return verb_of(event.tool, event.tool_input)
