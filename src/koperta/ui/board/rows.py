"""The rows of the board: for each run who it is, and what it needs, does or has done."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from koperta.inbox.roster import Entry, Group
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Decision, PromptKind, Status
from koperta.run.standing import is_cut_short
from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.steering import when_heard
from koperta.text import counted, duration, one_line
from koperta.ui.change_sizes import ChangeSize
from koperta.ui.gists import Gists
from koperta.ui.render.rows import fitted, padded, row, wrapped
from koperta.ui.render.words import (
    STATES,
    Look,
    counts_text,
    gate_parts,
)
from koperta.ui.run.gist import gist_lines
from koperta.ui.run.stages import iterations, silence_of
from koperta.ui.run.waiting import LATE
from koperta.ui.session import Session

HEADINGS = {
    Group.NEEDS_YOU: ("Needs you", "warn.strong"),
    Group.WORKING: ("Working", "info.strong"),
    Group.JUST_FINISHED: ("Finished since you left", "ok.strong"),
    Group.FINISHED: ("Finished", "muted.strong"),
    Group.LEFT_OPEN: ("Older runs that still ask", "muted.strong"),
}
_AGE = 6  # columns
_TEN_MINUTES = 600  # from which no duration shows seconds
_NARROWEST = 60  # columns below which a row's words go under its names
_LEAST_TITLE = 20  # columns worth giving to a title at the end of a line
_LOOKED_BACK = 30  # messages among which a run's last words are sought


class Layout(NamedTuple):
    """What all rows share, so that they line up."""

    width: int
    project: int
    place: int
    is_roomy: bool  # whether there is height for a second line that only adds context

    @property
    def indent(self) -> int:
        return 2 if self.width < _NARROWEST else self.project + self.place + 6

    @property
    def words(self) -> int:
        return max(10, self.width - self.indent - _AGE)


def layout_for(session: Session, entries: Sequence[Entry], width: int, height: int) -> Layout:
    def column(names: Iterator[str], most: int) -> int:
        return min(most, max(map(cell_len, names), default=0))

    projects = (one_line(session.roster.project_label(entry.run), 100) for entry in entries)
    share = max(8, width // 7)
    project = column(projects, share)
    place = column(map(_place_of, entries), 2 * share - project)  # with what the other has spared
    return Layout(width, project, place, is_roomy=len(entries) * 2 + 6 <= height)


def entry_lines(
    session: Session, gists: Gists, entry: Entry, layout: Layout, size: ChangeSize | None = None
) -> list[Text]:
    run = entry.run
    is_past = entry.group in (Group.FINISHED, Group.LEFT_OPEN, Group.OLDER)
    project = one_line(session.roster.project_label(run), 100)
    names = Text.assemble(
        _look_of(entry).mark,
        " ",
        padded((project, "muted" if is_past else "bold"), layout.project),
        "  ",
        padded((_place_of(entry), "muted" if is_past else "accent"), layout.place),
        "  ",
    )
    words = [*_words(gists, entry, layout, size), *_remarks(session, entry, layout.words)]
    if layout.width < _NARROWEST:
        words.insert(0, Text())
    right = (age_of(session, entry), "warn" if entry.group is Group.NEEDS_YOU else "muted")
    first = fitted(row(names, words[0], right=right), layout.width)
    return first + [padded(Text(" " * layout.indent) + line, layout.width) for line in words[1:]]


def age_of(session: Session, entry: Entry) -> str:
    """Say how long a row has stood."""
    run = entry.run
    since = run.time_of(entry.prompt.request) if entry.prompt else last_heard(run)
    is_lively = entry.group in (Group.NEEDS_YOU, Group.WORKING)
    return _age(session.now() - since, is_lively) if since else ""


def silent_for(session: Session, run: FollowedRun) -> str:
    return _age(session.now() - last_heard(run), run.overall in ACTIVE)


def _age(seconds: float, is_lively: bool) -> str:
    """A run at rest counts no seconds, which would only distract."""
    if is_lively or seconds >= _TEN_MINUTES:
        return duration(seconds)
    return f"{seconds // 60:.0f}m" if seconds >= 60 else "<1m"


def _look_of(entry: Entry) -> Look:
    if entry.trouble:
        return STATES[State.FAILED]
    if entry.group is Group.LEFT_OPEN:
        return Look("△", "older", "muted")
    if entry.group is Group.NEEDS_YOU:
        return STATES[State.NEEDS_USER]
    return STATES[entry.run.overall if entry.run.is_loaded else State.PENDING]


def _place_of(entry: Entry) -> str:
    """Where in its project: a conversation's branch, or the stage concerned."""
    run = entry.run
    if run.is_conversation:
        return one_line(run.state.branch, 60) or run.agent_name
    if entry.prompt:
        return one_line(entry.prompt.stage, 60)
    stage = _foremost_stage(run)
    return one_line(stage.name, 60) if stage else ""


