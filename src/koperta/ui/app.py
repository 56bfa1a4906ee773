"""The app: wires the runs, the keyboard, the screens and the settings together."""

import asyncio
import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from koperta import right_of_way
from koperta.inbox.driver import InboxDriver
from koperta.inbox.visit import Visit
from koperta.supervisor.follower import TICK_S
from koperta.supervisor.replay import Player
from koperta.supervisor.supervisor import Supervisor
from koperta.threads import off_loop
from koperta.ui import keys, themes
from koperta.ui.guide import SWITCH_KEY, Guide
from koperta.ui.main.prompter import Prompter
from koperta.ui.main.screen import MainScreen
from koperta.ui.main.selection import Selection
from koperta.ui.settings import Configuration, read_configuration, remember_theme
from koperta.ui.terminal.attention import RESTORE_TITLE, Attention
from koperta.ui.terminal.input_app import InputApp
from koperta.ui.terminal.screen import BaseScreen

_PLAYER_STEP_S = 0.1
_FIRST_LOOK_S = 0.1  # The first frame may wait this long for the runs.
_TYPING_PAUSE_S = 0.5
_DIALOG_STYLES = Path(__file__).parent / "prompt" / "prompt.tcss"
_LATER_MODULES = (
    "koperta.ui.prompt.screen",
    "koperta.review.collect.gather",
    "koperta.journal.replying",
    "koperta.ui.dialogs.views",
    "koperta.ui.dialogs.steer",
    "koperta.ui.dialogs.changes",
)


