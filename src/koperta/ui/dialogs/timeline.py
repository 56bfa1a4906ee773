"""A lane for each stage and step, with the totals of working, blocked and waiting."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from koperta.protocol.times import clock_time
from koperta.run.units import ACTIVE, State, Unit
from koperta.text import duration
from koperta.ui.render.rows import BLANK, Row, padded, row
from koperta.ui.run.stages import unit_name

# In rising order of what wins a cell: a short wait for the user must not vanish in long work.
_CELLS = {
    None: ("·", "faint"),
    State.RUNNING: ("█", "info"),
    State.BLOCKED: ("░", "accent"),
    State.NEEDS_USER: ("▒", "warn"),
    State.FAILED: ("✖", "bad"),
    State.ABORTED: ("■", "bad"),
}
_RANKED = list(_CELLS)
_TOTAL_COLUMNS = 8


def timeline_rows(units: Sequence[Unit], now: float, width: int) -> Iterator[Row]:
    started = [unit for unit in units if unit.change_times]
    if not started:
        yield row(("No stage has started, or the messages carry no times.", "muted"), hang=0)
        return
    start = min(unit.change_times[0] for unit in started)
    is_going = any(unit.state in ACTIVE for unit in units if unit.parent is None)
    end = max(start + 1, now if is_going else 0, *(unit.change_times[-1] for unit in started))
    column = min(18, max(6, *(len(unit_name(unit)) for unit in units))) + 1
    lane = max(10, width - column - 3 * _TOTAL_COLUMNS)
    heads = (("working", "info"), ("blocked", "accent"), ("for you", "warn"))
    yield row(
        " " * column,
        (clock_time(start) + clock_time(end).rjust(lane - 8), "muted"),
        *((head.rjust(_TOTAL_COLUMNS), style) for head, style in heads),
    )
    sums = dict.fromkeys(ACTIVE, 0.0)
    for unit in units:
        totals = unit.totals(end)
        if unit.parent is None:
            sums = {kind: sums[kind] + totals[kind] for kind in ACTIVE}
            yield BLANK
        name = padded((unit_name(unit), "" if unit.parent else "bold"), column)
        yield row(name, _lane(unit, start, end, lane), _figures(totals), value=unit)
    yield BLANK
    yield row(
        padded((f"Total over {duration(end - start)}", "bold"), column + lane), _figures(sums)
    )
    yield BLANK
    words = ("working", "blocked", "waiting for you", "failed", "stopped")
    legend = zip(_RANKED[1:], words, strict=True)
    yield row(*(part for kind, word in legend for part in (_CELLS[kind], f" {word}   ")), hang=0)


def _figures(totals: dict[State, float]) -> str:
    return "".join(
        (duration(totals[k]) if totals[k] else "–").rjust(_TOTAL_COLUMNS) for k in ACTIVE
    )


def _lane(unit: Unit, start: float, end: float, width: int) -> Text:
    def cell(time: float) -> float:
        return min(width - 0.001, max(0.0, (time - start) / (end - start) * width))

    ranks = [0] * width
    times = list(unit.change_times)  # The run may go on while this copy is drawn.
    ends = [*times[1:], unit.counted_until(end)]
    for since, until, state in zip(times, ends, unit.changed_to, strict=False):
        if state in _CELLS and (until > since or state is not State.BLOCKED):
            first = int(cell(since))
            last = max(first, int(cell(until) - 0.5)) if state in ACTIVE else first
            for index in range(first, last + 1):
                ranks[index] = max(ranks[index], _RANKED.index(state))
    runs = ((_CELLS[_RANKED[rank]], len(list(same))) for rank, same in groupby(ranks))
    return Text.assemble(*((glyph * count, style) for (glyph, style), count in runs))
