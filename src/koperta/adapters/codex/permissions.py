"""Codex's calls as prompts, and replies as its decisions."""

from pathlib import Path

from koperta.adapters.codex import recent_calls
from koperta.adapters.codex.agent import PATCH_TOOL, SHELL_TOOL
from koperta.adapters.codex.patch import UnclearPatch, file_changes
from koperta.adapters.coding import wording
from koperta.adapters.coding.events import HookEvent
from koperta.adapters.coding.permission import Permission
from koperta.protocol.file_changes import FileChange
from koperta.protocol.prompts import ToolCall


def permission_for(event: HookEvent) -> Permission:
    return _Call(event)


class _Call(Permission):
    """It offers no edit: a changed input makes Codex drop the decision, as an interrupt does."""

    def prompt(self) -> ToolCall:
        call = self._tool_call("Codex", (SHELL_TOOL, PATCH_TOOL))
        if call.tool == SHELL_TOOL:
            return call.model_copy(update={"leaves_sandbox": self._leaves_sandbox(call)})
        if call.tool == PATCH_TOOL and call.command:
            return self._as_patch(call, call.command)
        return call

    def _leaves_sandbox(self, call: ToolCall) -> bool:
        """Codex asks mostly for that reason, so it holds unless the transcript shows otherwise."""
        asked = recent_calls.permissions_for(self.event.command, self.event.text("transcript_path"))
        return bool(call.purpose) or asked != {"use_default"}

    def _as_patch(self, call: ToolCall, patch: str) -> ToolCall:
        # The request names the project even for a patch after a `cd`, or with a `workdir`. Only
        # the event with which the call began has the folder that its paths start from.
        folder = self.began_in
        try:
            changes = tuple(_placed(change, folder) for change in file_changes(patch))
        except UnclearPatch:
            changes = ()
        shown = (str((folder or Path()) / change.path) for change in changes)
        paths = ", ".join(wording.short_path(path, self.event.folder) for path in shown)
        unread = "files with a patch. koperta cannot tell what it writes, so here it is as written"
        as_patch = {
            "text": f"Codex wants to change {paths or unread}.",
            "command": None,
            "folder": str(folder or ""),
            "arguments": call.arguments | {"patch": patch},
            "file_changes": changes,
            "covered": (*call.covered, "patch"),
        }
        return call.model_copy(update=as_patch)


def _placed(change: FileChange, folder: Path | None) -> FileChange:
    is_absolute = all(Path(path).is_absolute() for path in (change.path, change.moved_to) if path)
    return change.model_copy(update={"folder_unknown": not (folder or is_absolute)})
