"""A harness run and its host on the screen."""

from support.app import opened
from support.conversations import bash
from support.runs import approval, dispatch, report

from koperta.store import hosting


async def test_the_app_goes_to_the_stages_when_a_conversation_begins_a_run(run, converse):
    host = converse("Refactor the invoices")
    run.add(dispatch("etap2"))
    async with opened(run.project) as app:
        await app.sees("Runs in shop")
        hosting.record(run.path, host.path)
        host.fire("PreToolUse", **bash("dotnet build"))
        await app.sees("Stages", "etap3", "Running dotnet build", "You asked: Refactor")
        await app.press("]")
        await app.no_longer_sees("etap3")


async def test_a_result_does_not_open_on_the_rejection_of_a_plan(run):
    run.document("Fakt.cs", "class Invoice {}\n")
    run.add(approval("plan", "**Rename** it?", payload={"rodzaj": "plan"}))
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("r", *"Too bold", "ctrl+s")
        await app.sees("asks      Rename it?", "╰ ✖ you            rejected  Too bold")
        run.add(approval("result", payload={"zmienione_pliki": ["Fakt.cs"]}))
        await app.sees("class Invoice")
        assert "Too bold" not in app.text


async def test_a_critical_error_that_asks_is_a_prompt_and_no_banner(run):
    run.add(report("etap2", "error.critical", "failed", text="No SDK.", ack=True))
    async with opened(run.path) as app:
        await app.sees("▲ Critical error", "What should it do?")
        await app.press(*"Retry", "ctrl+s")
        await app.sees("Sent: answered")
        assert "Dismiss" not in app.text


async def test_a_critical_error_that_does_not_ask_says_how_to_answer_it(run):
    run.add(report("etap2", "error.critical", "failed", text="No SDK."))
    async with opened(run.path) as app:
        await app.sees("Critical error in etap2", "m Answer")
        await app.press("m", *"Retry", "ctrl+s")
        await app.sees("wrote     Retry")
        await app.no_longer_sees("m Answer")


async def test_a_job_whose_host_has_ended_its_turn_waits_for_the_user(run, converse):
    host = converse("Refactor the invoices")
    run.add(dispatch("etap2"))
    hosting.record(run.path, host.path)
    async with opened(run.project) as app:
        await app.sees("Stages", "Nothing needs you")
        host.end_turn("Which database?")
        await app.sees("▲ your turn  m Reply")
        assert "Nothing needs you" not in app.text
        host.request("Postgres")
        await app.sees("Nothing needs you")
