"""Lists give a message one line, which must neither run its parts together nor mislead."""

import pytest
from support.app import opened
from support.commands import koperta

import koperta as api


@pytest.mark.parametrize("command", ["status", "log"])
@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ({"command": "make\nrm x"}, ": $ make ↵ rm x · why: Run tests\n"),
        ({"suite": "all"}, ": agent wants to use sh. · why: Run tests\n"),
    ],
)
def test_a_tool_call_stands_apart_from_its_purpose(run, command, arguments, line):
    prompt = api.Run(run.path).stage("agent").ask_tool_call("sh", arguments, purpose="Run tests")
    assert line in koperta(command, run.path).stdout
    prompt.withdraw()


async def test_a_draft_is_listed_by_its_command(run):
    stage = api.Run(run.path).stage("agent")
    prompt = stage.ask_tool_call("sh", {"command": "make"}, purpose="Run tests")
    async with opened(run.path) as app:
        await app.sees("$ make", "Approve")
        await app.press("r", "n", "o", "escape", "w")
        await app.sees("$ make · why: Run tests")
    prompt.withdraw()


async def test_the_feed_says_a_decision_once(run):
    notice = api.Run(run.path).stage("agent").notify("Archived.")
    koperta("reply", run.path, notice.msg_id, "--ack", "-m", "Thanks")
    async with opened(run.path) as app:
        await app.sees("acknowledged: Thanks")
    assert notice.wait()
