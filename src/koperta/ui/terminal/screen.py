"""What every screen of koperta's has."""

from textual import events
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from koperta.ui.terminal.services import ServiceApp
from koperta.ui.terminal.textual_internals import Frame


def blank_lines(container: Widget, crop: Region) -> list[Strip]:
    """Draw a container that has a background but no border.

    Textual draws each of its lines, even where its children cover it. This draws one, for the
    benchmark's "Write to visible prompt".
    """
    line = Strip.blank(crop.width, container.visual_style.rich_style)
    for line_filter in container.get_line_filters():  # NO_COLOR is such a filter.
        line = line.apply_filter(line_filter, container.background_colors[1])
    return [line] * crop.height


class BaseScreen(Screen[None]):
    AUTO_FOCUS = ""
    app: ServiceApp
    # Whether a prompt may open by itself over this screen.
    yields_to_prompts = True

    def __init__(self) -> None:
        super().__init__()
        self.is_ready = False
        self._is_new = True

    @property
    def is_in_use(self) -> bool:
        """A screen that is covered catches up when it is uncovered."""
        if not self.is_current:
            return False
        # To Textual the screen under the top one is current, even if none of it shows through.
        return self.app.screen is self or self.app.screen.styles.background.a < 1

    def render_lines(self, crop: Region) -> list[Strip]:
        is_opaque = self.styles.background.a == 1
        return blank_lines(self, crop) if is_opaque else super().render_lines(crop)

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

    def takes_at_once(self, key: str) -> bool:
        """Tell whether this key has no use for the work that the key before it has started."""
        return False

    def decides_on(self, key: str) -> bool:
        """Tell whether this key would send something now, and so must not count when held down."""
        return False


def ready_screen(app: ServiceApp) -> BaseScreen | None:
    """The top screen, unless it is still being built or is Textual's own."""
    screen = app.screen if app.screen_stack else None
    return screen if isinstance(screen, BaseScreen) and screen.is_ready else None
