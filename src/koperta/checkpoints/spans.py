"""The turns and stages of a series, each from the checkpoint at its start to the one at its end."""

from collections.abc import Iterable
from typing import NamedTuple

from koperta.checkpoints.model import Checkpoint


class Span(NamedTuple):
    name: str  # It reads "turn 3", or is a stage's name.
    start: Checkpoint
    end: Checkpoint | None  # It is None while the work goes on.
    has_ended: bool = False  # It said so itself, and did not merely give way to the next.

    @property
    def stage(self) -> str:
        """It is empty for a turn, whose checkpoint no message has called for."""
        return self.name if self.start.message else ""


def spans_of(checkpoints: Iterable[Checkpoint]) -> list[Span]:
    spans: list[Span] = []
    for checkpoint in checkpoints:
        if checkpoint.kind == "start" and checkpoint.label:
            spans = [span._replace(end=span.end or checkpoint) for span in spans]
            spans.append(Span(checkpoint.label, checkpoint, None))
        elif checkpoint.kind == "end":
            fitting = [i for i, span in enumerate(spans) if span.name == checkpoint.label]
            for index in fitting[-1:]:
                spans[index] = spans[index]._replace(end=checkpoint, has_ended=True)
    return spans
