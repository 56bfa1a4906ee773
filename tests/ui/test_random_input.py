"""No order of keys, clicks, pastes and sizes crashes a screen.

`KOPERTA_RANDOM_SEEDS=20 pytest tests/ui/test_random_input.py` tries more than the usual one.
"""

import os
import random

import pytest
from support.app import opened
from support.git import commit, needs_git
from support.rules import rule, tool_call
from support.runs import FolderRun, approval, dispatch, notice, question, report
from textual import events
from textual.geometry import Size

from koperta.approval import input_gate
from koperta.home import rules_path
from koperta.protocol.file_changes import FileChange
from koperta.protocol.payload import Option, plan_fields
from koperta.protocol.prompts import Approval
from koperta.ui.keys import KEYS

SEEDS = range(int(os.environ.get("KOPERTA_RANDOM_SEEDS", "1")))
STEPS = 15 if len(SEEDS) == 1 else 120
WIDTHS, HEIGHTS = (1, 2, 3, 4, 5, 6, 8, 12, 30, 59, 80, 120, 200), (1, 2, 3, 5, 9, 14, 24, 36, 60)
_ENDING = {"q", "ctrl+c", "ctrl+g"}  # They quit, or need a real terminal.
_MOVING = ["up", "down", "pageup", "pagedown", "home", "end", "tab", "shift+down", "enter"]
ALL_KEYS = sorted({key for bound in KEYS.values() for key in bound.keys.split(",")} - _ENDING)
ALL_KEYS += [*_MOVING, *_MOVING, "1", "2", "backspace", "ctrl+z", "ctrl+p"]
PASTES = ["İd:x", "ſtage:a", '-"', "from:[", "[bold]界界\n" * 9, "e\u0301\t\x1b"]
PLAN = "".join(f"# Step {n}\n\n| a | 界 |\n|---|---|\n| {'word ' * n} | b |\n\n" for n in range(9))


def plan():
    asked = Approval(text="See plan.md", modes=[Option("ask"), Option("auto", "No questions")])
    return approval(text=asked.text, payload=asked.envelope_fields(plan_fields(PLAN))["payload"])


def form():
    options = [{"label": "界 Red", "description": "warm", "preview": "A\nB"}, {"label": "Green"}]
    asked = [{"question": "Which?", "options": options}, {"question": "Why?"}]
    return question(payload={"questions": asked})


def call():
    change = FileChange(path="vat.py", content="界 = 1\n" * 60)
    return tool_call(command="sudo make\nls", edits="command", file_changes=[change])


def result():
    return approval(payload={"rodzaj": "wynik", "zmienione_pliki": ["vat.py"]})


PROMPTS = [plan, form, call, result, notice]
# Each screen, by the prompt that opens it or the key that leads to it from a run.
SCREENS = [*PROMPTS, "board", "replay", "run", *"mxRntcdewL?/", "enter"]


def project(folder, *messages):
    run = FolderRun(folder)
    run.document("plan.md", PLAN)
    run.add(dispatch("etap2", text="At work " * 20), report("etap2.step1", text="界"), *messages)
    return run


def resize(app, chance):
    size = app.app._driver._size = Size(chance.choice(WIDTHS), chance.choice(HEIGHTS))
    return events.Resize(size, size)


def random_input(app, chance):
    kind = chance.choices(["key", "click", "wheel", "paste", "size"], [10, 3, 1, 1, 6])[0]
    place = chance.randrange(app.app.size.width), chance.randrange(app.app.size.height)
    if kind == "key":
        return app.keys(*chance.choices(ALL_KEYS, k=chance.choice((1, 1, 3))))
    if kind == "click":
        return app.clicks(place, chance.choice((1, 2)))
    if kind == "wheel":
        wheel = chance.choice((events.MouseScrollDown, events.MouseScrollUp))
        return [wheel(None, *place, 0, 0, 0, False, False, False, *place)]
    if kind == "paste":
        return [events.Paste(chance.choice(PASTES))]
    return [resize(app, chance) for _ in range(chance.choice((1, 1, 3)))]


@needs_git
@pytest.mark.parametrize("screen", SCREENS, ids=lambda screen: getattr(screen, "__name__", screen))
@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_crashes(tmp_path, monkeypatch, seed, screen):
    # With the pauses that keep stray keys out, most of these keys would never arrive.
    monkeypatch.setattr(input_gate.InputGate, "is_holding", lambda *_: False)
    monkeypatch.setattr(input_gate.InputGate, "lose_letter", lambda *_: None)
    monkeypatch.setattr("koperta.ui.terminal.keyboard.REPEAT_GAP_S", 0)
    chance = random.Random(f"{seed} {getattr(screen, '__name__', screen)}")
    rules_path().write_text(rule(command="make check", decide="approve"), "utf-8")
    runs = [project(tmp_path / "shop")]
    runs[0].document("vat.py", "rate = 1\n" * 30)
    commit(runs[0].project)
    runs[0].document("vat.py", "rate = 1\n" * 20 + "rate = 2\n" * 20)
    if screen in PROMPTS:
        runs[0].add(screen())
    elif screen == "board":
        runs += [project(tmp_path / ask.__name__, ask()) for ask in PROMPTS]
    async with opened(*(run.path for run in runs), replay=screen == "replay") as app:
        await app.sees("Esc Later" if screen in PROMPTS else "shop")
        monkeypatch.setattr(app.app, "exit", lambda: None)  # A click may hit Quit.
        if screen not in (*PROMPTS, "board", "replay", "run"):
            await app.press(screen)
        for step in range(STEPS):
            is_early = step < STEPS // 5  # Keys soon lead away from the screen.
            inputs = [resize(app, chance)] if is_early else random_input(app, chance)
            await app.deliver(*inputs)
            await app.pilot.pause(0.01)
            assert app.text is not None and app.app.crash is None


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_board_of_conversations_can_be_resized(converse, tmp_path, seed):
    chance = random.Random(seed)
    talks = [
        converse(f"Fix 界 {'it ' * 20 * n}", "Done.\n界界 word\n" * n or None) for n in range(4)
    ]
    asking = [project(tmp_path / ask.__name__, ask()) for ask in (form, call)]
    async with opened(talks[0].project, *(run.path for run in asking)) as app:
        await app.sees("Needs you", "Working")
        for _ in range(STEPS):
            keys = app.keys(chance.choice(("up", "down", "down", "end")))
            await app.deliver(resize(app, chance), *keys)
            await app.pilot.pause(0.01)
            assert app.text is not None and app.app.crash is None


@pytest.mark.parametrize("key", ["tab", "ctrl+p"])
async def test_options_fields_and_the_palette_stand_every_narrow_width(tmp_path, key):
    async with opened(project(tmp_path / "shop", form()).path) as app:
        await app.sees("Esc Later")
        await app.press(key)
        for width in range(8, 0, -1):
            await app.pilot.resize_terminal(width, 30)
            assert app.text is not None and app.app.crash is None
