import pytest
from support.app import opened
from support.commands import ROOT
from support.runs import FolderRun, approval, dispatch, encoded, question, report, test_request

from koperta.ui.settings import load_settings

FINISHED = ROOT / "demo_logs" / "finished"
LARGE = (160, 50)


def chatter(count, start=0):
    return [report("etap1", msg_id=f"m{n}", text=f"line {n}.") for n in range(start, start + count)]


async def test_an_empty_screen_says_what_it_watches_until_a_run_starts(tmp_path):
    async with opened(tmp_path / "shop", size=LARGE) as app:
        await app.sees("Watching", "shop", "not there yet")
        FolderRun(tmp_path / "shop").add(dispatch("etap0"))
        await app.sees("etap0 running", "etap3 pending")


@pytest.mark.parametrize("size", [(80, 24), LARGE])
async def test_stages_show_iterations_gates_and_skips(size):
    async with opened(FINISHED, size=size) as app:
        await app.sees("2/2", "gate passed · build ok · tests 9/9", "etap3   skipped", "✔ done")


async def test_a_critical_error_is_a_banner_until_dismissed():
    async with opened(ROOT / "demo_logs" / "critical-error.jsonl") as app:
        await app.sees("Critical error in deploy.canary")
        await app.press("b")
        await app.no_longer_sees("Critical error")


async def test_the_banner_wraps_a_long_title_beside_its_key(run):
    stage = "move-the-invoices-to-the-new-ledger"
    run.add(dispatch(stage))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("x", "ctrl+s")
        await app.sees(f"✖ Stop of {stage} requested,", "b Dismiss", "delivered yet")
        assert "yet" in app.text.split("\n")[2]


async def test_a_broken_question_is_prominent_can_be_opened_and_is_read_again(run):
    run.add(dispatch("etap2"))
    broken = run.path / "002-etap2-user.approval.json"
    broken.write_text('{"my": "half')
    async with opened(run.path) as app:
        await app.sees("A question cannot be read", "line 1, column 8")
        await app.press("e", "enter")
        await app.sees('{"my": "half')
        broken.write_bytes(encoded(approval()))
        await app.sees("May I start?")


async def test_the_feed_follows_only_while_the_user_is_at_the_end(run):
    run.add(*chatter(40))
    async with opened(run.path) as app:
        await app.sees("line 39.")
        run.add(*chatter(1, 40))
        await app.sees("line 40.")
        await app.press("home")
        run.add(*chatter(2, 41))
        await app.sees("line 0.", "42 newer")
        await app.press("u")
        await app.sees("unseen from here", "m41 · event")
        await app.press("end")
        run.add(*chatter(1, 43))
        await app.sees("line 43.")


async def test_a_message_is_laid_out_with_its_raw_json_a_key_away(run):
    payload = {
        "cause": {"kind": "rename"},
        "tests": [{"id": "A", "why": "x"}, {"id": "B", "why": "y"}],
    }
    run.add(test_request(payload=payload | {"config": {"secret": 1}}))
    async with opened(run.path, size=LARGE) as app:
        await app.sees("└ kind  rename", "id  why", "B   y", "folded", "waits to be", "routed")
        assert "secret" not in app.text
        await app.press("s", "y")
        await app.sees('"msg_id": "t1"')
        assert '"secret": 1' in app.app.clipboard


async def test_a_stop_that_is_not_delivered_is_not_told_as_done(run):
    run.add(dispatch("etap1"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("x", *"Wrong", "ctrl+s")
        await app.sees("asked to stop: Wrong", "You asked to stop", "not delivered yet")
        assert "stopped" not in app.text.lower()


async def test_a_search_does_not_mark_an_answered_question_as_waiting():
    async with opened(FINISHED, size=LARGE) as app:
        await app.sees("✔ done")
        await app.press("/", *"from:etap2", "enter")
        await app.sees("found", "? etap2")
        assert "▲" not in app.text


async def test_the_filter_works_as_one_types_and_by_choosing_a_stage(run):
    run.add(*chatter(3), test_request(payload={"why": "zażółć"}))
    async with opened(run.path) as app:
        await app.sees("line 2.")
        await app.press("/", *"zazolc")
        await app.sees("1 found", "t1 · request")
        await app.press("escape")
        await app.click("etap1 running")
        await app.sees("stage:etap1 · 3 found")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["t"], ["Timeline", "step2", "for you", "Total over 47m", "▒", "░"]),
        (["d"], ["Decisions", "answered by user · etap2", "version  request", "delivered"]),
        (["e"], ["Problems", "No findings"]),
        (["o"], ["Runs", "finished › refactor-result1", "3/3", "ago"]),
        (["k", "c"], ["Thread of orc-013", "├─", "task.execute", "+2m34s"]),
        (["w"], ["No drafts"]),
        (["?"], ["Open the next prompt"]),
        (["enter"], ["e2-done", "quality_gate"]),
    ],
)
@pytest.mark.parametrize("size", [(80, 24), LARGE])
async def test_each_view(keys, expected, size):
    async with opened(FINISHED, size=size) as app:
        await app.sees("e2-done")
        await app.press(*keys)
        await app.sees(*expected)
        await app.press("escape")
        await app.sees("Stages")


async def test_problems_lists_the_linters_findings(run):
    run.add(report("etap1", to="etap2"))
    async with opened(run.path) as app:
        await app.sees("running", "silent for")
        await app.press("e")
        await app.sees("bypass", "past the orchestrator")


