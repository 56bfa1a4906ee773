"""The stages and steps of one run."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from koperta.inbox.inbox import Inbox
from koperta.inbox.summary import silence_of, unit_at_work
from koperta.masking import masked_line
from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.delivery import is_stopping
from koperta.supervisor.followed import FollowedRun
from koperta.text import duration, one_line
from koperta.ui.render.rows import Row, padded, row
from koperta.ui.render.words import STATES, gate_parts, iterations

MOST_UNITS = 200


def unit_name(unit: Unit) -> str:
    name = unit.name.removeprefix(unit.parent.name).lstrip(".-") if unit.parent else unit.name
    return ("  " if unit.parent else "") + one_line(name or unit.name, 60)


def stage_rows(inbox: Inbox, run: FollowedRun, width: int) -> Iterator[Row]:
    units = list(islice(run.state.stages.units(), MOST_UNITS))
    column = min(max((len(unit_name(unit)) for unit in units), default=0), max(6, width - 24))
    doing = masked_line(run.activity, 100) if run.host else ""
    at_work = unit_at_work(run) if doing else None
    for unit in units:
        state = run.state_of(unit)
        look = STATES[state]
        # The clock of a stage whose process is gone stops at its last word.
        until = (unit.last_heard or 0) if state is not unit.state else inbox.now()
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
        for parts in _notes(inbox, run, unit):
            yield row(indent, "  ", *parts, hang=len(indent) + 2, value=unit)
        if unit is at_work:
            yield row(indent, "  ", (doing, "info"), value=unit)
    if run.host and doing and not at_work:
        yield row((f"{run.host.agent_name}: ", "muted"), (doing, "info"))


def _notes(inbox: Inbox, run: FollowedRun, unit: Unit) -> Iterator[list[tuple[str, str]]]:
    if unit.gate:
        yield gate_parts(unit.gate)
    if remark := run.remark_of(unit):
        yield [(one_line(remark, 100), "accent")]
    if run.state.prompts.pending_abort(unit.name) and is_stopping(run):
        yield [("■ asked to stop", "bad")]
    if unit.parent:
        return
    if run.state.activity and run.state_of(unit) is State.RUNNING:
        yield [(masked_line(run.state.activity, 100), "info")]
    if silence := silence_of(inbox, run, unit):
        yield [(f"! {silence}", "warn")]
