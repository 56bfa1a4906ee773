"""Claude Code: where a conversation is, what its calls mean, and how it is told and stopped."""

import json
import os
from contextlib import suppress
from pathlib import Path

from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.agent import FILE_WRITERS, CodingAgent, Doing, Window
from koperta.adapters.coding.events import SHELL_TOOLS, HookEvent, HookEventType, Json, text_at

QUESTIONS_TOOL = "AskUserQuestion"
PLAN_TOOL = "ExitPlanMode"
SUBAGENT_TOOLS = ("Agent", "Task")
_SCHEDULING_TOOLS = ("CronCreate", "ScheduleWakeup")
# The client hands these to its model as requests: the end of background work, and others' words.
NOTIFICATION = "<task-notification>"
FROM_THE_CLIENT = (NOTIFICATION, "<cross-session-message", "<teammate-message", "<agent-message")

# What a tool does, and the argument that says to what.
FILE_TOOLS = {
    "Read": ("Reading", "file_path"),
    "Edit": ("Editing", "file_path"),
    "MultiEdit": ("Editing", "file_path"),
    "Write": ("Writing", "file_path"),
    "NotebookEdit": ("Editing", "notebook_path"),
}
_OTHER_TOOLS = {
    "Glob": ("Looking for", "pattern"),
    "Grep": ("Searching for", "pattern"),
    "WebFetch": ("Fetching", "url"),
    "WebSearch": ("Searching the web for", "query"),
    "Skill": ("Using the skill", "skill"),
    **dict.fromkeys(SUBAGENT_TOOLS, ("Handing to a subagent:", "description")),
}
_PLAIN_TOOLS = {
    QUESTIONS_TOOL: "Asking you",
    PLAN_TOOL: "Presenting its plan",
    "EnterPlanMode": "Starting to plan",
    "EnterWorktree": "Moving to a worktree",
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate"), "Updating its to-do list"),
}
_KNOWN_TOOLS = (*FILE_TOOLS, *_OTHER_TOOLS, *_PLAIN_TOOLS)  # None of these runs a command.
# An administrator's settings are in one of these, by the system.
_MANAGED_FOLDERS = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)


