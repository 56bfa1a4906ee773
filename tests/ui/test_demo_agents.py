"""The demo's second scene, taken to its end through the real hooks, rules and review."""

import re
from contextlib import asynccontextmanager

from support.app import Driver
from support.git import needs_git

from koperta.demo.simulation import agents_scene
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.ui.app import KopertaApp


@asynccontextmanager
async def playing(folder):
    with agents_scene(folder, speed=10) as scene:
        app = KopertaApp(Supervisor([PathSource(scene.projects)]), guide=scene.guide)
        app.settings.popup = False  # so that each step is taken in the test's order
        async with app.run_test(size=(80, 24)) as pilot:
            yield Driver(app, pilot)


async def select(app, project, sign):
    """Move to a project's row, once that has this sign."""
    await app.until(lambda: app.takes_keys and re.search(rf"{sign} {project} ", app.text))
    # A row may move above the cursor on its way down, so it then starts from the top again.
    for key in ["home", *["down"] * 6] * 10:
        await app.press(key)
        await app.pilot.pause()
        if re.search(rf"▌. {project} ", app.text):
            return
    raise AssertionError(f"{project} was not reached on:\n{app.text}")


async def open_prompt(app, project, *texts):
    await select(app, project, "▲")
    await app.press("enter")
    await app.sees("Esc Later", *texts)


async def send_message(app, project, text):
    await select(app, project, "[▶✔■]")
    await app.press("m")
    await app.sees("Your message")
    await app.press(*text, "ctrl+s")


@needs_git
async def test_the_tour_to_its_end(tmp_path, checkpoints):
    projects = tmp_path / "agents1"
    async with playing(tmp_path) as app:
        await open_prompt(app, "shop", "! force push", "1/6", "Round VAT half up")
        await app.sees("1 commit that origin did not have")
        await app.press("r", "ctrl+s")
        await app.sees("shop got your no")

        await open_prompt(app, "accounts", "attempts.record(user)")
        await app.press("a", "ctrl+s")
        await app.sees("accounts made the edit")

        await open_prompt(app, "gateway", "not declared by the agent: prod.toml")
        await app.press("r", *"TLS", "ctrl+s")
        await app.sees("Accept it now?")
        await open_prompt(app, "gateway", "since your last review")
        await app.press("a", "ctrl+s")

        await open_prompt(app, "billing", "pytest tests/test_refund.py")
        await app.press("A", "ctrl+s")
        await app.sees("Next came pytest -q, and your prefix rule allowed it", "5/6")

        await select(app, "docs", "▲")
        await app.press("enter")
        await app.sees("Conversation with", "Cover Windows", "$ mkdocs build")
        await app.press("m")
        await app.sees("Your message")
        await app.press(*"Windows", "ctrl+s")
        await app.sees("I added a section on Windows", "6/6", "m Reply")
        assert "## Windows" in (projects / "docs/install.md").read_text()

        await app.press("R")
        await app.sees("U shows what an undo puts back", "U Undo")
        await app.press("U")
        await app.sees("Undo 1 file")
        await app.pilot.pause()
        await app.press("ctrl+s")
        await app.sees(" End ", "Y would take the undo back", "Y Redo")
        await app.press("escape")
        await app.sees("It will be delivered when the agent next works")
    assert "attempts.record" in (projects / "accounts/accounts/login.py").read_text()
    assert "verify_tls = true" in (projects / "gateway/prod.toml").read_text()
    assert "## Windows" not in (projects / "docs/install.md").read_text()


async def test_a_stop_a_wake_up_and_what_is_missing_with_no_git(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    async with playing(tmp_path) as app:
        await open_prompt(app, "accounts", "2/5")  # A step keeps its number out of turn.
        await app.press("escape")
        await open_prompt(app, "shop", "! force push", "1/5")
        await app.press("x", "ctrl+s")
        await app.sees("You stopped shop")

        await send_message(app, "shop", "Tag it {too}")
        await app.sees("shop got your message")

        await open_prompt(app, "gateway", "is not installed", "import httpx", "3/5")
    assert (tmp_path / "agents1/shop/TODO.md").read_text() == "- Tag it {too}\n"
