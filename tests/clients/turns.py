"""The parts of a model's script.

A script is a list of turns, and the model plays one for each request of the client. A turn is a
text, a `Call`, or a list of both. One without a call ends the agent's own turn. A function in place
of a turn is called when its time comes, for a turn that depends on what has happened by then.
"""

from dataclasses import dataclass, field

# The model says this whenever its script has run out.
FINISHED = "The script has ended."
# In the input of a call, this stands for the file that Claude Code has named for its plan.
PLAN_FILE = "<plan file>"


@dataclass(frozen=True)
class Call:
    tool: str
    input: dict | str = field(default_factory=dict)


# Claude Code's tools.


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


def read(path):
    return Call("Read", {"file_path": str(path)})


def write(path, content):
    return Call("Write", {"file_path": str(path), "content": content})


def edit(path, old, new, **more):
    """Claude Code edits only a file that it has read or written."""
    return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new, **more})


def plan(text):
    """The two turns that propose a plan, in the mode `plan`."""
    return [write(PLAN_FILE, text), Call("ExitPlanMode")]


def question(text, *labels, multiple=False):
    options = [{"label": label, "description": f"Take {label}"} for label in labels]
    return {"question": text, "header": "Choice", "options": options, "multiSelect": multiple}


def ask(*questions):
    return Call("AskUserQuestion", {"questions": list(questions)})


def subagent(task, kind="general-purpose", **more):
    """Give the model a script for `task` too: `desk.claude.script(task, ...)`."""
    return Call("Agent", {"description": task, "prompt": task, "subagent_type": kind, **more})


# Codex's tools.


def sandboxed(command, **more):
    """A command that stays in Codex's sandbox, and so is not asked about."""
    return Call("exec_command", {"cmd": command, **more})


def escalated(command, why="It needs more than the sandbox gives.", **more):
    """A command that asks to leave the sandbox."""
    return sandboxed(command, sandbox_permissions="require_escalated", justification=why, **more)


def patch(*lines):
    """A patch, from the lines between its first and its last."""
    text = "\n".join(("*** Begin Patch", *lines, "*** End Patch"))
    return sandboxed(f"apply_patch <<'END'\n{text}\nEND")
