"""One version of a prompt, laid out for the screen. Making it blocks; drawing it does not."""

from dataclasses import dataclass

from koperta.protocol.prompts import ToolCall
from koperta.review.pages.diff import Difference
from koperta.review.pages.lines import remarks
from koperta.review.pages.page import DiffPage, Page
from koperta.supervisor.prompt_review import PromptVersion
from koperta.ui.input_gate import QUIET
from koperta.ui.prompt.call_sheet import call_sheet
from koperta.ui.prompt.form_layout import FieldLayout, form_layout
from koperta.ui.prompt.sheet import Sheet, text_sheet
from koperta.ui.prompt.sight import Sight
from koperta.ui.render.data import data_rows

_USUAL_WIDTH = 76


@dataclass(frozen=True)
class Picture:
    version: PromptVersion
    sheet: Sheet
    sight: Sight
    change_lines: int  # how many of the sheet's lines show changes to files
    fields: list[FieldLayout]
    detail_rows: int  # how many rows the payload takes, if the sheet does not show it
    edit_page: Page | None  # the user's edit of the plan


def picture_of(version: PromptVersion, edited: str) -> Picture:
    """Lay out a version, with what the user has made of its plan, if anything."""
    model, material, payload = version.model, version.review.material, version.review.payload
    if isinstance(model, ToolCall):
        sheet = call_sheet(model, material.proposed, material.marks, payload)
        must_be_drawn, detail_rows = sheet.files, 0
    else:
        sheet = text_sheet(version.request)
        must_be_drawn, detail_rows = [], len(data_rows(payload, _USUAL_WIDTH))
    for page in version.pages[:1]:
        if isinstance(page, DiffPage):
            len(page.lines)  # it is laid out on first use, which would be on the screen's loop
    return Picture(
        version,
        sheet,
        Sight(must_be_drawn, QUIET),
        change_lines=len(must_be_drawn) - must_be_drawn.count(""),
        fields=form_layout(model.questions, version.review),
        detail_rows=detail_rows,
        edit_page=edit_page_of(version, edited),
    )


def edit_page_of(version: PromptVersion, edited: str) -> Page | None:
    if version.editable != "plan" or not edited.strip():
        return None
    lead = remarks("Your edit. An approval sends the plan with these changes:")
    page = DiffPage("", Difference(version.editable_text, edited, "md"), lead)
    page.title = "Your edit"
    return page
