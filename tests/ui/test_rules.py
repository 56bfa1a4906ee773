"""Rules in the app: they decide in silence, show their faults, and can be listed and removed."""

from support.app import opened
from support.rules import rule, tool_call
from support.runs import approval, notice

from koperta.ui.app import KopertaApp

ACK = rule("notices", when="action:*", decide="ack")


async def test_a_prompt_that_a_rule_decides_neither_opens_nor_rings(run, home, monkeypatch):
    (home / "rules.toml").write_text(ACK)
    written, screens = [], []
    monkeypatch.setattr(
        KopertaApp, "write_to_terminal", lambda _, sequence: written.append(sequence)
    )
    async with opened(run.path) as app:
        await app.sees("No messages yet")
        monkeypatch.setattr(app.app, "push_screen", screens.append)
        run.add(notice())
        await app.sees("acknowledged", "from the rule notices")
    assert screens == []
    assert not any(sequence.startswith("\a") for sequence in written)


async def test_a_read_only_app_lists_rules_and_applies_none(run, home):
    (home / "rules.toml").write_text(ACK)
    run.add(notice())
    async with opened(run.path, read_only=True) as app:
        await app.sees("Tests pass.")
        await app.press("L")
        await app.sees("notices", "no decision yet")
        await app.press("delete", "ctrl+s")
        await app.sees("read-only")
    assert run.replies() == []
    assert (home / "rules.toml").read_text() == ACK


async def test_a_faulty_file_is_a_banner_until_it_is_mended(run, home):
    (home / "rules.toml").write_text(rule(when="a", decide="yes"))
    async with opened(run.path) as app:
        await app.sees("✖ rules.toml: rule 1 (mine): `decide` must be")
        (home / "rules.toml").write_text(ACK)
        await app.no_longer_sees("`decide` must be")


async def test_the_view_shows_what_a_rule_decided_and_removes_it(run, home):
    kept = rule("tests", command="make test", decide="approve")
    (home / "rules.toml").write_text(rule("plans", when="start", decide="approve") + kept)
    run.add(approval(), tool_call())
    async with opened(run.path) as app:
        await app.until(lambda: len(run.replies()) == 2)
        await app.press("L")
        await app.sees("plans", "1 decision", "May I start?", "make test")
        await app.press("delete", "delete", "escape", "ctrl+s")
        assert "plans" in (home / "rules.toml").read_text()
        await app.press("delete", "ctrl+s")
        await app.sees("Removed the rule plans.")
    assert (home / "rules.toml").read_text() == kept


async def test_an_always_settles_those_that_it_fits_and_the_next_opens(run, home):
    commands = ("pytest -k one", "pytest -k two", "make docs")
    run.add(*(tool_call(f"c{number}", command) for number, command in enumerate(commands)))
    async with opened(run.path) as app:
        await app.sees("A Always: pytest …")
        await app.press("A")
        await app.sees('(●) Commands that start with "pytest"', "( ) This exact call")
        await app.press("down")
        await app.sees("(●) This exact call")
        await app.press("1", "ctrl+s")
        await app.sees("A Always: make docs …")
        await app.until(lambda: len(run.replies()) == 2)
        await app.press("escape")
        await app.press("L")
        await app.sees("prefix   pytest …", "worktrees", "any inside the project")


async def test_a_rule_that_the_hint_had_no_room_for_is_shown_before_it_is_sent(run, home):
    run.add(tool_call(command="git add . && git commit && npm run build && git push"))
    async with opened(run.path) as app:
        await app.sees("A Always")
        await app.press("A", "ctrl+s")
        await app.sees('"npm run', "before you could see")
        assert run.replies() == [] and not (home / "rules.toml").exists()
        await app.press("ctrl+s")
        await app.until(run.replies)
