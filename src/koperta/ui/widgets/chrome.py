"""The header and the banner, which stand above the main screen and above a prompt."""

from collections.abc import Iterator

from rich.text import Text

from koperta.inbox.inbox import Group, Inbox
from koperta.inbox.summary import state_for_user
from koperta.inbox.troubles import Trouble
from koperta.protocol.times import clock_time
from koperta.run.units import State
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, duration, one_line
from koperta.ui.render.rows import Row, row, trimmed, wrapped
from koperta.ui.render.words import STATES, YOUR_TURN, progress_bar
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.widgets.bar import Bar, BarItem


class Header(Bar):
    """A screen's top row."""

    app: ServiceApp

    def __init__(self, inbox: Inbox) -> None:
        super().__init__("header")
        self._inbox = inbox

    def sync(self, run: FollowedRun | None) -> None:
        """`run` is None above the board."""
        inbox = self._inbox
        left = [BarItem(Text.assemble((" ✉ koperta ", "info.filled"), " "))]
        if self.app.label:
            left.append(BarItem(Text.assemble((self.app.label, "accent.strong"), "  ")))
        if run:
            branch = (run.host or run).state.branch
            branch = f" on {one_line(branch, 60)}" if branch else ""
            branch = f" · {run.host.agent_name}{branch}" if run.host else branch
            left.append(BarItem(Text.assemble((run.label, "bold"), (branch, "muted"))))
        elif projects := inbox.project_labels:
            place = (
                counted(len(projects), "project") if len(projects) > 1 else one_line(projects[0])
            )
            left.append(BarItem(Text(f"Runs in {place}", "bold")))
        right = [BarItem(Text.assemble(" ", _mode(inbox, self.app.read_only), " "))]
        if count := len(inbox.queue if run else inbox.entries(Group.NEEDS_YOU)):
            text = f" ▲ {count} need{'s' if count == 1 else ''} you{_longest_wait(inbox)} "
            right.append(BarItem(Text.assemble((text, "warn.filled")), "app.prompt"))
        elif run and (count := sum(bool(e.turn_end) for e in inbox.entries(Group.NEEDS_YOU))):
            is_only_this = count == 1 and inbox.unseen.turn_end(run)
            where = "" if is_only_this else f" in {counted(count, 'run')}"
            text = f" {YOUR_TURN.label[0]}{where} "
            right.append(BarItem(Text.assemble((text, "warn.filled")), "screen.overview"))
        elif run and run.is_loaded and run.overall is not State.PENDING:
            right.append(BarItem(Text.assemble(" ", STATES[state_for_user(run)].label, " ")))
        self.show(left, right)


def _longest_wait(inbox: Inbox) -> str:
    if not (queue := inbox.queue):
        return ""
    return f" ({duration(inbox.now() - queue[0].run.time_of(queue[0].prompt.request))})"


def _mode(inbox: Inbox, read_only: bool) -> Text:
    if (progress := inbox.supervisor.progress) is not None:
        return Text.assemble("reading ", progress_bar(progress, 10, "info"), f" {progress:.0%}")
    if player := inbox.player:
        state = f"▶ replay {player.speed:g}×" if player.is_playing else "‖ paused"
        place = f" {player.position}/{player.length} {clock_time(player.now or None)}"
        return Text.assemble((state, "accent.strong"), place)
    if inbox.outages:
        return Text("! not all live", "warn")
    return Text.assemble(("● read-only", "accent") if read_only else ("● live", "ok"))


def banner_rows(
    inbox: Inbox,
    troubles: list[Trouble],
    dismiss_key: str = "",
    answer_key: str = "",
    width: int = 0,
) -> Iterator[Row]:
    """Say what has gone wrong. With no key to dismiss it, as at a prompt, it keeps to one row.

    With such a key, the title wraps to `width`.
    """
    faults, can_dismiss = inbox.faults, bool(dismiss_key)
    if faults and (can_dismiss or not troubles):
        more = f" ({len(faults) - 1} more)" if len(faults) > 1 else ""
        text = f"✖ {one_line(faults[0], 400)}{more}"
        yield row((text, "bold"), hang=2 if can_dismiss and not troubles else None)
    if not troubles:
        return
    first = troubles[0]
    # The run's name comes second, since a long one would push the title out of a single row.
    place = f" · {first.run.label}" if len(inbox.supervisor.runs) > 1 else ""
    title, detail = (f"✖ {one_line(first.title)}{place}", "bold"), one_line(first.detail, 1000)
    notes = [f"{len(troubles) - 1} more"] if len(troubles) > 1 else []
    if not can_dismiss:
        yield row(title, "  ", detail, right=" ".join(notes))
        return
    if answer_key and first.takes_answer:
        notes.append(f"{answer_key} Answer")
    hints = " " + " · ".join([*notes, f"{dismiss_key} Dismiss"])
    top, *rest = trimmed(wrapped(Text(*title), width - len(hints) - 1, hang=2))
    yield row(top, right=hints)
    yield from map(row, rest)
    if detail:
        yield row("  ", detail, hang=2)
