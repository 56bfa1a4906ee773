"""A container that only holds other widgets."""

from textual.containers import Vertical
from textual.geometry import Region
from textual.strip import Strip

from koperta.ui.terminal.screen import blank_lines
from koperta.ui.terminal.services import ServiceApp


class Holder(Vertical):
    """It can have a background, but no border."""

    app: ServiceApp

    def render_lines(self, crop: Region) -> list[Strip]:
        return blank_lines(self, crop)
