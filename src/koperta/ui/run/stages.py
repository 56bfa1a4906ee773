"""The stages and steps of one run."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.followed import FollowedRun
from koperta.text import duration, one_line
from koperta.ui.render.rows import Row, padded, row
from koperta.ui.render.words import STATES, gate_parts
from koperta.ui.session import Session

MOST_UNITS = 200
_WIDEST_BAR = 12


def progress_bar(done: float, width: int, style: str) -> Text:
    filled = round(width * min(1.0, max(0.0, done)))
    return Text.assemble(("━" * filled, style), ("┄" * (width - filled), "faint"))


def unit_name(unit: Unit) -> str:
    name = unit.name.removeprefix(unit.parent.name).lstrip(".-") if unit.parent else unit.name
    return ("  " if unit.parent else "") + one_line(name or unit.name, 60)


def iterations(unit: Unit, style: str, room: int) -> Text:
    if unit.iteration is None:
        return Text()
    if not unit.iterations:
        return Text(f"#{unit.iteration}")
    count = f"{unit.iteration}/{unit.iterations}"
    width = min(_WIDEST_BAR, room - len(count) - 1)
    bar = progress_bar(unit.iteration / unit.iterations, width, style) if width > 1 else Text()
    return Text.assemble(bar, " " if bar else "", count)


def silence_of(session: Session, run: FollowedRun, stage: Unit) -> str:
    """A remark on a running stage that has been silent for unusually long, else empty."""
    if run.state_of(stage) is not State.RUNNING:
        return ""
    least = session.settings.silence_minutes * 60
    silence = run.state.unusual_silence(stage, session.now(), least)
    return f"! silent for {duration(silence)}" if silence else ""


def stage_rows(session: Session, run: FollowedRun, width: int) -> Iterator[Row]:
    units = list(islice(run.state.stages.units(), MOST_UNITS))
    column = min(max((len(unit_name(unit)) for unit in units), default=0), max(6, width - 24))
    for unit in units:
        state = run.state_of(unit)
        look = STATES[state]
        # The clock of a stage whose process is gone stops at its last word.
        until = (unit.last_heard or 0) if state is not unit.state else session.now()
        spent = sum(unit.totals(until).values())
        indent = "  " if unit.parent else ""
        name = (unit_name(unit).lstrip(), "" if unit.parent else "bold")
        yield row(
            padded(Text.assemble(indent, look.mark, " ", name), column + 2),
            " ",
            (f"{look.word:<9} ", look.style),
            iterations(unit, look.style, width - column - 19),
            right=(duration(spent) if spent or state in ACTIVE else "", "muted"),
            value=unit,
        )
        for parts in _remarks(session, run, unit):
            yield row(indent, "  ", *parts, hang=len(indent) + 2, value=unit)


def _remarks(session: Session, run: FollowedRun, unit: Unit) -> Iterator[list[tuple[str, str]]]:
    if unit.gate:
        yield gate_parts(unit.gate)
    if remark := run.remark_of(unit):
        yield [(one_line(remark, 100), "accent")]
    if run.state.prompts.pending_abort(unit.name):
        yield [("abort requested", "bad")]
    if unit.parent:
        return
    if run.is_conversation and run.state.activity and run.state_of(unit) is State.RUNNING:
        yield [(one_line(run.state.activity, 100), "info")]
    if silence := silence_of(session, run, unit):
        yield [(silence, "warn")]
