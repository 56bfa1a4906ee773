"""What a prompt says before any document: its text, or the whole of a tool call."""

from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text

from koperta.protocol.message import Message
from koperta.review.pages.lines import SplitText
from koperta.text import SPELT_OUT, visible
from koperta.ui.render.words import gate_parts


class SheetLine(NamedTuple):
    text: Text
    gutter: Text = Text()  # before its first row
    wrap_gutter: Text | None = None  # before the others; blank if None
    backdrop: str = ""


class Sheet:
    """Lines that are made when they are asked for, so that millions cost no more than a few."""

    def __init__(self) -> None:
        self.files: list[str] = []  # for each line, the file whose change it shows, or ""
        self.colourings: list[Callable[[], object]] = []  # each blocks, and colours some code
        self._starts: list[int] = []
        self._makers: list[Callable[[int], SheetLine]] = []

    def __len__(self) -> int:
        return len(self.files)

    def line(self, index: int) -> SheetLine:
        stretch = bisect_right(self._starts, index) - 1
        return self._makers[stretch](index - self._starts[stretch])

    def add(self, count: int, make: Callable[[int], SheetLine], file: str = "") -> None:
        """Append a stretch of lines. `make` is given a position within it."""
        if count:
            self._starts.append(len(self))
            self._makers.append(make)
            self.files += [file] * count

    def add_line(self, *parts: str | tuple[str, str], file: str = "") -> None:
        """Append a short line, of parts that are safe to show."""
        self.add(1, lambda _: SheetLine(Text.assemble(*parts)), file)

    def add_text(self, text: str, style: str = "", label: tuple[str, str] = ("", "")) -> None:
        """Append untrusted text of any length, with a label before its first line."""
        lines = SplitText(text or "\n")

        def make(index: int) -> SheetLine:
            gutter = Text.assemble(label)
            blank = Text(" " * gutter.cell_len)
            return SheetLine(shown(lines.source(index), style), blank if index else gutter)

        self.add(len(lines), make)


def shown(untrusted: str, style: str = "") -> Text:
    """Make a piece of text safe to show, with whatever is spelt out standing out."""
    text = Text.assemble((visible(untrusted), style))
    text.highlight_regex(SPELT_OUT, "bad.filled")
    return text


def text_sheet(request: Message) -> Sheet:
    """Lay out a prompt that is no tool call: its text, and its quality gate."""
    sheet = Sheet()
    if text := request.text.rstrip():
        sheet.add_text(text, "bold")
    else:
        sheet.add_line(("It came with no text.", "muted"))
    if request.progress and request.progress.gate:
        sheet.add_line(*gate_parts(request.progress.gate))
    return sheet
