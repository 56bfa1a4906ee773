"""A coding agent's prompts: what is asked, what the agent gets back, and when they leave."""

import subprocess
import sys

import pytest
from support.commands import PATIENCE, eventually
from support.conversations import bash, heard, subagent

from koperta import KopertaError, Run
from koperta.adapters.claude_code.agent import ClaudeCode
from koperta.protocol.comments import Comment
from koperta.store.watchers import watching

PLAN = {"tool_name": "ExitPlanMode", "tool_input": {"plan": "# Plan"}, "tool_use_id": "plan"}
OPTIONS = [{"label": "Side", "description": "Left", "preview": "A|B"}, {"label": "Top"}]
QUESTIONS = {
    "tool_name": "AskUserQuestion",
    "tool_input": {"questions": [{"question": q, "options": OPTIONS} for q in ("Menu?", "Help?")]},
}


def decision_of(hook):
    return hook.result(PATIENCE)["hookSpecificOutput"]["decision"]


@pytest.mark.usefixtures("watched")
class TestWhileKopertaWatches:
    def test_a_command_comes_with_its_folder_and_purpose(self, client, project):
        client.ask(tool_name="Bash", tool_input={"command": "make", "description": "Build it"})
        call = client.prompt()
        assert call.command == "make"
        assert call.purpose == "Build it"
        assert call.folder == str(project)
        assert call.text.endswith("make")

    def test_an_edit_and_a_write_are_changes_to_files(self, claude):
        edit = {"file_path": "a.py", "old_string": "1", "new_string": "2", "replace_all": True}
        claude.ask(tool_name="Edit", tool_input=edit)
        call = claude.prompt()
        assert call.file_changes[0].replacements[0].model_dump() == {
            "old": "1",
            "new": "2",
            "everywhere": True,
        }
        assert set(call.covered) == set(edit)
        claude.reply("approved")
        claude.ask(tool_name="Write", tool_input={"file_path": "b.py", "content": ""})
        assert claude.prompt().file_changes[0].content == ""

    @pytest.mark.parametrize(
        ("tool", "arguments"),
        [
            (
                "Edit",
                {"file_path": "a", "old_string": "1", "new_string": "2", "replace_all": "yes"},
            ),
            ("Write", {"file_path": "a", "content": ["x"]}),
            ("mcp__tracker__create", {"description": "Published text"}),
        ],
    )
    def test_what_is_not_understood_stays_an_argument(self, claude, tool, arguments):
        claude.ask(tool_name=tool, tool_input=arguments)
        assert claude.prompt().arguments == arguments
        assert claude.prompt().covered == ()

    def test_an_allowed_call_leaves_the_agent_running(self, client):
        hook = client.ask(**bash("make"))
        client.reply("approved")
        assert decision_of(hook) == {"behavior": "allow"}
        assert client.run.overall == "running"

    def test_a_no_needs_no_reason(self, client):
        hook = client.ask(**bash("make"))
        client.reply("rejected")
        assert decision_of(hook)["behavior"] == "deny"
        assert client.run.state.activity == ""

    def test_a_note_is_heard_once_after_its_own_call(self, client):
        client.fire("PreToolUse", **bash("ls", "other"))
        hook = client.ask(**bash("make"))
        client.reply("approved", text="Then run the tests")
        hook.result(PATIENCE)
        assert client.fire("PostToolUse", **bash("ls", "other")) is None
        assert "Then run the tests" in heard(client.fire("PostToolUse", **bash("make")))
        assert client.end_turn() is None

    def test_a_note_outlasts_an_interrupted_call(self, claude):
        hook = claude.ask(**bash("make"))
        claude.reply("approved", text="Then run the tests")
        hook.result(PATIENCE)
        assert "Then run the tests" in heard(claude.request())

    def test_an_edited_command_runs_and_the_agent_is_told_both(self, claude):
        hook = claude.ask(**bash("make all"))
        claude.reply("approved", edited="make docs")
        assert decision_of(hook)["updatedInput"] == {"command": "make docs"}
        assert claude.run.state.activity == "Running make docs"
        text = heard(claude.fire("PostToolUseFailure", **bash("make docs")))
        assert text.index("make all") < text.index("make docs")

    def test_an_edit_that_lost_to_a_yes_in_the_window_is_not_claimed(self, claude):
        hook = claude.ask(**bash("make all"))
        claude.reply("approved", edited="make docs")
        hook.result(PATIENCE)
        assert claude.fire("PostToolUse", **bash("make all")) is None

    def test_codex_takes_no_edit_and_gets_a_bare_allow(self, codex):
        hook = codex.ask(**bash("make"))
        with pytest.raises(KopertaError, match="no edits"):
            codex.reply("approved", edited="ls")
        codex.reply("approved")
        assert decision_of(hook) == {"behavior": "allow"}

    def test_a_plan_takes_an_edit_a_mode_and_comments(self, claude):
        hook = claude.ask(**PLAN)
        comment = Comment("payload.plan", 1, 1, "# Plan", "Slowly")
        claude.reply("approved", edited="# Mine", mode="acceptEdits", comments=[comment])
        decision = decision_of(hook)
        assert decision["updatedInput"] == {"plan": "# Mine"}
        assert decision["updatedPermissions"] == [
            {"type": "setMode", "mode": "acceptEdits", "destination": "session"}
        ]
        assert "> # Plan\nSlowly" in heard(claude.fire("PostToolUse", **PLAN | {"tool_input": {}}))

    @pytest.mark.parametrize(
        ("text", "is_offered"),
        [
            ("{}", True),
            ('{"disableAutoMode": "disable"}', False),
            ('{"permissions": {"disableAutoMode": "disable"}}', False),
        ],
    )
    def test_a_mode_that_the_settings_forbid_is_not_offered(self, claude, text, is_offered):
        (claude.project / ".claude").mkdir()
        (claude.project / ".claude/settings.local.json").write_text(text, "utf-8")
        claude.ask(**PLAN)
        assert ("auto" in [mode.label for mode in claude.prompt().modes]) == is_offered

    def test_questions_have_previews_and_a_skipped_one_is_told(self, claude):
        hook = claude.ask(**QUESTIONS)
        assert claude.prompt().questions[0].options[0].preview == "A|B"
        claude.reply("answered", values={"Menu?": "Top"}, text="For now")
        given = decision_of(hook)["updatedInput"]
        assert given["answers"]["Menu?"] == "Top"
        assert "skipped" in given["answers"]["Help?"]
        assert given["annotations"] == {"Help?": {"notes": "For now"}}

    @pytest.mark.parametrize("call", [bash("make"), PLAN, QUESTIONS])
    def test_an_abort_gives_its_reason_and_then_ends_the_turn(self, claude, call):
        hook = claude.ask(**call)
        claude.reply("aborted", text="Wrong branch")
        assert "Wrong branch" in decision_of(hook)["message"]
        assert "interrupt" not in decision_of(hook)
        assert claude.fire("PostToolBatch")["continue"] is False
        assert claude.run.overall == "aborted"

    def test_a_stop_refuses_all_that_wait(self, client):
        hooks = [client.ask(**bash("make")), client.ask(**bash("ls", "b"), **subagent("a"))]
        client.stop("Enough")
        for hook in hooks:
            assert "Enough" in decision_of(hook)["message"]
        assert client.run.overall == "aborted"

    def test_a_call_that_was_allowed_in_the_client_takes_only_its_own_prompt_away(self, claude):
        first = claude.ask(**bash("cat <<END\none", "a"))
        claude.ask(**bash("cat <<END\ntwo", "b"))
        claude.fire("PostToolUse", **bash("cat <<END\none", "a"))
        assert first.result(PATIENCE) is None
        assert claude.prompt().command.endswith("two")

    def test_a_prompt_leaves_when_the_dialog_closes(self, claude, window, monkeypatch):
        seen, look = [], ClaudeCode.window
        monkeypatch.setattr(ClaudeCode, "window", lambda *a: seen.append(look(*a)) or seen[-1])
        window("waiting")
        hook = claude.ask(**bash("sleep 600"))
        eventually(lambda: seen)
        window("busy")
        assert hook.result(PATIENCE) is None
        assert claude.run.overall == "running"

    def test_escape_withdraws_the_prompt_and_ends_the_turn(self, claude):
        hook = claude.ask(**bash("make"))
        claude.signals.append(15)
        assert hook.result(PATIENCE) is None
        assert claude.run.overall == "done"

    def test_a_prompt_leaves_with_its_client(self, claude):
        with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
            claude.agent.process_id = lambda: process.pid
            hook = claude.ask(**bash("make"))
            process.kill()
        assert hook.result(PATIENCE) is None
        assert claude.prompts() == []


def test_with_nobody_watching_the_client_asks_by_itself(client):
    assert client.ask(**bash("make")).result(PATIENCE) is None
    assert client.run.overall == "blocked"
    assert client.feed()[-1].endswith("own window: It wants to run make")
    client.fire("PostToolUse", **bash("make"))
    assert client.run.overall == "running"


def test_a_waiting_hook_gives_way_when_koperta_is_closed(client, project):
    with watching([project]):
        hook = client.ask(**bash("make"))
        assert not hook.done()
    assert hook.result(PATIENCE) is None
    assert client.prompts() == []


def test_a_script_never_joins_a_conversation(claude, project):
    claude.request()
    conversation = claude.run.location.path
    assert Run(project).path == project / ".koperta" / "run"
    with pytest.raises(KopertaError, match="own conversation"):
        Run(conversation)
