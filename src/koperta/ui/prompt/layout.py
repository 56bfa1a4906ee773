"""One version of a prompt, laid out for the terminal. Making it blocks; drawing it does not."""

from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

from koperta.approval.form import offers_of
from koperta.approval.sheet import Sheet
from koperta.approval.version import PromptVersion
from koperta.protocol.message import Message
from koperta.protocol.payload import Option, Question
from koperta.review.model import Review
from koperta.review.pages.lines import Line, coloured
from koperta.review.pages.page import DiffPage
from koperta.text import visible
from koperta.ui.render.data import data_rows
from koperta.ui.render.document import styled
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.render.words import gate_parts

_USUAL_WIDTH = 76
_FREE_TEXT_ROWS = 3  # These are the field, a second line in it, and the gap below.


class Offer(NamedTuple):
    option: Option
    answer: str
    """What picking it says."""


class FieldLayout(NamedTuple):
    question: Question
    heading: list[Row]
    offers: list[Offer]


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
    fields = _form_fields(version.model.questions, version.review)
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


def _form_fields(questions: Sequence[Question], review: Review) -> list[FieldLayout]:
    return [
        FieldLayout(
            question,
            list(_heading(question, number, len(questions), review, len(options))),
            [Offer(option, question.answer_for(option)) for option in options],
        )
        for number, (question, options) in enumerate(offers_of(questions), 1)
    ]


def form_height(fields: Sequence[FieldLayout], width: int) -> int:
    """Reckon the rows that a form takes, rather too many than too few."""

    def rows(length: int) -> int:
        return 1 + length * 5 // (4 * width)  # Wrapping at words wastes some of each row.

    height = 1  # The last step has a heading, and a row for each answer.
    for _, heading, offers in fields:
        height += 1
        options = [offer.option for offer in offers]
        height += sum(rows(line.text.cell_len) for line in heading)
        height += sum(rows(len(option.label) + len(option.description)) for option in options)
        previews = (1 + o.preview.count("\n") + rows(len(o.preview)) for o in options if o.preview)
        height += max(previews, default=0) + _FREE_TEXT_ROWS
    return height


def _heading(
    question: Question, number: int, count: int, review: Review, most_options: int
) -> Iterator[Row]:
    if count > 1:
        yield from prose(f"{number}. {question.text}", "info.strong")
    elif question.text != review.request.text:
        yield from prose(question.text, "info.strong")
    if question.multiple:
        yield row(("Pick any number.", "muted"))
    if (left_out := len(question.options) - most_options) > 0:
        yield from prose(f"Details lists {left_out:,} more options. Type one of those.", "warn")
    excerpt = review.excerpt(question.place)
    if excerpt.problem:
        yield from prose(excerpt.problem, "muted")
    language = question.place.rpartition(".")[2].partition(":")[0].lower()
    code = dedent("".join(f"{visible(text)}\n" for text in excerpt.lines)).split("\n")[:-1]
    lines = coloured([Line(text, "code", language=language) for text in code])
    for line_number, line in enumerate(lines, excerpt.first):
        is_named = line_number == excerpt.named
        gutter = (
            f"{'▶' if is_named else ' '}{line_number:>4} ",
            "warn.strong" if is_named else "muted",
        )
        yield row(gutter, styled(line)[0], hang=6 if is_named else None)
