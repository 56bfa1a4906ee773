"""What every screen of koperta's has."""

from textual import events
from textual.screen import Screen

from koperta.ui.terminal.textual_internals import Frame


class BaseScreen(Screen[None]):
    AUTO_FOCUS = ""
    # Whether a prompt may open by itself over this screen.
    yields_to_prompts = True

    def __init__(self) -> None:
        super().__init__()
        self.is_ready = False
        self._is_new = True

    @property
    def is_in_use(self) -> bool:
        """A screen that is covered catches up when it is uncovered."""
        return self.is_current

    @property
    def is_typing(self) -> bool:
        return False

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if self._is_new:
            # Each widget was styled as it was mounted. Doing that again would cost the benchmark's
            # "Write to visible prompt" a tenth.
            event.refresh_styles = self._is_new = False
        if self.is_ready:
            self.sync(is_tick=False)

    def sync(self, is_tick: bool) -> None:
        """Bring the screen in line with the runs. Called only once `is_ready`."""

    def take_focus(self) -> None:
        """Textual gives none to a screen that opened while the terminal was unfocused."""

    @property
    def is_settled(self) -> bool:
        """Whether a frame of this screen is its whole picture, and no step on the way to it."""
        return self.is_ready

    def frame_sent(self, frame: Frame) -> None:
        """Take note of a frame of this screen. Called only while `is_settled`."""

    def before_input(self, event: events.Event) -> None:
        """Take note of a key, a paste or a click, whichever widget it is about to reach."""

    def decides_on(self, key: str) -> bool:
        """Tell whether this key would send something now, and so must not count when held down."""
        return False