def _foremost_stage(run: FollowedRun) -> Unit | None:
    """The stage at work, or else the one that was last heard from."""
    heard = (stage for stage in run.state.stages.values() if stage.changed_to or stage.last_heard)
    return max(heard, key=lambda s: (s.state in ACTIVE, s.last_heard or 0), default=None)


def last_heard(run: FollowedRun) -> float:
    """When the run itself last wrote. The user's own messages do not count."""
    recent = run.state.messages[: -_LOOKED_BACK - 1 : -1]
    last = next((message for message in recent if not message.sender.is_user), None)
    return run.time_of(last) if last else run.last_change


def _words(gists: Gists, entry: Entry, layout: Layout, size: ChangeSize | None) -> list[Text]:
    run, width = entry.run, layout.words
    if not run.is_loaded:
        return [Text("reading…", "muted")]
    if entry.prompt:
        lines = gist_lines(gists.of(run, entry.prompt), width, 4 if layout.is_roomy else 2)
        if entry.group is Group.LEFT_OPEN:
            for line in lines:
                line.stylize("muted")
    elif entry.trouble:
        title, detail = one_line(entry.trouble.title), one_line(entry.trouble.detail, 2 * width)
        lines = wrapped(Text.assemble((title, "bad.strong"), detail and ": ", detail), width)[:3]
    elif entry.group is Group.NEEDS_YOU:
        asked = one_line(_last_words(run), 2 * width)
        lines = wrapped(Text(asked or "It asks in its own window.", "bold"), width)[:3]
    else:
        return _headline_and_doings(run, entry.group, layout, size)
    if run.is_conversation and layout.is_roomy:
        lines.append(Text(f"for: {run.topic}", "muted"))
    elif run.is_conversation and width - lines[-1].cell_len >= _LEAST_TITLE:
        lines[-1] = Text.assemble(lines[-1], (f" · for: {run.topic}", "muted"))
    return lines


