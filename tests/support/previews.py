"""Holds koperta's preview of a call against what a real client wrote for it."""

from koperta.adapters.coding.agent import load_agent
from koperta.adapters.coding.events import read_event
from koperta.review.collect.proposed import proposed_files
from koperta.review.model import BUDGET


def call_of(agent, project, tool, tool_input, **fields):
    """The prompt that the hook puts for a call that began in `project`."""
    event = {"hook_event_name": "PermissionRequest", "session_id": "s", "cwd": str(project)}
    event = read_event(event | {"tool_name": tool, "tool_input": tool_input} | fields)
    permission = load_agent(agent).permission(event)
    permission.began_in = project
    return permission.prompt()


def patch_is_foreseen(project, before, patch, after):
    """False if the preview says that it cannot tell. `after` is None if Codex refused the patch."""
    (project / "a.txt").write_bytes(before.encode())
    call = call_of("codex", project, "apply_patch", {"command": patch})
    return _is_foreseen(call, project, after and after.removeprefix("\ufeff"))


def edit_is_foreseen(project, before, encoding, input, after):
    (project / "a.txt").write_bytes(before.encode(encoding))
    tool = "Write" if "content" in input else "Edit"
    call = call_of("claude-code", project, tool, input | {"file_path": str(project / "a.txt")})
    return _is_foreseen(call, project, after)


def _is_foreseen(call, project, after):
    files = proposed_files(call, project, BUDGET)
    if not (files and files[0].is_whole):
        assert "cannot tell" in " ".join(files[0].remarks if files else [call.text]), call
        return False
    shown = files[0].passages[0].after
    if any("mixes LF and CRLF" in remark for remark in files[0].remarks):
        shown, after = shown.replace("\r", ""), after.replace("\r", "")
    assert shown == after, (files[0].passages[0].before, call.arguments, shown, after)
    return True
