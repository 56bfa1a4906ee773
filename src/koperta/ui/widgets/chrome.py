"""The main screen's frame: header, banner, news, key bar, and what it shows before any message."""

from collections.abc import Iterator

from rich.text import Text

from koperta.inbox.roster import Group, state_for_user
from koperta.protocol.times import clock_time
from koperta.run.units import State
from koperta.supervisor.all_projects import AllProjectsSource
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, duration, one_line
from koperta.ui.dialogs.catch_up import summary
from koperta.ui.render.rows import BLANK, Row, prose, row
from koperta.ui.render.words import STATES
from koperta.ui.run.stages import progress_bar
from koperta.ui.session import Session
from koperta.ui.widgets.bar import Spot, hint, plain_hint


def header(session: Session, run: FollowedRun | None) -> tuple[list[Spot], list[Spot]]:
    """Above one run, or with None above the board."""
    left = [Spot(Text.assemble((" ✉ koperta ", "info.filled"), " "))]
    if session.label:
        left.append(Spot(Text.assemble((session.label, "accent.strong"), "  ")))
    if run:
        branch = f" on {one_line(run.state.branch, 60)}" if run.state.branch else ""
        left.append(Spot(Text.assemble((run.label, "bold"), (branch, "muted"))))
    elif projects := session.roster.project_labels:
        place = counted(len(projects), "project") if len(projects) > 1 else one_line(projects[0])
        left.append(Spot(Text(f"Runs in {place}", "bold")))
    right = [Spot(Text.assemble(" ", _mode(session), " "))]
    if count := len(session.queue if run else session.roster.entries(Group.NEEDS_YOU)):
        text = f" ▲ {count} need{'s' if count == 1 else ''} you{_longest_wait(session)} "
        right.append(Spot(Text.assemble((text, "warn.filled")), "app.prompt"))
    elif run and run.is_loaded and run.overall is not State.PENDING:
        right.append(Spot(Text.assemble(" ", STATES[state_for_user(run)].label, " ")))
    return left, right


def _longest_wait(session: Session) -> str:
    if not (queue := session.queue):
        return ""
    return f" ({duration(session.now() - queue[0].run.time_of(queue[0].prompt.request))})"


def _mode(session: Session) -> Text:
    if (progress := session.supervisor.progress) is not None:
        return Text.assemble("reading ", progress_bar(progress, 10, "info"), f" {progress:.0%}")
    if player := session.player:
        state = f"▶ replay {player.speed:g}×" if player.is_playing else "‖ paused"
        place = f" {player.position}/{player.length} {clock_time(player.now or None)}"
        return Text.assemble((state, "accent.strong"), place)
    if session.roster.outages:
        return Text("! not all live", "warn")
    return Text.assemble(("● read-only", "accent") if session.read_only else ("● live", "ok"))


def banner_rows(session: Session, can_dismiss: bool) -> Iterator[Row]:
    """What has gone wrong. Above a prompt it cannot be dismissed, and keeps to one row.

    A fault in the rules or a lost connection stays until it is mended.
    """
    faults = [*session.supervisor.rules.faults, *session.roster.outages]
    # The board gives each trouble a row of its own.
    troubles = [] if session.shows_board and can_dismiss else session.roster.troubles(session.run)
    if faults and (can_dismiss or not troubles):
        more = f" ({len(faults) - 1} more)" if len(faults) > 1 else ""
        text = f"✖ {one_line(faults[0], 400)}{more}"
        yield row((text, "bold"), hang=2 if can_dismiss and not troubles else None)
    if not troubles:
        return
    first = troubles[0]
    place = f"{first.run.label}: " if len(session.supervisor.runs) > 1 else ""
    title, detail = (f"✖ {place}{one_line(first.title)}", "bold"), one_line(first.detail, 1000)
    notes = [f"{len(troubles) - 1} more"] if len(troubles) > 1 else []
    if not can_dismiss:
        yield row(title, "  ", detail, right=" ".join(notes))
        return
    yield row(
        title, right=" " + " · ".join([*notes, f"{session.keymap.key('dismiss_banner')} Dismiss"])
    )
    if detail:
        yield row("  ", detail, hang=2)


def news_rows(session: Session) -> Iterator[Row]:
    """One sentence on what has finished, failed or been decided since the user left."""
    tally = session.roster.news
    names_fit = not session.shows_board and len(session.supervisor.runs) == 1
    if told := summary(tally, len(session.queue), with_names=names_fit):
        key = Text.assemble(
            (session.keymap.key("news"), "info.strong"), "\N{NO-BREAK SPACE}Details"
        )
        yield row(("Since you left: ", "bold"), told, "  ", key, hang=2)


def key_bar(session: Session, has_trouble_in_hand: bool) -> tuple[list[Spot], list[Spot]]:
    """The keys in order of use, since a narrow terminal drops the last."""
    run, has_others = session.run, len(session.supervisor.runs) > 1
    steering = [] if session.read_only else ["message", "review", "abort_stage"]
    hints = []
    if session.player:
        actions = ["pause", "step", "step_back", "faster", "slower", "filter"]
    elif session.shows_board:
        hints.append(plain_hint("Enter", "Open"))
        actions = [*(["dismiss_banner"] if has_trouble_in_hand else []), *steering, "filter"]
    else:
        actions = ["prompt"] if session.queue or not has_others else []
        actions += [*(["overview"] if has_others else []), *steering, "filter"]
    actions += ["timeline", "raw", "decisions", "thread", "problems", "drafts", "rules", "copy"]
    labels = {"abort_stage": "Stop"} if session.shows_board or (run and run.is_conversation) else {}
    hints += [hint(session.keymap, action, labels.get(action, "")) for action in actions]
    return hints, [hint(session.keymap, "help"), hint(session.keymap, "quit")]


def empty_rows(session: Session) -> Iterator[Row]:
    run = session.run
    if not run and (session.supervisor.runs or not session.supervisor.has_looked):
        yield row(("Looking for runs…", "bold"))
        return
    if run and not run.is_loaded:
        yield row(("Reading the run…", "bold"))
        return
    yield row(("No messages yet. Watching:", "bold"))
    yield BLANK
    sources = session.supervisor.sources
    for place in [run.key] if run else [place for source in sources for place in source.places]:
        yield from prose(place, "info", indent=2)
    yield BLANK
    advice = (
        "A run shows here as soon as it starts: a connected coding agent's conversation, "
        "refactor-result<N>/komunikacja, .koperta/<name>, or a folder of envelopes. "
        "A JSON Lines file must be named as the PATH."
    )
    yield from prose("The first message shows here as it is written." if run else advice, "muted")
    yield BLANK
    commands = {"demo ": "try it on a simulated run", "init ": "connect a project"}
    if not any(isinstance(source, AllProjectsSource) for source in sources):
        commands["--all"] = "watch every project at once"
    for command, purpose in commands.items():
        yield row((f"  koperta {command}", "accent"), (f"   {purpose}", "muted"))
