"""The main screen's own words: its news, its key bar, and what it shows before any message."""

from collections.abc import Iterator

from rich.text import Text

from koperta.inbox.inbox import Entry, Inbox
from koperta.inbox.news import Subjects, Tally
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import AllProjectsSource
from koperta.supervisor.supervisor import Supervisor
from koperta.text import one_line
from koperta.ui.keys import Keymap
from koperta.ui.main.selection import Selection
from koperta.ui.render.rows import BLANK, Row, prose, row
from koperta.ui.widgets.bar import BarItem, hint, plain_hint

_MOST_NAMED = 3


def _news_sentence(news: Tally, waiting: int, with_names: bool) -> Text:
    """Empty if there is nothing to tell but what waits, which the header says."""

    def named(subjects: Subjects) -> str:
        if with_names and not subjects.agents and len(subjects.stages) <= _MOST_NAMED:
            return ", ".join(one_line(name, 30) for name in subjects.stages)
        count = subjects.agents + len(subjects.stages)
        return f"{count:,}" if count else ""

    parts = []
    if finished := named(news.finished):
        parts.append(Text(f"{finished} finished", "ok"))
    if failed := named(news.failed):
        parts.append(Text(f"{failed} failed", "bad"))
    if news.by_rule:
        parts.append(Text(f"{news.by_rule:,} decided by a rule", "accent"))
    if parts and waiting:
        parts.append(Text(f"{waiting:,} waiting", "warn"))
    return Text(" · ").join(parts)


def news_rows(inbox: Inbox, keymap: Keymap, shows_board: bool) -> Iterator[Row]:
    """One sentence on what has finished, failed or been decided since the user left."""
    tally = inbox.news
    names_fit = not shows_board and len(inbox.supervisor.runs) == 1
    if told := _news_sentence(tally, len(inbox.queue), with_names=names_fit):
        key = Text.assemble((keymap.key("news"), "info.strong"), "\N{NO-BREAK SPACE}Details")
        yield row(("Since you left: ", "bold"), told, "  ", key, hang=2)


def key_bar(
    selection: Selection,
    keymap: Keymap,
    read_only: bool,
    entry: Entry | None,
    shows_transcript: bool,
) -> tuple[list[BarItem], list[BarItem]]:
    """The keys in order of use, since a narrow terminal drops the last.

    `entry` is the board's selected row.
    """
    inbox, shows_board = selection.inbox, selection.shows_board
    has_others = sum(run.job is run for run in inbox.supervisor.runs[:4]) > 1
    prompt = ["prompt"] if inbox.queue else []
    overview = ["overview"] if has_others else []
    steering = [] if read_only else _steering_actions(selection.run)
    if inbox.player:
        actions = ["pause", "step", "step_back", "faster", "slower", "filter"]
    elif shows_board:
        dismiss = ["dismiss_banner"] if entry and (entry.trouble or entry.turn_end) else []
        actions = [*prompt, *steering[:1], *dismiss, *steering[1:], "filter"]
    elif shows_transcript:
        actions = [*prompt, *overview, *steering[:1], "filter", *steering[1:]]
    else:
        actions = [*((prompt + overview) or ["prompt"]), *steering, "filter"]
    if shows_transcript:
        actions += [*([] if read_only else ["rename"]), "copy", "decisions", "rules"]
    else:
        actions += ["timeline", "raw", "decisions", "thread", "problems", "drafts", "rules", "copy"]
    labels = {
        "message": "Reply" if entry and entry.turn_end else "",
        "filter": "Search" if shows_transcript else "",
        "pause": "Play" if inbox.player and not inbox.player.is_playing else "",
    }
    hints = [hint(keymap, action, labels.get(action, "")) for action in actions]
    if (shows_board or shows_transcript) and not inbox.player:
        hints.insert(0, plain_hint("Enter", "Open"))
    return hints, [hint(keymap, "help"), hint(keymap, "quit")]


def _steering_actions(selected: FollowedRun | None) -> list[str]:
    actions = ["message", "review", "abort_stage", "new_agent"]
    if selected and selected.machine:
        actions.remove("review")  # A relay serves only what a prompt shows.
    run = selected and (selected.host or selected)
    if run and "window" in run.kind.own_actions and not (run.machine or run.absence.agent):
        actions.insert(0 if run.own_window_question else 3, "window")
    return actions


def empty_rows(supervisor: Supervisor, run: FollowedRun | None) -> Iterator[Row]:
    if not run and (supervisor.runs or not supervisor.has_looked):
        yield row(("Looking for runs…", "bold"))
        return
    if run and not run.is_loaded:
        yield row(("Reading the run…", "bold"))
        return
    yield row(("No messages yet. Watching:", "bold"))
    yield BLANK
    sources = supervisor.sources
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
    commands = {
        "demo ": "try it on a simulated run",
        "init ": "connect a project",
        "start": "give an agent a task",
    }
    if not any(isinstance(source, AllProjectsSource) for source in sources):
        commands["--all"] = "watch every project at once"
    for command, purpose in commands.items():
        yield row((f"  koperta {command}", "accent"), (f"   {purpose}", "muted"))
