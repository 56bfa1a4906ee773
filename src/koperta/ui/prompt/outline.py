"""The list of a page's headings, or of a diff's hunks."""

from rich.text import Text

from koperta.review.pages.diff import DiffLines
from koperta.review.pages.lines import Lines
from koperta.ui.render.rows import Row, fitted, row
from koperta.ui.widgets.pane import Choices


class Outline(Choices):
    """A row is made only when it is in view, as a large diff has thousands."""

    def __init__(self) -> None:
        super().__init__("outline")
        self._lines = Lines()

    def list_landmarks(self, lines: Lines) -> None:
        if lines is not self._lines:
            self._lines = lines
            self.repaint(items_changed=True)

    def item_count(self) -> int:
        return len(self._lines.landmarks)

    def item_rows(self, index: int, width: int) -> list[Text]:
        return fitted(self._row(self._lines.landmarks[index]), width)

    @property
    def value(self) -> int | None:
        """The index of the line under the cursor."""
        return self._lines.landmarks[self.cursor] if self.item_count() else None

    def _row(self, index: int) -> Row:
        line = self._lines[index]
        if isinstance(self._lines, DiffLines):
            return row((f"{line.number} ", "muted"), line.text.strip()[:200])
        return row(" " * (line.level - 1), (line.text[:200], "bold" if line.level < 3 else ""))
