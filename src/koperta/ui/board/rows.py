"""The rows of the board: for each run who it is, and what it needs, does or has done."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from koperta.inbox.change_sizes import ChangeSize
from koperta.inbox.inbox import Entry, Group, Inbox
from koperta.inbox.summary import Summary, age_of, last_heard, place_of, summarize
from koperta.run.units import ACTIVE
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, duration, one_line
from koperta.ui.render.rows import fitted, padded, row, wrapped
from koperta.ui.render.words import STATES, Look, counts_text, gate_parts, iterations
from koperta.ui.run.waiting import gist_lines

SECTION_STYLES = {
    Group.NEEDS_YOU: "warn.strong",
    Group.WORKING: "info.strong",
    Group.JUST_FINISHED: "ok.strong",
    Group.FINISHED: "muted.strong",
    Group.LEFT_OPEN: "muted.strong",
}
_AGE_COLUMNS = 6
_LONG_AGE_S = 600  # A longer duration shows no seconds anyway.
_NARROWEST_COLUMNS = 60  # With fewer, a row's words go under its names.
_LEAST_TITLE_COLUMNS = 20  # A shorter title is not worth the end of a line.
_NOTES = {"message": ("✉", "accent"), "abort": ("■", "bad"), "warning": ("!", "warn")}
_LEFT_OPEN = Look("△", "older", "muted")


class Layout(NamedTuple):
    """What all rows share, so that they line up."""

    width: int
    project: int
    place: int
    is_roomy: bool  # If true, there is height for a second line that only adds context.

    @property
    def indent(self) -> int:
        return 2 if self.width < _NARROWEST_COLUMNS else self.project + self.place + 6

    @property
    def words(self) -> int:
        return max(10, self.width - self.indent - _AGE_COLUMNS)


def layout_for(inbox: Inbox, entries: Sequence[Entry], width: int, height: int) -> Layout:
    def column(names: Iterator[str], most: int) -> int:
        return min(most, max(map(cell_len, names), default=0))

    projects = (one_line(inbox.project_label(entry.run), 100) for entry in entries)
    share = max(8, width // 7)
    project = column(projects, share)
    place = column(map(place_of, entries), 2 * share - project)  # It takes what is spared.
    return Layout(width, project, place, is_roomy=len(entries) * 2 + 6 <= height)


def entry_lines(inbox: Inbox, entry: Entry, layout: Layout) -> list[Text]:
    summary = summarize(inbox, entry)
    is_past = entry.group in (Group.FINISHED, Group.LEFT_OPEN, Group.OLDER)
    names = Text.assemble(
        (_LEFT_OPEN if entry.group is Group.LEFT_OPEN else STATES[summary.state]).mark,
        " ",
        padded((summary.project, "muted" if is_past else "bold"), layout.project),
        "  ",
        padded((summary.place, "muted" if is_past else "accent"), layout.place),
        "  ",
    )
    words = _words(entry, summary, layout)
    for about, text in summary.notes:
        glyph, style = _NOTES[about]
        line = Text(f"{glyph} {text}", style)
        words += wrapped(line, layout.words, 2) if about == "message" else [line]
    if layout.width < _NARROWEST_COLUMNS:
        words.insert(0, Text())
    right = (age_text(inbox, entry), "warn" if entry.group is Group.NEEDS_YOU else "muted")
    first = fitted(row(names, words[0], right=right), layout.width)
    return first + [padded(Text(" " * layout.indent) + line, layout.width) for line in words[1:]]


def age_text(inbox: Inbox, entry: Entry) -> str:
    age = age_of(inbox, entry)
    return "" if age is None else _age(age, entry.group in (Group.NEEDS_YOU, Group.WORKING))


def silent_for(inbox: Inbox, run: FollowedRun) -> str:
    return _age(inbox.now() - last_heard(run), run.overall in ACTIVE)


def _age(seconds: float, is_lively: bool) -> str:
    """A run at rest counts no seconds, which would only distract."""
    if is_lively or seconds >= _LONG_AGE_S:
        return duration(seconds)
    return f"{seconds // 60:.0f}m" if seconds >= 60 else "<1m"


def _words(entry: Entry, summary: Summary, layout: Layout) -> list[Text]:
    width, topic = layout.words, entry.run.topic
    if not entry.run.is_loaded:
        return [Text("reading…", "muted")]
    if summary.gist:
        lines = gist_lines(summary.gist, width, 4 if layout.is_roomy else 2)
        if entry.group is Group.LEFT_OPEN:
            for line in lines:
                line.stylize("muted")
    elif entry.trouble:
        title, detail = one_line(entry.trouble.title), one_line(entry.trouble.detail, 2 * width)
        lines = wrapped(Text.assemble((title, "bad.strong"), detail and ": ", detail), width)[:3]
    elif summary.last_words is not None:
        room = width * (2 if layout.is_roomy else 1) + width // 2
        said = Text.assemble(("Your turn  ", "warn"), (_end_of(summary.last_words, room), "bold"))
        lines = wrapped(said, width)
        if summary.size and layout.is_roomy:
            return [*lines, _size_text(summary.size) + Text(f" · for: {topic}", "muted")]
    elif summary.question:
        lines = wrapped(Text(one_line(summary.question, 2 * width), "bold"), width)[:3]
    else:
        return _headline_and_doings(entry, summary, layout)
    if topic and layout.is_roomy:
        lines.append(Text(f"for: {topic}", "muted"))
    elif topic and width - lines[-1].cell_len >= _LEAST_TITLE_COLUMNS:
        lines[-1] = Text.assemble(lines[-1], (f" · for: {topic}", "muted"))
    return lines


def _end_of(words: str, room: int) -> str:
    """A question comes last, so it is the start that gives way."""
    return words if len(words) <= room else "… " + words[-room:].split(" ", 1)[-1]


def _size_text(size: ChangeSize) -> Text:
    text = Text(f"{counted(size.files, 'file')} ") + counts_text(size.added, size.removed)
    text.rstrip()
    return text


def _headline_and_doings(entry: Entry, summary: Summary, layout: Layout) -> list[Text]:
    """Say what the run is about, and what it does now or said last, on one line if they fit."""
    run, failure = entry.run, summary.failure
    progress = [iterations(summary.loop, "info", 14)] if summary.loop else []
    progress += [Text.assemble(*gate_parts(summary.gate, in_short=True))] if summary.gate else []
    headline = Text(" · ").join(progress) or Text(summary.headline)
    doings = Text(
        failure or summary.doing, "bad" if failure else "info" if run.activity else "muted"
    )
    if summary.size:
        changes = _size_text(summary.size)
        parts = (doings, changes) if failure else (changes, doings)
        doings = Text(" · ", "muted").join(part for part in parts if part)
    if not doings:
        return [headline]
    if not run.topic and list(run.state.stages) == [headline.plain]:
        return [doings]  # The row has named that stage already.
    room = layout.words - 3
    if headline.cell_len + doings.cell_len > room:
        if layout.is_roomy and entry.group in (Group.WORKING, Group.JUST_FINISHED):
            return [headline, doings]
        if summary.state in ACTIVE or failure:  # These must not be pushed off the edge.
            headline.truncate(max(room // 2, room - doings.cell_len), overflow="ellipsis")
    return [Text.assemble(headline, (" · ", "muted"), doings)]