async def test_one_queue_serves_all_projects_but_not_their_older_runs(tmp_path):
    old, shop, bank = (
        FolderRun(tmp_path / "shop"),
        FolderRun(tmp_path / "shop", 2),
        FolderRun(tmp_path / "bank"),
    )
    old.add(approval(text="Stale?", at="07-00-00"))
    shop.add(approval(at="09-00-00"))
    bank.add(approval(at="08-00-00"))
    async with opened(shop.project, bank.project, size=LARGE) as app:
        await app.sees("2 need you", "Runs in 2 projects")
        await app.press("p")
        await app.sees("from etap2 · bank")
        await app.press("a", "ctrl+s")
        await app.sees("Approval · from etap2 · shop › refactor-result2")
        await app.press("r", "n", "ctrl+s")
        await app.sees("Older run", "Stale?")
        FolderRun(bank.project, 2).add(question())
        await app.sees("from etap2 · bank › refactor-result2")
    assert [r.decisions() for r in (old, shop, bank)] == [
        [],
        [("q1", "rejected")],
        [("q1", "approved")],
    ]


async def test_replay_steps_through_the_past_and_writes_nothing(run, home):
    run.add(
        dispatch("etap2", at="09-00-00"),
        approval(at="09-05-00"),
        dispatch("etap2", "stage.abort", at="09-06-00"),
    )
    async with opened(run.path, replay=True) as app:
        await app.sees("1/3", "etap2 running")
        await app.press("left", "right")
        await app.sees("paused 2/3 09:05:00", "needs you", "5m00s", "Space Play")
        await app.press("p", "a", "ctrl+s", "escape", "left")
        await app.sees("1/3", "Nothing needs you")
        await app.press(*"+" * 12, " ")
        await app.sees("3/3", "etap2 was stopped")
    assert (len(list(run.path.iterdir())), list(home.iterdir())) == (3, [])


async def test_text_from_a_message_is_never_markup_or_an_escape(tmp_path):
    odd = "[/tmp/x] list[int] \x1b[31m\u202e\ud800"
    (tmp_path / "[b].jsonl").write_bytes(
        encoded(question(odd, odd, odd, payload={"options": [odd], odd: [odd], "pliki": [odd]}))
        + b"\n"
    )
    async with opened(tmp_path / "[b].jsonl", size=LARGE) as app:
        await app.sees("from [/tmp/x] list[int] ␛[31m<U+202E><U+D800>")
        for keys in (
            [" "],
            "]",
            "]",
            "s",
            ["escape"],
            "x",
            *(["escape", view] for view in "wteoc"),
            ["escape"],
        ):
            await app.press(*keys)
            await app.sees("[/tmp/x] list[int]" if keys[-1] not in "eo" else "[b].jsonl")
            assert not {"\x1b", "\u202e", "\ud800"} & set(app.text)


@pytest.mark.parametrize("size", [(40, 12), (12, 5), (300, 90)])
async def test_any_size_of_terminal_can_answer(run, size):
    run.document("plan.md", "# Plan\n\n| a | b |\n|-|-|\n" + "word " * 3000)
    run.add(approval(text="plan.md " * 200, payload={"rows": [{"a": 1}, {"a": 2}]}))
    async with opened(run.path, size=size) as app:
        await app.until(lambda: len(app.app.screen_stack) == 2)
        await app.sees()
        await app.press("end", "pageup", "]", "escape", "t", "escape", "p")
        await app.sees()
        await app.press("a", "ctrl+s")
    assert run.decisions() == [("q1", "approved")]


async def test_keys_can_be_rebound_and_prompts_can_just_queue(run, home):
    (home / "settings.toml").write_text(
        '[prompts]\npopup = false\n[keys]\nprompt = "i"\nsend = "f2"\napprove = "y"'
    )
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("1 needs you", "i Prompt")
        await app.press("i")
        await app.sees("y Approve")
        await app.press("y", "ctrl+s")
        await app.sees("F2 Send approval")
        assert run.replies() == []
        await app.press("f2")
    assert run.decisions() == [("q1", "approved")]


async def test_a_users_theme_reloads_live_and_a_bad_one_falls_back(run, home):
    (home / "themes").mkdir()
    (home / "settings.toml").write_text('theme = "mine"')
    theme = home / "themes" / "mine.toml"
    theme.write_text('[colors]\nbackground = "#102030"')
    async with opened(run.path) as app:
        await app.until(lambda: app.app.screen.styles.background.hex == "#102030")
        theme.write_text('[colors]\nbackground = "#405060" ')
        await app.until(lambda: app.app.screen.styles.background.hex == "#405060")
        theme.write_text('[colors]\nbackground = "blueish"')
        await app.sees("mine.toml is ignored")
        assert app.app.theme == "dark"


async def test_the_palette_runs_commands_and_the_chosen_theme_is_remembered():
    async with opened(FINISHED) as app:
        await app.sees("Stages")
        await app.press("ctrl+p", "pagedown", *"high")
        await app.until(
            lambda: "Theme: high-contrast" in app.text and "Stop" not in app.text[:1500]
        )
        await app.press("enter")
        await app.until(lambda: load_settings().theme == "high-contrast")
        await app.press("ctrl+p", *"timeline")
        await app.sees("Who worked")
        await app.press("enter")
        await app.sees("Total over")