def _headline_and_doings(
    run: FollowedRun, group: Group, layout: Layout, size: ChangeSize | None
) -> list[Text]:
    """What the run is about, and what it does now or said last: on one line if they fit."""
    is_working = run.overall in ACTIVE
    if run.is_conversation:
        headline = Text(run.topic)
        words = run.activity or _last_words(run, with_questions=bool(run.open_prompts))
    else:
        headline, words = _progress(run, is_working), _last_words(run)
    doings = Text(one_line(words, 300), "info" if run.activity else "muted")
    has_gone_wrong = run.overall in (State.ABORTED, State.FAILED)
    if has_gone_wrong:
        is_gone = is_cut_short(run.state, run.absence)
        doings = Text("its process is gone" if is_gone else STATES[run.overall].word, "bad")
    if size:
        changes = Text(f"{counted(size.files, 'file')} ") + counts_text(size.added, size.removed)
        changes.rstrip()
        parts = (doings, changes) if has_gone_wrong else (changes, doings)
        doings = Text(" · ", "muted").join(part for part in parts if part)
    if not doings:
        return [headline]
    if not run.is_conversation and list(run.state.stages) == [headline.plain]:
        return [doings]  # the row has named that stage already
    room = layout.words - 3
    if headline.cell_len + doings.cell_len > room:
        if layout.is_roomy and group in (Group.WORKING, Group.JUST_FINISHED):
            return [headline, doings]
        if is_working or has_gone_wrong:  # which must not be pushed off the edge
            headline.truncate(max(room // 2, room - doings.cell_len), overflow="ellipsis")
    return [Text.assemble(headline, (" · ", "muted"), doings)]


def _progress(run: FollowedRun, is_working: bool) -> Text:
    """Of a run of stages: the loop and gate of the one at work, or else how many are done."""
    stage = _foremost_stage(run)
    if stage and is_working:
        latest = sorted((stage, *stage.steps.values()), key=lambda unit: -(unit.last_heard or 0))
        loop = next((iterations(u, "info", 14) for u in (stage, *latest) if u.iteration), None)
        gate = next((unit.gate for unit in latest if unit.gate), None)
        facts = [loop, Text.assemble(*gate_parts(gate, in_short=True)) if gate else None]
        if any(facts):
            return Text(" · ").join(fact for fact in facts if fact)
    stages = [stage for stage in run.state.stages.values() if stage.state is not State.SKIPPED]
    done = sum(stage.state is State.DONE for stage in stages)
    count = f" · {done}/{len(stages)} stages done" if len(stages) > 1 else ""
    return Text(one_line(run.name, 60) + count)


def _last_words(run: FollowedRun, with_questions: bool = True) -> str:
    """The newest text from the agent. That of a conversation's request is its title already."""

    def is_agents(message: Message) -> bool:
        return not (message.sender.is_user or (run.is_conversation and message.is_dispatch))

    for message in run.state.messages[: -_LOOKED_BACK - 1 : -1]:
        if message.text and not message.sender.is_user:
            is_question = message.asks or message.status is Status.BLOCKED
            is_told = is_agents(message) and (with_questions or not is_question)
            return message.text if is_told and not _is_closed_question(run, message) else ""
    return ""


def _is_closed_question(run: FollowedRun, message: Message) -> bool:
    """Whether it was answered, withdrawn or abandoned. A notice stays true once it is seen."""
    prompt = run.state.prompts.all.get(message)
    return (
        prompt is not None and prompt.kind is not PromptKind.ACK and prompt not in run.open_prompts
    )


def _remarks(session: Session, entry: Entry, width: int) -> Iterator[Text]:
    """What the user has sent and is not yet picked up, and whatever else is out of the ordinary."""
    run = entry.run
    if run.out_of_reach_since is not None:
        away = duration(session.now() - run.out_of_reach_since)
        yield Text(f"! its machine is out of reach for {away}", "warn")
    if not run.is_loaded or entry.group in (Group.LEFT_OPEN, Group.OLDER):
        return
    undelivered = list(run.state.prompts.undelivered.values())
    if unheard := [r for r in undelivered if r.verdict.decision is Decision.MESSAGE]:
        what = "your message" if len(unheard) == 1 else f"your {len(unheard):,} messages"
        when = when_heard(run, unheard[-1].stage)
        yield from wrapped(Text(f"✉ It will hear {what} {when}", "accent"), width, 2)
    if run.state.prompts.aborts:
        yield Text("■ Asked to stop", "bad")
    replies = (r.message for r in undelivered if r.prompt)
    if any(session.now() - run.time_of(reply) > LATE for reply in replies):
        yield Text("! your reply is not picked up", "warn")
    if run.unreadable and not entry.trouble:
        yield Text(f"! {counted(len(run.unreadable), 'message')} cannot be read", "warn")
    stage = _foremost_stage(run) if entry.group is Group.WORKING else None
    if stage and (silence := silence_of(session, run, stage)):
        yield Text(silence, "warn")
