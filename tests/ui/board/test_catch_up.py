"""What the app tells a user who returns."""

import pytest
from support.app import opened
from support.runs import approval, dispatch, report, user_reply


async def visit(run):
    async with opened(run.project) as app:
        await app.sees("etap1 running")
        await app.press("down")


@pytest.fixture
def meanwhile():
    by_rule = user_reply("q1", "approved", by="rule:plans")
    return [
        report("etap1", "stage.done", "done", text="Tests are in place."),
        approval("q1", "May I plan?"),
        by_rule,
        report("etap3", "error.critical", "failed", text="No compiler."),
        approval("q2", "May I start?"),
    ]


async def test_it_says_what_finished_failed_was_decided_and_waits(run, meanwhile):
    run.add(dispatch("etap1"))
    await visit(run)
    run.add(*meanwhile)
    async with opened(run.project, size=(120, 30)) as app:
        await app.sees("May I start?", "Approve")
        await app.press("escape")
        await app.sees("etap1 finished · etap3 failed · 1 decided by a rule · 1 waiting")
        await app.press("n")
        await app.sees("Waits for you", "No compiler.", "Approved by the rule plans: May I plan?")


async def test_what_is_unseen_survives_restarts_until_it_is_seen(run, meanwhile):
    run.add(dispatch("etap1"))
    await visit(run)
    run.add(meanwhile[0])
    for keys in ([], ["b"]):
        async with opened(run.project) as app:
            await app.sees("Since you left: etap1 finished", "unseen from here")
            await app.press(*keys)
    async with opened(run.project) as app:
        await app.sees("Tests are in place.")
        assert "Since you left" not in app.text


async def test_a_conversation_that_finished_while_the_app_was_closed_is_news(converse):
    converse("Tidy the cart", "Tidied.").fire("SessionEnd")
    working = converse("Fix the VAT")
    async with opened(working.project) as app:
        await app.sees("Working", "Tidied.")
        await app.press("down")
    working.end_turn("Fixed.")
    working.fire("SessionEnd")
    async with opened(working.project) as app:
        await app.sees("left: 1 finished", "Finished since you left", " Finished  ")
        await app.no_longer_sees("Working")
        news, _, earlier = app.text.partition("Finished since you left")[2].partition("Finished")
        assert "Fix the VAT" in news
        assert "Tidy the cart" in earlier


@pytest.fixture
def kill_clients(monkeypatch):
    return lambda: monkeypatch.setattr("koperta.system.processes.is_alive", lambda _: False)


async def test_a_client_that_dies_in_a_turn_rings_and_is_news(converse, kill_clients):
    converse("Tidy the cart", "Tidied.")
    agent, written = converse("Fix the VAT, " + "and more " * 10, "Fixed."), []
    agent.request("Once more")
    async with opened(agent.project) as app:
        app.app.write_to_terminal = written.append
        await app.sees("Working", "Tidied.")
        kill_clients()
        await app.sees("Just finished", "its process is gone")
        assert "you left" not in app.text
        (rung,) = (sequence for sequence in written if sequence.startswith("\a"))
        assert "Its process is gone" in rung
        await app.press("n")
        await app.sees("Failed", "Its process is gone, in the middle of a turn.")


async def test_a_death_while_the_app_was_closed_is_news_until_seen(converse, kill_clients):
    converse("Tidy the cart", "Tidied.")
    agent = converse("Fix the VAT")
    async with opened(agent.project) as app:
        await app.sees("Working", "Tidied.")
        await app.press("down")
    kill_clients()
    for keys in ([], ["b"]):
        async with opened(agent.project) as app:
            await app.sees("left: 1 failed")
            await app.press(*keys)
    async with opened(agent.project) as app:
        await app.sees("its process is gone", "Tidied.")
        assert "you left" not in app.text
