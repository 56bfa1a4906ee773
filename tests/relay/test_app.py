"""Far runs in the app."""

from contextlib import asynccontextmanager

import pytest
from support.app import Driver
from support.relays import REVIEWER
from support.runs import FolderRun, approval, dispatch

from koperta.relay.source import ServerSource
from koperta.relay.url import parse_url
from koperta.signing.openssh import SigningKey
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.ui.app import KopertaApp


@pytest.fixture
def app_on(server, tmp_path):
    @asynccontextmanager
    async def open_app(key, patience=30):
        far = ServerSource(parse_url(server.url), patience)
        supervisor = Supervisor([PathSource([tmp_path / "local"]), far])
        supervisor.find_key = lambda: SigningKey(key)
        app = KopertaApp(supervisor)
        async with app.run_test(size=(100, 30)) as pilot:
            yield Driver(app, pilot)

    return open_app


async def test_a_far_plan_is_read_commented_on_and_approved(start_relay, app_on, run, keys):
    run.document("plan.md", "Round up.\n")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    async with app_on(keys.reviewer) as user:
        await user.sees("build1:shop", "Round up.")
        await user.press("c", *"To even.", "escape", "a", "ctrl+s")
        await user.sees("Sent: approved")
    result = run.replies()[0]["payload"]["result"]
    assert result["by"] == REVIEWER
    assert result["comments"][0]["text"] == "To even."


@pytest.mark.parametrize("trouble", ["not an allowed signer", "did not answer"])
async def test_a_reply_that_is_not_written_keeps_its_text(start_relay, app_on, run, keys, trouble):
    run.add(approval())
    relay = start_relay(run.project)
    is_away = trouble == "did not answer"
    async with app_on(keys.stranger, patience=0.2 if is_away else 30) as user:
        await user.sees("May I start?", "Approve")
        if is_away:
            relay.stop()
        await user.press("r", *"Not yet.", "ctrl+s")
        await user.sees(trouble, "Not yet.")
    assert run.replies() == []


async def test_a_message_is_sent_or_says_that_it_must_wait(start_relay, app_on, run, keys):
    run.add(dispatch("etap1"))
    relay = start_relay(run.project)
    async with app_on(keys.reviewer) as user:
        await user.sees("build1:shop", "etap1", "m Message")
        assert "R Review" not in user.text
        await user.press("m", *"Go on.", "ctrl+s")
        await user.sees("Sent.")
        relay.stop()
        await user.sees("out of reach")
        await user.press("m", *"Wait.")
        await user.sees("only once the relay on build1 is back", "Wait.")
    assert [reply["payload"]["user_answer"] for reply in run.replies()] == ["Go on."]


async def test_the_board_names_machines_and_one_out_of_reach(
    start_relay, app_on, run, keys, tmp_path
):
    run.add(dispatch("etap1"))
    FolderRun(tmp_path / "local").add(dispatch("etap2"))
    relay = start_relay(run.project)
    async with app_on(keys.reviewer) as user:
        await user.sees("build1:shop", "local")
        relay.stop()
        await user.sees("The relay on build1 is out of reach since")
        start_relay(run.project)
        await user.no_longer_sees("out of reach")


async def test_a_review_of_a_far_run_says_why_it_has_no_changes(start_relay, app_on, run, keys):
    run.add(dispatch("etap2", text="At work"))
    start_relay(run.project)
    async with app_on(keys.reviewer) as user:
        await user.sees("At work")
        await user.press("R")
        await user.sees("serves only what a prompt shows")