class ClaudeCode(CodingAgent):
    name = "claude-code"
    title = "Claude Code"
    stage = executable = "claude"

    settings_file = Path(".claude", "settings.json")
    settings_folder_variable = "CLAUDE_CONFIG_DIR"
    other_settings = (".claude.json", "managed-settings.json", "CLAUDE.md")
    local_settings = (".mcp.json", "CLAUDE.local.md")
    work_folders = ("worktrees", "plans")

    event_types = tuple(
        event_type for event_type in HookEventType if event_type is not HookEventType.INTERRUPT
    )
    # Never `reply`, `tell` or `abort`, which speak for the user.
    allowed_commands = tuple(
        f"{shell}(koperta {command}:*)"
        for shell in SHELL_TOOLS
        for command in ("wait", "status", "send")
    )
    wakes_after = (HookEventType.SESSION_START, HookEventType.REQUEST, HookEventType.TURN_END)
    merges_equal_hooks = True
    advice = (
        "Claude Code may run `koperta wait`, `status` and `send` without asking.\n"
        "Start a new conversation, so that it reads the hooks."
    )

    can_end_turn = True

    def settings_files(self, project: Path) -> list[Path]:
        local = project / self.settings_file.with_name("settings.local.json")
        return [*_managed_settings(), local, *super().settings_files(project)]

    def switch_that_is_off(self, project: Path) -> str:
        from koperta.adapters.coding.settings import read_settings

        for path in _managed_settings():
            if read_settings(path).get("allowManagedHooksOnly") is True:
                return f'{path} sets "allowManagedHooksOnly"'
        for path in self.settings_files(project):
            if isinstance(is_off := read_settings(path).get("disableAllHooks"), bool):
                return f'{path} sets "disableAllHooks"' if is_off else ""
        return ""

    def start_folder(self, event: HookEvent) -> Path:
        return Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.folder)

    def process_id(self) -> int:
        given = os.environ.get("CLAUDE_PID", "")
        return int(given) if given.isdecimal() else super().process_id()

    def can_be_woken(self) -> bool:
        """With no window, as under `-p`, Claude Code would wait for that hook to end."""
        return (
            os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
            and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"
        )

    def window(self, session: str) -> Window | None:
        """Read from the note that Claude Code keeps for its own list of conversations.

        Neither Yes nor Esc in its window fires an event. The note is not documented, so it is
        only a hint: without it, the next event sets things right.
        """
        with suppress(OSError, ValueError, KeyError, TypeError):
            name = f"{int(os.environ['CLAUDE_PID'])}.json"
            note = json.loads((self.user_settings().parent / "sessions" / name).read_bytes())
            if note["sessionId"] == session:
                return Window(Doing(note["status"]), note["statusUpdatedAt"] / 1000)
        return None

    def is_from_person(self, event: HookEvent) -> bool:
        return not event.text("prompt").lstrip().startswith(FROM_THE_CLIENT)

    def scheduled_in(self, event: HookEvent) -> set[int]:
        is_call = event.tool in _SCHEDULING_TOOLS
        if not (tasks := [event.tool_input] if is_call else _tasks(event, "session_crons")):
            return set()
        from koperta.adapters.claude_code.schedule import checksum

        return {checksum(text_at(task, "prompt")) for task in tasks}

    def is_scheduled(self, event: HookEvent, must_be_sure: bool, known: list[int]) -> bool:
        from koperta.adapters.claude_code.schedule import is_scheduled

        return is_scheduled(event, must_be_sure, known)

    def working_subagents(self, event: HookEvent) -> set[str] | None:
        tasks = _tasks(event, "background_tasks")
        return None if tasks is None else {text_at(task, "id") for task in tasks}

    def background_work(self, event: HookEvent) -> list[str]:
        return [
            wording.first_line(text_at(task, "description") or text_at(task, "command"))
            for task in _tasks(event, "background_tasks") or []
            if task.get("type") != "subagent"
            and task.get("status", "running") in ("running", "pending")
        ]

    def context_size(self, event: HookEvent) -> int:
        window = event.fields.get("context_window")
        size = window.get("context_window_size") if isinstance(window, dict) else None
        return size if isinstance(size, int) else 0

    def subagent_task(self, event: HookEvent) -> tuple[str, str] | None:
        if event.tool not in SUBAGENT_TOOLS:
            return None
        kind = text_at(event.tool_input, "subagent_type") or "general-purpose"
        return kind, wording.first_line(text_at(event.tool_input, "description"))

    def written_paths(self, event: HookEvent) -> list[Path] | None:
        if event.tool in FILE_TOOLS and event.tool != "Read":
            return [event.folder / text_at(event.tool_input, FILE_TOOLS[event.tool][1])]
        # A subagent's calls have events of their own.
        return [] if event.tool in _KNOWN_TOOLS else None

    def may_write_unasked(self, event: HookEvent) -> bool:
        """It asks by itself about other programs, and about a `cd`, a glob or a variable."""
        if event.text("permission_mode") == "bypassPermissions":
            return False  # The person has given it their own rights.
        if event.tool not in SHELL_TOOLS:
            return bool(self.written_paths(event))
        command = event.command.lower().replace("2>&1", "")
        unquoted = command.translate(str.maketrans("", "", "'\"\\"))
        return any(sign in unquoted for sign in (">", *FILE_WRITERS))

    def describe_call(self, event: HookEvent) -> str:
        return describe(event.tool, event.tool_input, self.start_folder(event))

    def stopping(self, event: HookEvent, reason: str) -> Json:
        ending = {"continue": False, "stopReason": reason}
        # Ending the turn does not by itself keep a call from running.
        if event.type is HookEventType.BEFORE_CALL:
            return outputs.refused_call(reason) | ending
        return ending


def describe(tool: str, arguments: Json, folder: Path) -> str:
    """A call in a few plain words, with its path as seen from `folder`."""
    if tool in SHELL_TOOLS:
        return wording.running(text_at(arguments, "command"))
    if tool in FILE_TOOLS:
        verb, argument = FILE_TOOLS[tool]
        return f"{verb} {wording.short_path(text_at(arguments, argument), folder)}"
    if tool in _OTHER_TOOLS:
        verb, argument = _OTHER_TOOLS[tool]
        return f"{verb} {wording.first_line(text_at(arguments, argument))}"
    return _PLAIN_TOOLS.get(tool) or wording.using(tool)


def _tasks(event: HookEvent, name: str) -> list[Json] | None:
    tasks = event.fields.get(name)
    return [task for task in tasks if isinstance(task, dict)] if isinstance(tasks, list) else None


def _managed_settings() -> list[Path]:
    paths = (Path(folder, "managed-settings.json") for folder in _MANAGED_FOLDERS)
    return [path for path in paths if path.is_absolute()]


AGENT = ClaudeCode()
