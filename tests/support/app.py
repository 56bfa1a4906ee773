"""Drives the real app with no terminal, by keys and clicks, and reads its screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.css.stylesheet import Stylesheet
from textual.keys import _character_to_key
from textual.strip import Strip

from koperta.inbox.visit import EVERYWHERE, Visit
from koperta.supervisor.replay import Player
from koperta.supervisor.sources import AllProjectsSource, PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.ui.app import KopertaApp
from koperta.ui.dialogs.run_action import RunActionScreen
from koperta.ui.prompt.screen import PromptScreen
from support.commands import PATIENCE, pauses

_parse_rules, _parsed = Stylesheet._parse_rules, {}


def _parse_once(stylesheet, *arguments, **options):
    key = (frozenset(stylesheet._variables.items()), arguments, frozenset(options.items()))
    if key not in _parsed:
        _parsed[key] = _parse_rules(stylesheet, *arguments, **options)
    return _parsed[key]


# Textual keeps parsed CSS for one app only, and parsing it is a good part of each start.
Stylesheet._parse_rules = _parse_once


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        compositor = self.app.screen._compositor
        # The app draws no frame between a widget's removal and the next layout, but a test may.
        for removed in (widget for widget in compositor.visible_widgets if widget.parent is None):
            removed.render_lines = lambda crop: [Strip.blank(crop.width)] * crop.height
        return "\n".join(strip.text for strip in compositor.render_strips())

    @property
    def takes_keys(self):
        now, screen = time.perf_counter(), self.app.screen
        is_prompt = isinstance(screen, PromptScreen)
        is_seen = not is_prompt or screen._prompt.seen.was_on_screen(now)
        if isinstance(screen, RunActionScreen) and screen._count:
            is_seen = screen._drawn_at < now
        return is_seen and not (self.app.are_frames_held or self.app.gate.is_holding(now))

    async def until(self, condition):
        for pause in pauses():
            if result := condition():
                return result
            if self.app.crash:
                break
            await asyncio.sleep(pause)
        raise AssertionError(f"never held on:\n{self.text}")

    async def sees(self, *texts):
        """Until all of these are on screen, and the app takes keys."""
        await self.until(lambda: self.takes_keys and all(map(self.text.__contains__, texts)))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.text)

    def keys(self, *keys):
        """Press keys now, to be delivered later."""
        named = {"enter": "\r", "tab": "\t"}
        return [
            events.Key(_character_to_key(key), key)
            if len(key) == 1
            else events.Key(key, named.get(key))
            for key in keys
        ]

    def clicks(self, place, times=1):
        kinds = (events.MouseDown, events.MouseUp) * times
        return [kind(None, *place, 0, 0, 1, False, False, False, *place) for kind in kinds]

    async def deliver(self, *inputs):
        """All at once, as a burst over ssh would come."""
        for event in inputs:
            self.app.post_message(event)
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await taken.wait()
        await asyncio.wait_for(self.app.keyboard.settled(), PATIENCE)

    async def press(self, *keys):
        await self.deliver(*self.keys(*keys))

    async def paste(self, text):
        await self.deliver(events.Paste(text))

    async def place(self, text):
        await self.sees(text)
        rows = self.text.split("\n")
        return next((row.index(text), y) for y, row in enumerate(rows) if text in row)

    async def click(self, text, times=1):
        """Through the app's own judging of clicks, which Textual's pilot goes around."""
        await self.pilot.pause()
        await self.deliver(*self.clicks(await self.place(text), times))


@asynccontextmanager
async def opened(*paths, size=(80, 24), read_only=False, replay=False, theme=None):
    """With no path it is `koperta --all`."""
    visit = None if replay else Visit([str(path) for path in paths] or [EVERYWHERE])
    source = (PathSource if paths else AllProjectsSource)(paths, visit and visit.dormant_before)
    supervisor, player = Supervisor([source], is_live=not replay), None
    if replay:
        supervisor.discover()
        player = Player(supervisor, speed=0.25)
    app = KopertaApp(supervisor, read_only=read_only, player=player, visit=visit, theme=theme)
    async with app.run_test(size=size) as pilot:
        yield Driver(app, pilot)