class KopertaApp(InputApp):
    TITLE = "koperta"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(SWITCH_KEY, "switch_scene", show=False, priority=True)
    ]

    def __init__(
        self,
        supervisor: Supervisor,
        *,
        read_only: bool = False,
        player: Player | None = None,
        visit: Visit | None = None,
        label: str = "",
        guide: Guide | None = None,
        theme: str | None = None,
    ) -> None:
        super().__init__(read_only or player is not None, label, guide)
        self._inbox_driver = InboxDriver(supervisor, visit, player=player, read_only=self.read_only)
        self.supervisor, self.inbox = supervisor, self._inbox_driver.inbox
        self.animation_level = "none"
        self.wants_other_scene = False  # The demo asks this once the app has ended.
        self.selection = Selection(self.inbox)
        self._prompter = Prompter(self, self.selection)
        self._main = MainScreen(self.selection, self._prompter)
        self._attention = Attention(self, self.inbox)
        self._theme_override = theme
        self._configured_theme = ""
        self._configure(read_configuration())
        self._apply_theme()
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> Screen[Any]:
        return self._main

    def push_screen(self, *arguments: Any, **settings: Any) -> Any:
        self._load_dialog_styles()
        return super().push_screen(*arguments, **settings)

    def _load_dialog_styles(self) -> None:
        """The first frame needs none of them, and they would slow the benchmark's "Launch"."""
        if not self.stylesheet.has_source(path := str(_DIALOG_STYLES)):
            self.stylesheet.add_source(_DIALOG_STYLES.read_text("utf-8"), read_from=(path, ""))
            self.stylesheet.parse()

    async def on_load(self) -> None:
        """Begin to read before the screens are built, so that the first frame is not empty."""
        self._inbox_driver.start()
        deadline = time.perf_counter() + _FIRST_LOOK_S
        while not self._has_something_to_show and time.perf_counter() < deadline:
            await asyncio.sleep(0.002)
        self._inbox_driver.update(is_tick=False)
        right_of_way.claim()  # The first frame goes ahead of a long load.

    @property
    def _has_something_to_show(self) -> bool:
        supervisor = self.supervisor
        are_read = (run.is_loaded or run.preview or run.is_dormant for run in supervisor.runs)
        return supervisor.has_looked and all(are_read)

    def on_mount(self) -> None:
        self.set_keymap(self.settings.keys)
        self.theme_changed_signal.subscribe(self, self._theme_changed, immediate=True)
        self.sync()
        self.run_worker(self._inbox_driver.work(self.sync))
        self.set_interval(TICK_S, self._tick)
        self.run_worker(self._follow_configuration())
        self.run_worker(self._warm_up())
        if self.inbox.player:
            self.set_interval(_PLAYER_STEP_S, self._play)
        if not self.is_headless:
            self._end_on_signals()

    def _end_on_signals(self) -> None:
        """End in good order, which gives the terminal back, when told to stop or hung up on."""
        for number in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
            with suppress(NotImplementedError):  # On Windows a loop takes no signals.
                asyncio.get_running_loop().add_signal_handler(number, self.exit)

    def _tick(self) -> None:
        # With the hang-up signal ignored, or sent to another, nothing else says so.
        if not (self.is_headless or os.isatty(0)):
            self.exit()
        self.sync(is_tick=True)

    def on_ready(self) -> None:
        self.sync()
        self.call_after_refresh(self._load_dialog_styles)

    def on_unmount(self) -> None:
        self._inbox_driver.stop()
        self.write_to_terminal(RESTORE_TITLE)
        self.drafts.flush()

    def user_acted(self) -> None:
        self.inbox.user.note_input()
        self.status.mark_seen()

    def sync(self, is_tick: bool = False) -> None:
        """Everything on screen is computed from the runs, here and nowhere else."""
        if not self.is_running:
            return  # Its screens are being taken apart.
        self._inbox_driver.update(is_tick)
        self._attention.update(self.settings, self.selection.shown_run)
        if not self._main.is_ready or not self.screen_stack:
            return
        self._main.track_view()
        self._prompter.pop_up(self.settings.popup)
        if self.are_frames_held:
            return  # A prompt is about to cover these screens, which catch up when it closes.
        for screen in reversed(self.screen_stack):
            if isinstance(screen, BaseScreen) and screen.is_ready and screen.is_in_use:
                screen.sync(is_tick)
        self._prompter.pop_up(self.settings.popup)  # One may just have closed.

    async def _warm_up(self) -> None:
        """Import ahead, for "Write to the first visible prompt" and "Longest wait of a key"."""
        await asyncio.sleep(0.3)
        for module in _LATER_MODULES:
            await asyncio.sleep(0.02)
            while self._is_busy:
                await asyncio.sleep(0.1)
            await off_loop(import_module, module)
        if not self.read_only:
            from koperta.review.saved import drafts

            await off_loop(drafts.prune)

    @property
    def _is_busy(self) -> bool:
        """Whether runs are being read or keys pressed, which work in a thread would slow."""
        user = self.inbox.user
        is_typing = user.has_acted and user.acted_within(_TYPING_PAUSE_S)
        return is_typing or self.inbox.is_reading or not self.supervisor.has_looked

    def _play(self) -> None:
        player = self.inbox.player
        if player and player.is_playing and len(self.screen_stack) == 1:
            player.play(_PLAYER_STEP_S)
            self.sync()

    def on_click(self) -> None:
        self.call_after_refresh(self.sync)

    def action_prompt(self) -> None:
        self._prompter.open_next()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "switch_scene" or self.guide is not None

    def action_switch_scene(self) -> None:
        self.wants_other_scene = True
        self.exit()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self._main:
            for name, key in keys.GROUPS[keys.MAIN].items():
                run = partial(self.run_action, name, self._main)
                yield SystemCommand(key.label, key.help, run)
        for theme in self.available_themes:
            choose = partial(setattr, self, "theme", theme)
            yield SystemCommand(f"Theme: {theme}", "Use it from now on", choose)

    async def _follow_configuration(self) -> None:
        while True:
            await asyncio.sleep(2 * TICK_S)
            latest = await off_loop(read_configuration, self._configuration)
            if latest is not self._configuration:
                self._configure(latest)

    def _configure(self, configuration: Configuration) -> None:
        self._configuration = configuration
        settings = self.settings = configuration.settings
        self.keymap.rebound = settings.keys
        self.inbox.silence_minutes = settings.silence_minutes
        available, faults = configuration.themes, list(configuration.faults)
        for name in set(self.available_themes) - {self.theme}:
            self.unregister_theme(name)
        for theme in available.values():
            self.register_theme(theme)
        wanted, replaced = self._theme_override or settings.theme, self.theme
        if wanted not in available:
            faults.append(f"There is no theme {wanted}, so this is {themes.DEFAULT}.")
        self.theme = self._configured_theme = wanted if wanted in available else themes.DEFAULT
        if replaced not in available:
            self.unregister_theme(replaced)
        if self.is_running:
            self.set_keymap(settings.keys)
            self.refresh_css()
        if faults:
            self.status.say(" ".join(faults), "bad", until_seen=True)

    def refresh_css(self, animate: bool = True) -> None:
        """Textual also asks for this with the same theme, which slows the benchmark's "Launch"."""
        if self.current_theme != self._applied_theme:
            self._apply_theme()
            super().refresh_css(animate=False)

    def _apply_theme(self) -> None:
        self._applied_theme = self.current_theme
        self.console.push_theme(themes.text_styles(self.current_theme))

    def _theme_changed(self, _: object) -> None:
        if self.theme == self._configured_theme:
            return
        self._configured_theme = self._theme_override = self.theme
        if not self.read_only:
            self.run_worker(self._remember_theme(self.theme))

    async def _remember_theme(self, name: str) -> None:
        try:
            await off_loop(remember_theme, name)
            self._theme_override = None
        except (OSError, ValueError) as error:
            self.status.say(f"The theme cannot be remembered: {error}", "bad")
