"""All that leans on Textual's private parts. `test_textual.py` fails if they change.

Textual does not say when a picture has reached the terminal, cannot be told to leave the kitty
keyboard protocol off on every platform, and hangs when the terminal goes away.
"""

import asyncio
import io
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import textual.screen
from rich.console import RenderableType
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.app import App
from textual.driver import Driver
from textual.errors import NoWidget
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import WorkerFailed

# Under this protocol Textual loses AltGr letters, text from input methods, and shifted keys.
_KITTY_KEYBOARD_SWITCH = re.compile(r"\x1b\[[<>][0-9]*u")

# After a frame Textual lets one to two of these periods pass, so with its own 1/60 s a key may be
# drawn 33 ms late. The benchmark's "Longest wait of a key" has no room for that.
textual.screen.UPDATE_PERIOD = 1 / 120  # type: ignore[misc]

OnPainted = Callable[[float], None]  # It is told when, by `time.perf_counter`.


class _Marker(str):
    """An empty write, which tells when all that was queued before it has gone to the terminal."""

    on_reached: OnPainted


class _Output:
    """Stands between Textual's writer thread and the terminal."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        if isinstance(getattr(file, "buffer", None), io.RawIOBase):
            # With PYTHONUNBUFFERED, a write that a signal cuts short would lose its other half.
            self._file = open(file.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115

    def write(self, text: str) -> None:
        if isinstance(text, _Marker):
            self.flush()
            text.on_reached(time.perf_counter())
        elif not _KITTY_KEYBOARD_SWITCH.fullmatch(text):
            # An error would end the thread, and then the app would block on its full queue.
            with suppress(OSError):
                self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()

    def fileno(self) -> int:
        return self._file.fileno()


class Frame:
    """One update of the screen, on its way to the terminal."""

    def __init__(self, app: "TerminalApp", screen: Screen[Any], update: RenderableType) -> None:
        self.screen = screen
        self._app = app
        self._update = update

    def rows_of(self, widget: Widget) -> list[int]:
        """List the rows of a widget's content that this frame draws whole and uncovered."""
        placed = self.screen._compositor.visible_widgets.get(widget)
        if placed is None:
            return []
        region, clip = placed
        area = region.shrink(widget.styles.gutter)
        if not area.width or area.x < clip.x or area.right > clip.right:
            return []
        return [
            y - area.y
            for y in range(max(area.y, clip.y), min(area.bottom, clip.bottom))
            if self._draws(y, area.x, area.right) and self._is_on_top(widget, area.x, y)
        ]

    def draws_all_of(self, widget: Widget) -> bool:
        """Tell whether this frame draws as much of a widget as there is room for."""
        placed = self.screen._compositor.visible_widgets.get(widget)
        if placed is None:
            return False
        area = placed[0].intersection(placed[1])
        return all(self._draws(y, area.x, area.right) for y in area.line_range)

    def when_painted(self, callback: OnPainted) -> None:
        """Call back, on the app's loop, once the terminal has taken this frame."""
        if self._app.is_headless:
            callback(time.perf_counter())
            return
        loop = asyncio.get_running_loop()

        def from_writer_thread(painted_at: float) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(callback, painted_at)

        marker = _Marker()
        marker.on_reached = from_writer_thread
        self._app.write_to_terminal(marker)

    def _draws(self, y: int, left: int, right: int) -> bool:
        if isinstance(self._update, ChopsUpdate):
            spans = self._update.spans
            return any(row == y and start <= left and right <= end for row, start, end in spans)
        return isinstance(self._update, LayoutUpdate)

    def _is_on_top(self, widget: Widget, x: int, y: int) -> bool:
        try:
            return widget in self.screen.get_widget_at(x, y)[0].ancestors_with_self
        except NoWidget:
            return False


class TerminalApp(App[None]):
    """An App that reports its frames, outlives its terminal, and crashes without a word."""

    def __init__(self) -> None:
        super().__init__()
        # Nothing has a tooltip, and mounting one on each screen slows "Write to visible prompt".
        self._disable_tooltips = True

    def frame_sent(self, frame: Frame) -> None:
        """Called for each frame, while the widgets still hold what it shows."""

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    @property
    def crash(self) -> BaseException | None:
        error = self._exception
        return error.error if isinstance(error, WorkerFailed) else error

    def panic(self, *renderables: RenderableType) -> None:
        """End with no report. Textual's own prints local variables, and with them payloads."""
        super().panic()

    def _fatal_error(self) -> None:
        self.panic()

    def _build_driver(
        self, headless: bool, inline: bool, mouse: bool, size: tuple[int, int] | None
    ) -> Driver:
        driver = super()._build_driver(headless, inline, mouse, size)
        if not headless:
            driver._file = _Output(driver._file)  # type: ignore[attr-defined]
            if sys.platform == "win32":
                from koperta.ui.terminal import windows_input

                windows_input.install()
        return driver

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        super()._display(screen, renderable)
        if renderable is not None and not self._batch_count and self.is_running:
            self.frame_sent(Frame(self, screen, renderable))
