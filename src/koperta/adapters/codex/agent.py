"""Codex: what its calls mean, and how it is told and, as far as it can be, stopped."""

import os
import re
from contextlib import suppress
from pathlib import Path

from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEvent, HookEventType, Json

SHELL_TOOL = "Bash"
PATCH_TOOL = "apply_patch"
ADD_FILE, UPDATE_FILE, DELETE_FILE = "*** Add File: ", "*** Update File: ", "*** Delete File: "
FILE_HEADINGS = (ADD_FILE, UPDATE_FILE, DELETE_FILE)
MOVE_TO = "*** Move to: "


class Codex(CodingAgent):
    name = "codex"
    title = "Codex"
    stage = executable = "codex"

    settings_file = Path(".codex", "hooks.json")
    settings_folder_variable = "CODEX_HOME"
    other_settings = ("AGENTS.md",)
    local_settings = ("AGENTS.override.md",)
    work_folders = ("worktrees",)
    secret_files = (".codex/auth.json",)

    event_types = (
        HookEventType.SESSION_START,
        HookEventType.REQUEST,
        HookEventType.BEFORE_CALL,
        HookEventType.PERMISSION,
        HookEventType.AFTER_CALL,
        HookEventType.SUBAGENT_START,
        HookEventType.SUBAGENT_END,
        HookEventType.TURN_END,
        HookEventType.INTERRUPT,
        HookEventType.SESSION_END,
    )
    waiting_message = "Waiting for you in koperta"
    advice = """\
Start `codex` and trust the hooks when it asks. Until then `codex exec` skips them in silence.
What Codex cannot do:
- Outside tmux, a stop cannot end its turn. It refuses every call until Codex gives up.
- Outside tmux, a message to an idle Codex may wait until you next write in its own window.
- It cannot run an edited command, and its plans and questions stay in its own window.
- It does not ask about commands that its sandbox permits."""

    can_end_turn = False
    has_sandbox = True
    way_to_ask = (
        "So the user must approve it. Do it with a shell command, not with apply_patch, and ask "
        'for escalation with `sandbox_permissions: "require_escalated"`. Take no other way round.'
    )

    def switch_that_is_off(self, project: Path) -> str:
        import tomllib

        for path in (hooks.with_name("config.toml") for hooks in self.settings_files(project)):
            # A file that is missing or faulty says nothing. Codex itself reports a faulty one.
            with suppress(OSError, ValueError, KeyError, TypeError):
                is_on = tomllib.loads(path.read_text("utf-8-sig"))["features"]["hooks"]
                return f"{path} sets `hooks = false` under [features]" if is_on is False else ""
        return ""

    def missing_trust(self, hooks_file: Path) -> str:
        """Codex notes each hook that was trusted, by its file and its place in that file.

        The note has a hash too. How that is made is Codex's own affair, so it is not compared.
        """
        import tomllib

        from koperta.adapters.coding.settings import hook_places

        config, trusted = self.user_settings().with_name("config.toml"), set()
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            for key, note in tomllib.loads(config.read_text("utf-8-sig"))["hooks"]["state"].items():
                file, *place = key.rsplit(":", 3)
                is_ours = os.path.realpath(file) == os.path.realpath(hooks_file)
                if is_ours and note.get("trusted_hash") and note.get("enabled", True):
                    trusted.add(":".join(place))
        wanted = {
            f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}"
            for event, group, index in hook_places(hooks_file, self)
        }
        if wanted <= trusted:
            return ""
        return "The hooks are not all trusted and on. Start `codex` here, and see to it in /hooks."

    def start_folder(self, event: HookEvent) -> Path:
        return Path(event.text("workspace_cwd") or event.folder)

    def standing_folder(self, event: HookEvent) -> Path | None:
        """The folder in the event of a call is its `workdir`, which holds for that call alone."""
        return None if event.tool else event.folder

    def written_paths(self, event: HookEvent) -> list[Path] | None:
        patch = event.command if event.tool == PATCH_TOOL else ""
        return [event.folder / path for path in paths_in(patch, (*FILE_HEADINGS, MOVE_TO))] or None

    def may_write_unasked(self, event: HookEvent) -> bool:
        return event.tool in (SHELL_TOOL, PATCH_TOOL)

    def needs_no_guard(self, event: HookEvent) -> bool:
        """Only its transcript tells. If that cannot be read, the guard holds."""
        from koperta.adapters.codex import recent_calls

        transcript = event.text("transcript_path")
        if recent_calls.sandbox_type(transcript) in ("read-only", "danger-full-access"):
            return True
        # A patch inside the project is never asked about, even in a command that asks to be.
        asked = recent_calls.permissions_for(event.command, transcript)
        return event.tool == SHELL_TOOL and asked == {"require_escalated"}

    def describe_call(self, event: HookEvent) -> str:
        return describe(event.tool, event.command, event.folder)

    def has_failed(self, event: HookEvent) -> bool:
        """Its events carry no exit code."""
        from koperta.adapters.codex import recent_calls

        return recent_calls.has_failed(event.call_id, event.text("transcript_path"))

    def telling(self, event: HookEvent, text: str) -> Json:
        if event.type is HookEventType.TURN_END:
            return {"decision": "block", "reason": text}
        return super().telling(event, text)

    def stopping(self, event: HookEvent, reason: str) -> Json:
        # With `continue: false` beside it, Codex would drop the refusal and run the call.
        if event.type is HookEventType.BEFORE_CALL:
            return outputs.refused_call(reason)
        return outputs.context(event.type, reason)


def paths_in(patch: str, headings: tuple[str, ...] = FILE_HEADINGS) -> list[str]:
    lines = (line.strip() for line in patch.split("\n"))
    return [line.partition(": ")[2] for line in lines if line.startswith(headings)]


def describe(tool: str, command: str, folder: Path) -> str:
    """A call in a few plain words. The `command` of a patch is its text."""
    if tool == SHELL_TOOL:
        return wording.running(command)
    if tool == PATCH_TOOL:
        paths = (wording.short_path(path, folder) for path in paths_in(command))
        return wording.first_line(f"Editing {', '.join(paths) or 'files'}")
    return wording.using(tool)


AGENT = Codex()
