"""What led to a coding agent's prompt, in the rows that the prompt itself leaves free."""

from rich.text import Text

from koperta.approval.context import PromptContext
from koperta.inbox.markdown import plain_words
from koperta.ui.render.entries import call_row
from koperta.ui.render.rows import Row, fitted, row, trimmed, wrapped
from koperta.ui.widgets.pane import Label

LEAST_ROWS = 3  # They hold the words, the last call and the rule below them.
_LABEL = 10  # columns
_MOST_SAID = 4  # rows
_LONGEST = 2000  # characters


class ContextView(Label):
    def __init__(self, context: PromptContext) -> None:
        super().__init__("context")
        self._shown = context
        self._fitted_to = (0, 0)
        self.display = False

    def fit(self, width: int, room: int) -> None:
        if any(self._shown) and (width, room) != self._fitted_to:
            self._fitted_to = width, room
            self.show(_rows(self._shown, width, room))
            self.styles.height = self.styles.min_height = len(self.rows)
            self.display = bool(self.rows)


def _rows(context: PromptContext, width: int, room: int) -> list[Row]:
    """Take at most `room` rows. Where that is short, the ends of the words and the output stay."""
    width, room = max(1, width - _LABEL), room - 1
    call = fitted(call_row(context.last_call), width) if context.last_call else []
    asked = fitted(row(" ".join(context.asked[:_LONGEST].split())), width) if context.asked else []
    words = plain_words(context.said[-_LONGEST:]).split("\n")
    said = [part for line in words if line.strip() for part in _wrapped(line, width)]
    failure = [
        fitted(row(("  " + line[:_LONGEST], "bad")), width)[0] for line in context.failure_lines
    ]

    # Each part gets one row, in this order, before any gets a second.
    parts = {"said": said[-_MOST_SAID:], "call": call, "failure": failure, "asked": asked}
    turns = [name for i in range(room) for name, lines in parts.items() if i < len(lines)][:room]
    shown = {name: lines[len(lines) - turns.count(name) :] for name, lines in parts.items()}
    if 0 < len(shown["said"]) < len(said):
        shown["said"] = _end_of(" ".join(words), width, len(shown["said"]))
    labelled = [
        row((("" if index else label).ljust(_LABEL), "muted"), line)
        for label, lines in (
            ("It said", shown["said"]),
            ("You said", shown["asked"]),
            ("Before", shown["call"] + shown["failure"]),
        )
        for index, line in enumerate(lines)
    ]
    return [*labelled, row(("─" * (width + _LABEL), "faint"))] if labelled else []


def _end_of(text: str, width: int, most: int) -> list[Text]:
    """Fill that many rows with the last words, which lead to the call."""
    words = text[-most * width - 1 :].split()
    while len(lines := _wrapped(f"… {' '.join(words)}", width)) > most and len(words) > 1:
        del words[0]
    return lines[-most:]


def _wrapped(line: str, width: int) -> list[Text]:
    return trimmed(wrapped(Text(line), width))
