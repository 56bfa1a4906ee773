"""The user's rules hold for a coding agent's calls even when no koperta is running."""

import pytest
from support.commands import PATIENCE, koperta
from support.conversations import bash
from support.rules import rule

from koperta.home import rules_path
from koperta.rules.rules_file import remove_rules_of
from koperta.store.watchers import watching

ALLOWS_MAKE = '[[rule]]\nname = "make"\ncommand = "make"\ndecide = "approve"\n'


def outcome(client, command):
    client.fire("PreToolUse", **bash(command))
    output = client.handle(client.event("PermissionRequest", **bash(command)))
    return output and output["hookSpecificOutput"]["decision"]["behavior"]


def test_a_call_is_not_asked_again_after_an_always(client, project):
    with watching([project]):
        hook = client.ask(**bash("make"))
        (prompt,) = client.prompts()
        assert koperta("reply", project, prompt.request.id, "--approve", "--always").returncode == 0
        hook.result(PATIENCE)
    assert outcome(client, "make") == "allow"
    authors = [message.verdict.by for message in client.run.state.messages if message.verdict]
    assert authors[-1] == "rule:always-make"


def test_a_prefix_for_one_conversation_holds_in_no_other(client, project):
    with watching([project]):
        hook = client.ask(**bash("pytest -q"))
        (prompt,) = client.prompts()
        always = ("--approve", "--always", "--allow", "prefix", "--for", "conversation")
        assert koperta("reply", project, prompt.request.id, *always).returncode == 0
        hook.result(PATIENCE)
    assert outcome(client, "pytest -k vat | tail -3") == "allow"
    assert (
        client.handle(client.event("PermissionRequest", **bash("pytest"), session_id="2")) is None
    )
    remove_rules_of(rules_path(), f"{client.agent.stage}-{client.session}")
    assert rules_path().read_text() == ""


def test_an_edit_that_an_earlier_rule_allows_is_not_refused(claude, project):
    rules = rule("yes", edits=True, decide="approve") + rule("no", tool="Write", decide="reject")
    rules_path().write_text(rules, "utf-8")

    def write(name):
        return {
            "tool_name": "Write",
            "tool_input": {"file_path": str(project / name), "content": ""},
        }

    assert claude.fire("PreToolUse", **write("a.py")) is None
    assert "allow" in str(claude.fire("PermissionRequest", **write("a.py")))
    assert "deny" in str(claude.fire("PreToolUse", **write(".env")))


def test_a_prefix_refuses_before_the_client_would_ask(client):
    rules_path().write_text(rule(prefix="git push", decide="reject"), "utf-8")
    assert "deny" in str(client.fire("PreToolUse", **bash("ls && env git 'pu'sh")))
    assert client.fire("PreToolUse", **bash("git stash push")) is None


def test_a_rule_refuses_before_the_client_would_ask(client):
    rules_path().write_text(ALLOWS_MAKE.replace("approve", "reject"), "utf-8")
    output = client.fire("PreToolUse", **bash("make"))
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert client.feed() == ["Refused by the rule make: Running make"]
    assert client.fire("PreToolUse", **bash("ls")) is None


@pytest.mark.parametrize(
    ("rules", "command"),
    [
        (ALLOWS_MAKE, "make; rm -rf ."),
        (ALLOWS_MAKE + "after = 5\n", "make"),
        (ALLOWS_MAKE + "decid = 1\n", "make"),
    ],
    ids=["another command", "a countdown", "a faulty file"],
)
def test_otherwise_the_hook_gives_way_and_writes_no_prompt(client, rules, command):
    rules_path().write_text(rules, "utf-8")
    assert outcome(client, command) is None
    assert not any(message.asks for message in client.run.state.messages)


def test_a_stop_outranks_a_rule(client):
    rules_path().write_text(ALLOWS_MAKE, "utf-8")
    client.request()
    client.stop("Enough")
    assert outcome(client, "make") == "deny"
