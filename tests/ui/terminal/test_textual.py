"""What koperta assumes of Textual beyond its documentation. These fail when Textual changes."""

import inspect
import io
import re
import time
from pathlib import Path

import pytest
import textual
from support.commands import until
from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers._writer_thread import WriterThread
from textual.widgets import Static

from koperta.ui.terminal import textual_internals
from koperta.ui.terminal.textual_internals import TerminalApp, _Marker, _Output


class Recording(TerminalApp):
    CSS = "Static { height: 3; } #cover { dock: bottom; height: 1; layer: over; }"

    def __init__(self):
        super().__init__()
        self.upper, self.lower, self.drawn = Static("upper"), Static("lower"), []

    def compose(self):
        yield from (self.upper, self.lower, Static("cover", id="cover"))

    def frame_sent(self, frame):
        self.drawn.append((frame.rows_of(self.upper), frame.rows_of(self.lower)))


@pytest.mark.parametrize("name", ["_display", "_build_driver", "_fatal_error"])
def test_each_private_method_that_is_overridden_is_still_there_with_its_parameters(name):
    ours, theirs = (inspect.signature(getattr(app, name)) for app in (TerminalApp, App))
    assert list(ours.parameters) == list(theirs.parameters)


async def test_a_frame_holds_only_the_rows_that_are_drawn_and_not_covered():
    async with Recording().run_test(size=(20, 5)) as pilot:
        app = pilot.app

        def redraws_only_the_lower():
            frames, app.drawn = app.drawn, []
            app.lower.refresh()  # The first frames after the start may still be whole ones.
            return frames == [([], [0])]

        await until(lambda: ([0, 1, 2], [0]) in app.drawn)
        await until(redraws_only_the_lower)


async def test_a_frame_that_a_batch_holds_back_is_not_reported():
    async with Recording().run_test() as pilot:
        await until(lambda: pilot.app.drawn)
        pilot.app.drawn.clear()
        with pilot.app.batch_update():
            pilot.app._display(pilot.app.screen, "anything")
        assert pilot.app.drawn == []


def test_a_key_is_stamped_as_it_is_read_on_the_clock_that_paints_use():
    before = time.perf_counter()
    keys = [event for event in XTermParser().feed("a\x1b[1;2A") if isinstance(event, events.Key)]
    assert [before <= key.time <= time.perf_counter() for key in keys] == [True, True]


def test_a_checkpoint_is_reached_after_what_was_written_before_it():
    terminal, seen = io.StringIO(), []
    marker = _Marker()
    marker.on_reached = lambda _: seen.append(terminal.getvalue())
    writer = WriterThread(_Output(terminal))
    writer.start()
    for text in ("frame", marker, "later"):
        writer.write(text)
    writer.stop()
    assert seen == ["frame"]


@pytest.mark.parametrize("driver", ["linux_driver", "windows_driver"])
def test_drivers_switch_the_kitty_protocol_in_writes_of_their_own_to_their_file(driver):
    source = (Path(textual.__file__).parent / "drivers" / f"{driver}.py").read_text("utf-8")
    switches = re.findall(r'"[^"\n]*\\x1b\[[<>][^"\n]*"', source)
    assert [bool(re.fullmatch(r'"\\x1b\[[<>][\w{}]*u"', s)) for s in switches] == [True, True]
    assert "WriterThread(self._file)" in source


def test_the_kitty_protocol_is_never_switched():
    terminal = io.StringIO()
    for text in ("\x1b[>25u", "text", "\x1b[<u"):
        _Output(terminal).write(text)
    assert terminal.getvalue() == "text"


def test_no_other_module_uses_textuals_private_modules():
    folder = Path(textual_internals.__file__).parents[1]
    private = re.compile(r"^\s*(from|import) textual(\.\w+)*\._", re.MULTILINE)
    users = {path.name for path in folder.rglob("*.py") if private.search(path.read_text("utf-8"))}
    assert users <= {"textual_internals.py", "windows_input.py"}


async def test_screens_are_painted_at_the_shorter_period():
    async with Recording().run_test() as pilot:
        assert pilot.app.screen._update_timer._interval == 1 / 120
