"""The glyph, word and colour of each state, so that none depends on colour alone."""

from typing import NamedTuple

from rich.text import Text

from koperta.protocol.progress import Gate
from koperta.protocol.vocabulary import Decision, Status
from koperta.run.units import State, Unit
from koperta.text import one_line


class Look(NamedTuple):
    glyph: str
    word: str
    style: str

    @property
    def mark(self) -> tuple[str, str]:
        return self.glyph, self.style

    @property
    def label(self) -> tuple[str, str]:
        return f"{self.glyph} {self.word}", self.style


STATES = {
    State.PENDING: Look("○", "pending", "muted"),
    State.SKIPPED: Look("–", "skipped", "muted"),
    State.RUNNING: Look("▶", "running", "info"),
    State.BLOCKED: Look("◆", "blocked", "accent"),
    State.NEEDS_USER: Look("▲", "needs you", "warn"),
    State.DONE: Look("✔", "done", "ok"),
    State.FAILED: Look("✖", "failed", "bad"),
    State.ABORTED: Look("■", "stopped", "bad"),
}
YOUR_TURN = STATES[State.NEEDS_USER]._replace(word="your turn")
STATUSES = {
    None: Look("·", "no status", "muted"),
    Status.IN_PROGRESS: Look("▶", "in progress", "info"),
    Status.BLOCKED: STATES[State.BLOCKED],
    Status.NEEDS_USER: STATES[State.NEEDS_USER],
    Status.DONE: STATES[State.DONE],
    Status.FAILED: STATES[State.FAILED],
}
DECISIONS = {
    Decision.APPROVED: Look("✔", "approved", "ok"),
    Decision.ANSWERED: Look("✔", "answered", "ok"),
    Decision.ACKNOWLEDGED: Look("✔", "acknowledged", "muted"),
    Decision.REJECTED: Look("✖", "rejected", "bad"),
    Decision.ABORTED: STATES[State.ABORTED],
    Decision.MESSAGE: Look("✉", "message", "accent"),
}
_WIDEST_BAR = 12


def gate_parts(gate: Gate, in_short: bool = False) -> list[tuple[str, str]]:
    """A step's quality gate. In short, a passed one is only its count of tests."""
    style = {"passed": "ok", "failed": "bad"}.get(gate.status, "muted")
    of_all = "" if gate.total is None else f"/{gate.total}"
    tests = "" if gate.passed is None else f"tests {gate.passed}{of_all}"
    if in_short and tests and gate.status == "passed":
        return [(tests, style)]
    parts = [(f"gate {one_line(gate.status, 20)}".strip(), style)]
    if gate.build and not in_short:
        parts.append((f" · build {one_line(gate.build, 20)}", "muted"))
    return [*parts, (f" · {tests}", style)] if tests else parts


def counts_text(added: int, removed: int) -> Text:
    parts = [(f"+{added:,}", "ok")] * bool(added) + [(f"−{removed:,}", "bad")] * bool(removed)
    return Text(" ").join(Text.assemble(part) for part in parts)


def unseen_rule(width: int) -> Text:
    return Text(" unseen from here ".center(width, "─"), "warn")


def progress_bar(done: float, width: int, style: str) -> Text:
    filled = round(width * min(1.0, max(0.0, done)))
    return Text.assemble(("━" * filled, style), ("┄" * (width - filled), "faint"))


def iterations(unit: Unit, style: str, room: int) -> Text:
    if unit.iteration is None:
        return Text()
    if not unit.iterations:
        return Text(f"#{unit.iteration}")
    count = f"{unit.iteration}/{unit.iterations}"
    width = min(_WIDEST_BAR, room - len(count) - 1)
    bar = progress_bar(unit.iteration / unit.iterations, width, style) if width > 1 else Text()
    return Text.assemble(bar, " " if bar else "", count)
