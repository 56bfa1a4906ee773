"""The selected run in brief, under the board: where it stands, and its newest messages."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from koperta.inbox.inbox import Inbox
from koperta.inbox.one_run import worth_reading
from koperta.inbox.summary import state_for_user
from koperta.masking import masked_start
from koperta.protocol.message import Message
from koperta.protocol.times import clock_time
from koperta.protocol.vocabulary import Action
from koperta.run.units import ACTIVE
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.steering import when_heard
from koperta.text import one_line
from koperta.ui.board.rows import silent_for
from koperta.ui.render.rows import BLANK, Row, fitted, prose, row
from koperta.ui.render.words import STATES
from koperta.ui.run.feed_rows import look_of, plain_row
from koperta.ui.run.stages import stage_rows

_STAGES_WIDTH = 60
_ROOMY = 5  # rows from which the facts may take two
_LEAST_FEED = 1  # rows kept above an agent's last message
_LOOKED_BACK = 200  # messages


def preview_rows(inbox: Inbox, run: FollowedRun | None, width: int, height: int) -> list[Row]:
    if run is None:
        advice = "Old finished runs fold away here. `koperta prune` removes old conversations."
        return [row((advice, "muted"), hang=0)] if inbox.older_count else []
    if not run.is_loaded:
        return [row(("Reading the run…", "muted"))]
    facts = row(Text(" · ", "muted").join(_facts(inbox, run)), hang=2)
    rows = [row(line) for line in fitted(facts, width)[: 1 if height < _ROOMY else 2]]
    if not run.kind.has_one_agent or any(stage.steps for stage in run.state.stages.values()):
        stages_width = min(width, _STAGES_WIDTH)
        stages = islice(stage_rows(inbox, run, stages_width), height)
        lines = [row(line) for item in stages for line in fitted(item, stages_width)]
        if len(lines) + 6 <= height:
            rows += [BLANK, *lines, BLANK]
    told = worth_reading(run, run.state.messages[-_LOOKED_BACK:])
    room = max(1, height - len(rows))
    answer = _answer_rows(run, told[-1], width, room - _LEAST_FEED) if told else []
    newest = (told[:-1] if answer else told)[-(room - len(answer)) :]
    return rows + [plain_row(message, run.kind, width) for message in newest] + answer


def _answer_rows(run: FollowedRun, last: Message, width: int, most: int) -> list[Row]:
    """The message that ends an agent's turn, line for line, if there is room for more than one."""
    if not (run.kind.has_one_agent and last.action == Action.STAGE_DONE and last.text) or most < 2:
        return []
    start = Text.assemble((clock_time(last.time), "muted"), " ", look_of(last).mark, " ")
    wrapped = (
        line
        for item in prose(masked_start(last.text, 20_000))
        for line in fitted(item, width - start.cell_len)
    )
    lines = list(islice(wrapped, most + 1))
    if len(lines) > most:
        lines[most - 1 :] = [Text("… and more", "muted")]
    return [row(start, lines[0]), *(row(" " * start.cell_len, line) for line in lines[1:])]


def _facts(inbox: Inbox, run: FollowedRun) -> Iterator[Text]:
    yield Text(*STATES[state_for_user(run)].label)
    if run.kind.has_one_agent:
        branch = f" on {one_line(run.state.branch, 60)}" if run.state.branch else ""
        yield Text(run.agent_name + branch)
    if run.state.messages:
        yield Text(f"last heard {silent_for(inbox, run)} ago", "muted")
    if run.kind.has_one_agent and run.overall not in ACTIVE:
        yield Text(f"hears a message {when_heard(run)}", "muted")
