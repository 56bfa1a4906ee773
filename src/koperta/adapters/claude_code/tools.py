"""Claude Code's tools: their names, and a call of one in plain words."""

from pathlib import Path

from koperta.adapters.coding import wording
from koperta.adapters.coding.events import SHELL_TOOLS, Json, text_at

QUESTIONS_TOOL = "AskUserQuestion"
PLAN_TOOL = "ExitPlanMode"
SUBAGENT_TOOLS = ("Agent", "Task")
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
KNOWN_TOOLS = (*FILE_TOOLS, *_OTHER_TOOLS, *_PLAIN_TOOLS)  # None of these runs a command.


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
