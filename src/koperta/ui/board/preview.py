"""The selected run in brief, under the board: where it stands, and its newest messages."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from koperta.inbox.inbox import Inbox
from koperta.inbox.one_run import worth_reading
from koperta.inbox.story import latest_in_story
from koperta.inbox.summary import state_for_user
from koperta.inbox.transcript import Page
from koperta.supervisor.followed import FollowedRun
from koperta.ui.board.rows import silent_for
from koperta.ui.render.entries import entry_lines
from koperta.ui.render.rows import BLANK, Row, fitted, row
from koperta.ui.render.words import STATES, YOUR_TURN
from koperta.ui.run.feed_rows import entry_rows
from koperta.ui.run.stages import stage_rows

_STAGES_WIDTH = 60
_ROOMY_ROWS = 5  # From this height the facts may take two rows.
_MESSAGES_LOOKED_AT = 200


def preview_rows(
    inbox: Inbox, run: FollowedRun | None, page: Page | None, width: int, height: int
) -> list[Row]:
    """`page` is the transcript, if the run is a conversation."""
    if run is None:
        advice = "Old finished runs fold away here. `koperta prune` removes old conversations."
        return [row((advice, "muted"), hang=0)] if inbox.older_count else []
    if not run.is_loaded:
        return [row(("Reading the run…", "muted"))]
    facts = row(Text(" · ", "muted").join(filter(None, _facts(inbox, run, page))), hang=2)
    rows = [row(line) for line in fitted(facts, width - 1)[: 1 if height < _ROOMY_ROWS else 2]]
    if any(run.kind.parts(run.state)):
        stages_width = min(width, _STAGES_WIDTH)
        stages = islice(stage_rows(inbox, run, stages_width), height)
        lines = [row(line) for item in stages for line in fitted(item, stages_width)]
        if len(lines) + 6 <= height:
            rows += [BLANK, *lines, BLANK]
    room = max(1, height - len(rows))
    if page:
        return rows + _transcript_rows(page, width, room)
    told = worth_reading(run, latest_in_story(run, _MESSAGES_LOOKED_AT))[-room:]
    return rows + [line for m in told for line in entry_rows(run.owner_of(m), m, width)][-room:]


def _transcript_rows(page: Page, width: int, room: int) -> list[Row]:
    """Give as much of a conversation's end as fits."""
    lines: list[Text] = []
    for entry in reversed(page.entries):
        lines[:0] = (line for line in entry_lines(entry, width) if line.plain.strip())
        if len(lines) >= room:
            break
    return [row(line) for line in lines[-room:]]


def _facts(inbox: Inbox, run: FollowedRun, page: Page | None) -> Iterator[Text]:
    yield Text(*(YOUR_TURN if inbox.unseen.turn_end(run) else STATES[state_for_user(run)]).label)
    yield Text(run.kind.agent_and_branch(run.state, run.name))
    if page and page.usage.text:
        yield Text(page.usage.text, "muted")
    if run.state.messages:
        yield Text(f"last active {silent_for(inbox, run)} ago", "muted")
    yield Text(run.kind.idle_outlook(run.state, run.absence), "muted")
