"""Keys that are pressed as soon as the board appears, however the reading and the start race."""

import asyncio
import threading

import pytest
from support.app import Driver, opened
from support.commands import PATIENCE
from support.runs import FolderRun, approval, dispatch

from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.ui.app import KopertaApp


@pytest.fixture
def two_runs(tmp_path):
    runs = [FolderRun(tmp_path / name) for name in ("shop", "docs")]
    for run in runs:
        run.add(dispatch("etap2"))
    return runs


@pytest.fixture
def let_reading_end(monkeypatch):
    """Until it is set, every run has its messages read and its presence unchecked."""
    released, check = threading.Event(), LocalRun.check_presence

    def check_later(run):
        released.wait(PATIENCE)
        check(run)

    monkeypatch.setattr(LocalRun, "check_presence", check_later)
    yield released
    released.set()


async def test_runs_that_are_read_before_the_first_frame_give_a_board_that_takes_keys(two_runs):
    two_runs[0].add(approval())
    app = KopertaApp(Supervisor([PathSource([run.project for run in two_runs])]))
    app.supervisor.refresh()
    app.inbox.update()
    async with app.run_test() as pilot:
        driver = Driver(app, pilot)
        [key] = driver.keys("p")
        await driver.until(lambda: "Needs you" in driver.text)
        await driver.deliver(key)
        await driver.sees("May I start?", "Esc Later")


@pytest.mark.parametrize(
    ("key", "opens"),
    [
        ("x", "Stop a stage"),
        ("m", "Message"),
        ("R", "Changes"),
        ("e", "Problems"),
        ("c", "Thread of"),
    ],
)
async def test_a_key_waits_for_a_run_that_is_nearly_read(run, let_reading_end, key, opens):
    run.add(dispatch("etap2"))
    async with opened(run.project) as app:
        await app.until(lambda: app.app.selection.run)
        asyncio.get_running_loop().call_later(0.1, let_reading_end.set)
        await app.press(key)
        await app.until(lambda: len(app.app.screen_stack) == 2)
        await app.sees(opens)


@pytest.mark.parametrize("key", ["x", "m", "R", "p", "e", "d", "t", "c"])
async def test_a_key_says_that_the_run_is_still_being_read(run, let_reading_end, monkeypatch, key):
    monkeypatch.setattr("koperta.ui.main.run_keys._NEARLY_READ_S", 0.05)
    run.add(dispatch("etap2"), approval())
    async with opened(run.project) as app:
        await app.until(lambda: app.app.selection.run)
        await app.press(key)
        await app.sees("still being read")
        let_reading_end.set()
        await app.sees("May I start?", "Esc Later")


async def test_the_news_says_that_it_is_not_all_while_a_run_is_read(
    run, let_reading_end, monkeypatch
):
    monkeypatch.setattr("koperta.ui.main.run_keys._NEARLY_READ_S", 0.05)
    run.add(dispatch("etap2"))
    async with opened(run.project) as app:
        await app.until(lambda: app.app.inbox.is_reading)
        await app.press("n")
        await app.sees("News", "still being read")
        assert "Nothing has finished" not in app.text
        let_reading_end.set()
