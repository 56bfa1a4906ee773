"""A message as one row of the feed: in plain words, or as the protocol has it."""

from rich.text import Text

from koperta.inbox.wording import actor_of, deed_of, in_one_row
from koperta.protocol.address import Address
from koperta.protocol.message import Message
from koperta.protocol.times import clock_time
from koperta.protocol.vocabulary import Action
from koperta.run.kinds import RunKind
from koperta.run.units import State
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.ui.render.rows import Row, padded, row
from koperta.ui.render.words import DECISIONS, STATES, STATUSES, Look

_ANSWERED = Look("?", "answered", "muted")
_CLOSED = Look("○", "closed", "muted")
_ROOMY_COLUMNS = 100  # From this width the names get more room.
_CLOCK_COLUMNS = 9  # The space after a row's time counts too.


def look_of(message: Message) -> Look:
    if message.verdict:
        return DECISIONS[message.verdict.decision]
    if message.action == Action.USER_WITHDRAWN:
        return _CLOSED
    if message.action in (Action.STAGE_ABORT, Action.STAGE_ABORTED):
        return STATES[State.ABORTED]
    look = STATUSES[message.status]
    return look._replace(glyph="▲", style="warn") if message.asks and look.style != "bad" else look


def entry_rows(run: FollowedRun, message: Message, width: int) -> list[Row]:
    """One entry of the feed: a message, and if it was a question, the reply under it."""
    prompt = run.state.prompts.all.get(message)
    if prompt is None or not run.why_closed(prompt):
        return [plain_row(message, run.kind, width)]
    outcome = _ANSWERED if prompt.reply else _CLOSED
    rows = [plain_row(message, run.kind, width, outcome)]
    if prompt.reply:
        reply = plain_row(prompt.reply.message, run.kind, width).text[_CLOCK_COLUMNS:]
        rows.append(row(("╰ ".rjust(_CLOCK_COLUMNS), "muted"), reply))
    return rows


def plain_row(message: Message, kind: RunKind, width: int, outcome: Look | None = None) -> Row:
    """A question that is settled has the mark of its `outcome`, and no longer calls."""
    look, said = look_of(message), in_one_row(message, kind)
    start = Text.assemble((clock_time(message.time), "muted"), " ", (outcome or look).mark, " ")
    if outcome and look.style == "warn":
        look = look._replace(style="")
    if kind.is_transcript:
        return row(start, _as_talk(message, said))
    return row(start, _in_columns(message, said, look.style, width))


def _in_columns(message: Message, said: str, style: str, width: int) -> Text:
    name_width, deed_width = (20, 16) if width >= _ROOMY_COLUMNS else (14, 9)
    name = (actor_of(message), "accent.strong" if message.sender.is_user else "")
    deed = deed_of(message)
    if said and len(deed) > deed_width:
        deed += ":"  # It runs into the words' column.
    return Text.assemble(padded(name, name_width), " ", (deed.ljust(deed_width), style), " ", said)


def _as_talk(message: Message, said: str) -> Text:
    actor = actor_of(message)
    if message.sender.is_user:
        deed_text = f"{actor} {deed_of(message)}".capitalize() + (": " if said else "")
        return Text.assemble((deed_text, "accent.strong"), said)
    subagent = f"{actor.partition('.')[2]}: " if message.sender.is_step else ""
    is_turn = message.action in (Action.STAGE_START, Action.STAGE_RESUME, Action.STAGE_DONE)
    words = (said, "bold" if is_turn else "") if said else (deed_of(message).capitalize(), "muted")
    return Text.assemble((subagent, "muted"), words)


def route(message: Message) -> Text:
    def end(address: Address) -> tuple[str, str]:
        if address.is_user:
            return "you", "accent.strong"
        if address.is_orchestrator:
            return "orc", "muted"
        return one_line(address.name, 40) or "?", ""

    return Text.assemble(end(message.sender), (" → ", "muted"), end(message.recipient))


def protocol_row(message: Message, width: int) -> Row:
    look, is_roomy = look_of(message), width >= _ROOMY_COLUMNS
    return row(
        (clock_time(message.time), "muted"),
        " ",
        padded(route(message), 24 if is_roomy else 17),
        " ",
        look.mark,
        " ",
        padded((one_line(message.action, 40), look.style), 16 if is_roomy else 13),
        " ",
        (one_line(message.id, 60), "muted"),
        " ",
        in_one_row(message),
    )
