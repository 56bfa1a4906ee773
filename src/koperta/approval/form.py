"""How much of a form is put before the user. The rest is in its details, to answer in words."""

from collections.abc import Sequence
from typing import NamedTuple

from koperta.protocol.payload import Option, Question

MOST_FIELDS = 60
MOST_OPTIONS = 540  # This lets every field of a form have an option for every digit.


class Offers(NamedTuple):
    question: Question
    options: Sequence[Option]

    @property
    def answers(self) -> list[str]:
        """What picking each of them says."""
        return list(map(self.question.answer_for, self.options))


def offers_of(questions: Sequence[Question]) -> list[Offers]:
    shown = questions[:MOST_FIELDS]
    share = MOST_OPTIONS // max(1, sum(bool(question.options) for question in shown))
    return [Offers(question, question.options[:share]) for question in shown]
