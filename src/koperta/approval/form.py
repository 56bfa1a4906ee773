"""A form as it is put before the user. What is left out is in its details, to answer in words."""

from collections.abc import Sequence
from textwrap import dedent
from typing import NamedTuple

from koperta.protocol.payload import Option, Question
from koperta.review.model import Excerpt, Review
from koperta.review.pages.lines import Line, coloured
from koperta.text import visible

_MOST_FIELDS = 60
_MOST_OPTIONS = 540  # This lets every field of a form have an option for every digit.


class Field(NamedTuple):
    question: Question
    title: str  # It is the question, numbered if there are several.
    options: Sequence[Option]
    answers: list[str]  # Each is what picking one of the options says.
    excerpt: Excerpt
    code: list[Line]  # These are the excerpt's lines, ready to show.


def form_fields(questions: Sequence[Question], review: Review) -> list[Field]:
    """Blocks."""
    shown, fields = questions[:_MOST_FIELDS], []
    share = _MOST_OPTIONS // max(1, sum(bool(question.options) for question in shown))
    for number, question in enumerate(shown, 1):
        title = f"{number}. {question.text}" if len(shown) > 1 else question.text
        options, excerpt = question.options[:share], review.excerpt(question.place)
        answers = list(map(question.answer_for, options))
        fields.append(Field(question, title, options, answers, excerpt, _code_of(excerpt)))
    return fields


def _code_of(excerpt: Excerpt) -> list[Line]:
    language = excerpt.place.rpartition(".")[2].partition(":")[0].lower()
    texts = dedent("".join(f"{visible(text)}\n" for text in excerpt.lines)).split("\n")[:-1]
    numbered = enumerate(texts, excerpt.first)
    return coloured([Line(text, "code", number, language=language) for number, text in numbered])
