"""The hook, with events of the shapes that Claude Code documents, and `init`."""

import json

import pytest
from support.commands import finished, in_process, koperta, prompts_in, status
from support.conversations import spawn_hook

from koperta import log
from koperta.protocol.vocabulary import FIELDS
from koperta.store import conversations
from koperta.store.watchers import watching

QUESTIONS = [
    {
        "question": "Która baza?",
        "header": "Baza",
        "multiSelect": True,
        "options": [{"label": "A", "description": "a"}, {"label": "B", "description": "b"}],
    },
    {"question": "Why?", "header": "Why", "multiSelect": False, "options": [{"label": "C"}]},
]


def event(project, tool, tool_input, name="PermissionRequest", **more):
    fields = {"session_id": "s-1", "cwd": str(project), "hook_event_name": name}
    return json.dumps(fields | {"tool_name": tool, "tool_input": tool_input} | more)


@pytest.fixture
def hook(tmp_path, spawn):
    """Starts the hook. Returns its prompt, and a function that replies and gives its output."""

    def start(*arguments, **more):
        child = spawn_hook(spawn)
        child.stdin.write(event(tmp_path, *arguments, **more))
        child.stdin.close()
        (prompt,) = prompts_in(tmp_path)

        def decide(*flags):
            assert in_process("reply", tmp_path, prompt["msg_id"], *flags).returncode == 0
            code, output, _ = finished(child)
            assert code == 0
            return json.loads(output)["hookSpecificOutput"]

        return prompt, decide

    with watching([tmp_path]):
        yield start


def test_a_plan_is_allowed_with_its_input_unchanged(hook):
    plan = {"plan": "# Plan\nZażółć", "planFilePath": "/elsewhere/plan.md"}
    _, decide = hook("ExitPlanMode", plan)
    decision = {"behavior": "allow", "updatedInput": plan}
    assert decide("--approve") == {"hookEventName": "PermissionRequest", "decision": decision}


def test_a_rejected_plan_opens_with_an_instruction_to_revise(hook):
    decision = hook("ExitPlanMode", {"plan": "# Plan"})[1]("--reject", "-m", "Smaller.")["decision"]
    assert decision["behavior"] == "deny"
    assert decision["message"].startswith("Revise the plan")
    assert decision["message"].endswith("Smaller.")


def test_a_command_is_shown_exactly_and_an_abort_denies(hook, tmp_path):
    command = "rm -rf 'a b' &&\n  echo $HOME"
    subagent = {"agent_id": "a1", "agent_type": "Explore"}
    prompt, decide = hook("Bash", {"command": command}, session_id="../../x", **subagent)
    assert (prompt["text"].endswith(command), prompt["from"]) == (True, "claude.Explore")
    assert status(tmp_path)["path"].startswith(
        f"{conversations.folder_of(tmp_path.resolve()).as_posix()}/claude-"
    )
    assert decide("--abort")["decision"]["behavior"] == "deny"


def test_questions_keep_their_options(hook):
    prompt, decide = hook("AskUserQuestion", {"questions": QUESTIONS})
    assert [field["options"] for field in prompt["questions"]] == [["A", "B"], ["C"]]
    assert decide("--value", "1=A", "--value", "1=B", "--value", "2=my own")["decision"] == {
        "behavior": "allow",
        "updatedInput": {
            "questions": QUESTIONS,
            "answers": {"Która baza?": "A, B", "Why?": "my own"},
        },
    }


def test_aborted_questions_are_denied(hook):
    decide = hook("AskUserQuestion", {"questions": QUESTIONS})[1]
    assert decide("--abort")["decision"]["behavior"] == "deny"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("[1", "not JSON"),
        (event(".", "Bash", None), "lacks tool_name or tool_input"),
        (event("nowhere", "Bash", {"command": "PRIVATE"}), "is not there"),
    ],
)
def test_a_fault_decides_nothing_and_can_be_found_in_the_log(given, cause):
    done = koperta("hook", "claude-code", "--connected", "--timeout", 1, input=given)
    assert (done.returncode, done.stdout) == (0, "")
    assert cause in log.last_fault()
    assert "PRIVATE" not in log.path().read_text("utf-8")


def test_a_bare_hook_decides_nothing_and_says_to_run_init_again(tmp_path):
    done = koperta("hook", "claude-code", input=event(tmp_path, "Bash", {"command": "ls"}))
    assert (done.returncode, done.stdout) == (0, "")
    assert "koperta init claude-code --write" in done.stderr
    assert "koperta init claude-code --write" in log.last_fault()


@pytest.mark.parametrize("arguments", [[], ["other"], ["claude-code", "--wrong"]])
def test_a_usage_error_does_not_block_the_tool(arguments):
    assert koperta("hook", *arguments, input="").returncode == 1


def test_init_merges_once_and_keeps_the_rest(tmp_path):
    path = tmp_path / ".claude" / "settings.json"
    path.parent.mkdir()
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
    before = {
        "env": {"Ż": "1"},
        "permissions": {"allow": ["Read"]},
        "hooks": {"PreToolUse": [theirs]},
    }
    path.write_text(json.dumps(before), "utf-8-sig")
    for _ in range(2):
        assert koperta("init", "--write", cwd=tmp_path).returncode == 0
    after = json.loads(path.read_bytes())
    first, ours = after["hooks"]["PreToolUse"]
    (command,) = ours["hooks"]
    assert (after["env"], first, after["permissions"]["allow"][0]) == (
        before["env"],
        theirs,
        "Read",
    )
    assert int(command["command"].split()[-1]) < command["timeout"]
    assert "Bash(koperta wait:*)" in after["permissions"]["allow"]
    assert "reply" not in path.read_text("utf-8")


@pytest.mark.parametrize("content", ["{ // mine\n}", "[]", '{"hooks": []}'])
def test_init_leaves_settings_that_it_does_not_understand(tmp_path, content):
    path = tmp_path / ".claude" / "settings.json"
    path.parent.mkdir()
    path.write_text(content)
    assert (koperta("init", "--write", cwd=tmp_path).returncode, path.read_text()) == (2, content)


@pytest.mark.parametrize(("language", "word"), [("en", "exit code"), ("pl", "kodu wyjścia")])
def test_init_prints_instructions_and_writes_nothing(tmp_path, language, word):
    text = koperta("init", "harness", "--lang", language, cwd=tmp_path).stdout
    assert all(part in text for part in (word, "koperta wait", "user_answer", "koperta status"))
    assert list(tmp_path.iterdir()) == []


def test_the_schema_requires_the_eleven_fields():
    assert json.loads(koperta("schema").stdout)["required"] == list(FIELDS)
