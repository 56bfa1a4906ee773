"""One version of a prompt, laid out for the terminal. Making it blocks; drawing it does not."""

from typing import NamedTuple

from koperta.approval.sheet import Sheet
from koperta.approval.version import PromptVersion
from koperta.protocol.message import Message
from koperta.review.pages.page import DiffPage
from koperta.ui.prompt.form_layout import FieldLayout, form_layout
from koperta.ui.render.data import data_rows
from koperta.ui.render.words import gate_parts

_USUAL_WIDTH = 76


class PromptLayout(NamedTuple):
    version: PromptVersion
    sheet: Sheet
    fields: list[FieldLayout]
    detail_rows: int
    """How many rows the payload takes, if the sheet does not show it."""


def lay_out(version: PromptVersion) -> PromptLayout:
    for page in version.pages[:1]:
        if isinstance(page, DiffPage):
            len(page.lines)  # It is laid out on first use, which would be on the screen's loop.
    fields = form_layout(version.model.questions, version.review)
    if version.sheet:
        return PromptLayout(version, version.sheet, fields, 0)
    detail_rows = len(data_rows(version.review.payload, _USUAL_WIDTH))
    return PromptLayout(version, _text_sheet(version.request), fields, detail_rows)


def _text_sheet(request: Message) -> Sheet:
    """Lay out a prompt that is no tool call: its text, and its quality gate."""
    sheet = Sheet()
    if text := request.text.rstrip():
        sheet.add_text(text, "main")
    else:
        sheet.add_line(("It came with no text.", "aside"))
    if request.progress and request.progress.gate:
        sheet.add_line(*gate_parts(request.progress.gate))
    return sheet
