"""A payload laid out for reading: nested data as a tree, lists of records as tables."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from koperta.protocol.payload import FOLDED_KEYS, OWN_KEY, text_of
from koperta.text import counted, one_line, pieces, to_json, visible
from koperta.ui.render.rows import Row, padded, row, side_by_side

_MOST_ROWS = 3000
_MOST_CHARACTERS = 100_000
_LONGEST_KEY = 400
_CUT = "… and more, which the raw JSON shows."
_NARROWEST_COLUMN = 12
_WIDEST_KEY = 24


def data_rows(value: object, width: int) -> list[Row]:
    if isinstance(value, dict):
        first = islice(value.items(), _MOST_ROWS + 2)
        value = {key: inner for key, inner in first if key != OWN_KEY}
    rows = list(islice(_tree(value, "", width), _MOST_ROWS + 1))
    if len(rows) > _MOST_ROWS:
        rows[-1] = row((_CUT, "warn"), hang=0)
    return rows


def _is_branch(value: object) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _scalar(value: object) -> tuple[str, str]:
    if isinstance(value, str) and value:
        return visible(value[:_MOST_CHARACTERS]) + _CUT * (len(value) > _MOST_CHARACTERS), ""
    return to_json(value), "accent" if isinstance(value, int | float) else "muted"


def _tree(value: Any, guide: str, width: int, is_root: bool = True) -> Iterator[Row]:
    if not _is_branch(value):
        if value not in (None, {}):
            yield from _leaf(Text(), "", value)
        return
    entries = value.items() if isinstance(value, dict) else enumerate(value, 1)
    labels = [
        (visible(str(key)[:_LONGEST_KEY]).replace("\n", "␊"), inner)
        for key, inner in islice(entries, _MOST_ROWS + 1)
    ]
    column = min(_WIDEST_KEY, max((cell_len(k) for k, v in labels if not _is_branch(v)), default=0))
    for number, (key, inner) in enumerate(labels, 1):
        is_last = number == len(labels)
        fork, below = ("", "") if is_root else ("└ ", "  ") if is_last else ("├ ", "│ ")
        lead = Text.assemble((guide + fork, "faint"), (key, "info"))
        if not _is_branch(inner):
            lead.append(" " * (max(0, column - cell_len(key)) + 2))
            yield from _leaf(lead, guide + below, inner)
        elif key in FOLDED_KEYS:
            yield row(
                lead, (f"  ▸ {counted(len(inner), 'item')} folded; see the raw JSON", "muted")
            )
        else:
            yield row(lead, hang=0)
            table = _table(inner, guide + below + "  ", width)
            yield from table or _tree(inner, guide + below, width, is_root=False)


def _leaf(lead: Text, guide: str, value: object) -> Iterator[Row]:
    text, style = _scalar(value)
    for index, part in enumerate(piece for line in text.split("\n") for piece in pieces(line)):
        start = padded((guide, "faint"), lead.cell_len) if index and lead else lead
        yield row(start, (part, style), hang=lead.cell_len)


def _table(records: object, guide: str, width: int) -> list[Row]:
    """Empty unless these are flat records that fit side by side."""
    if not isinstance(records, list) or not 1 < len(records) <= 500:
        return []
    if not all(isinstance(r, dict) and r and not any(map(_is_branch, r.values())) for r in records):
        return []
    keys = list(dict.fromkeys(key for record in records for key in record))
    room = width - len(guide) - 2 * (len(keys) - 1)
    if len(keys) > 12 or any(len(text_of(v)) > 400 for r in records for v in (*r, *r.values())):
        return []
    cells = [[Text(one_line(key), "muted.strong") for key in keys]] + [
        [Text(one_line(text_of(record.get(key)))) for key in keys] for record in records
    ]
    widths = [max(1, *(line[i].cell_len for line in cells)) for i in range(len(keys))]
    while sum(widths) > room and max(widths) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1
    if sum(widths) > room:
        return []
    rows = (text for line in cells for text in side_by_side(line, widths, Text("  ")))
    return [row((guide, "faint"), text) for text in rows]
