"""The header and the banner, which stand above the main screen and above a prompt."""

from collections.abc import Iterator

from rich.text import Text

from koperta.inbox.inbox import Group
from koperta.inbox.summary import state_for_user
from koperta.protocol.times import clock_time
from koperta.run.units import State
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, duration, one_line
from koperta.ui.render.rows import Row, row
from koperta.ui.render.words import STATES, progress_bar
from koperta.ui.session import Session
from koperta.ui.widgets.bar import Spot


def header(session: Session, run: FollowedRun | None) -> tuple[list[Spot], list[Spot]]:
    """Above one run, or with None above the board."""
    left = [Spot(Text.assemble((" ✉ koperta ", "info.filled"), " "))]
    if session.label:
        left.append(Spot(Text.assemble((session.label, "accent.strong"), "  ")))
    if run:
        branch = f" on {one_line(run.state.branch, 60)}" if run.state.branch else ""
        left.append(Spot(Text.assemble((run.label, "bold"), (branch, "muted"))))
    elif projects := session.inbox.project_labels:
        place = counted(len(projects), "project") if len(projects) > 1 else one_line(projects[0])
        left.append(Spot(Text(f"Runs in {place}", "bold")))
    right = [Spot(Text.assemble(" ", _mode(session), " "))]
    if count := len(session.inbox.queue if run else session.inbox.entries(Group.NEEDS_YOU)):
        text = f" ▲ {count} need{'s' if count == 1 else ''} you{_longest_wait(session)} "
        right.append(Spot(Text.assemble((text, "warn.filled")), "app.prompt"))
    elif run and run.is_loaded and run.overall is not State.PENDING:
        right.append(Spot(Text.assemble(" ", STATES[state_for_user(run)].label, " ")))
    return left, right


def _longest_wait(session: Session) -> str:
    if not (queue := session.inbox.queue):
        return ""
    return f" ({duration(session.inbox.now() - queue[0].run.time_of(queue[0].prompt.request))})"


def _mode(session: Session) -> Text:
    if (progress := session.supervisor.progress) is not None:
        return Text.assemble("reading ", progress_bar(progress, 10, "info"), f" {progress:.0%}")
    if player := session.player:
        state = f"▶ replay {player.speed:g}×" if player.is_playing else "‖ paused"
        place = f" {player.position}/{player.length} {clock_time(player.now or None)}"
        return Text.assemble((state, "accent.strong"), place)
    if session.inbox.outages:
        return Text("! not all live", "warn")
    return Text.assemble(("● read-only", "accent") if session.read_only else ("● live", "ok"))


def banner_rows(session: Session, can_dismiss: bool) -> Iterator[Row]:
    """What has gone wrong. Above a prompt it cannot be dismissed, and keeps to one row.

    A fault in the rules or a lost connection stays until it is mended.
    """
    faults = session.inbox.faults
    # The board gives each trouble a row of its own.
    troubles = [] if session.shows_board and can_dismiss else session.inbox.troubles(session.run)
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
