"""A container that only holds other widgets."""

from textual.containers import Vertical
from textual.geometry import Region
from textual.strip import Strip


class Holder(Vertical):
    """It can have a background, but no border.

    Textual draws each line of every container, even where its children cover it. This draws one,
    for the benchmark's "Write to visible prompt".
    """

    def render_lines(self, crop: Region) -> list[Strip]:
        line = Strip.blank(crop.width, self.visual_style.rich_style)
        for line_filter in self.get_line_filters():  # NO_COLOR is such a filter.
            line = line.apply_filter(line_filter, self.background_colors[1])
        return [line] * crop.height
