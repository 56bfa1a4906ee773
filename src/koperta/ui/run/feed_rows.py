"""A message as one row of the feed: in plain words, or as the protocol has it."""

from rich.text import Text

from koperta.inbox.asked import asked_in
from koperta.inbox.news import is_by_rule
from koperta.protocol.address import Address
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.times import clock_time
from koperta.protocol.vocabulary import COMPLETIONS, Action, Decision, Status, is_test_request
from koperta.text import one_line
from koperta.ui.render.rows import Row, padded, row
from koperta.ui.render.words import DECISIONS, STATUSES, Look

_MOST_IN_A_ROW = 300  # characters
_ROOMY = 100  # columns from which the names get more of them
_IN_OWN_WORDS = (Decision.ANSWERED, Decision.MESSAGE)
_DEEDS: dict[str, str] = {
    Action.USER_INPUT: "asks",
    Action.USER_APPROVAL: "asks",
    Action.USER_NOTICE: "tells you",
    Action.USER_RECEIVED: "has your reply",
    Action.USER_WITHDRAWN: "no longer asks",
    Action.STAGE_DONE: "finished",
    Action.STEP_DONE: "finished",
    Action.STEP_PROGRESS: "reports",
    Action.STAGE_ABORTED: "stopped",
    Action.ERROR_CRITICAL: "failed",
    Action.STAGE_START: "starts",
    Action.STEP_START: "starts",
    Action.IMPL_START: "starts",
    Action.STEP_STOP: "is told to stop",
    Action.STAGE_RESUME: "goes on",
    Action.STAGE_ABORT: "is aborted",
}


def look_of(message: Message) -> Look:
    if message.verdict:
        return DECISIONS[message.verdict.decision]
    if message.action == Action.USER_WITHDRAWN:
        return Look("○", "withdrawn", "muted")
    look = STATUSES[message.status]
    return look._replace(glyph="▲", style="warn") if message.asks and look.style != "bad" else look


def words_of(message: Message) -> str:
    return message.verdict.answer if message.verdict else message.text


def in_one_row(message: Message, in_conversation: bool = False) -> str:
    """Its words. A request's line ends are marked, as they may separate commands."""
    if not (message.asks and isinstance(message, WholeMessage)):
        return one_line(words_of(message)[: _MOST_IN_A_ROW + 1], _MOST_IN_A_ROW)
    verb, words = asked_in(message, in_conversation)
    lead = {"Run": "Run this? ", "Plan": "Plan: " if in_conversation else ""}.get(verb, "")
    lines = words.strip()[: _MOST_IN_A_ROW + 1].split("\n")
    return one_line(lead + " ↵ ".join(line for line in lines if line.strip()), _MOST_IN_A_ROW)


def actor_of(message: Message) -> str:
    """Whom a message is about: its sender, or the stage that the orchestrator commands."""
    if message.sender.is_user:
        return "a rule" if is_by_rule(message) else "you"
    is_command = message.sender.is_orchestrator and message.recipient.stage and not message.asks
    return one_line((message.recipient if is_command else message.sender).name, 40)


def deed_of(message: Message) -> str:
    """What its actor did, in a word or three. An action that koperta does not know stays."""
    if message.verdict:
        decision = message.verdict.decision
        return "wrote" if decision is Decision.MESSAGE else DECISIONS[decision].word
    if message.action in COMPLETIONS and message.status is Status.FAILED:
        return "failed"
    if message.action == Action.TASK_EXECUTE:
        return "gets a task" if message.is_dispatch else "answers a task"
    if is_test_request(message.action) and message.status is Status.BLOCKED:
        return "needs test work"
    return _DEEDS.get(message.action) or one_line(message.action, 40)


def plain_row(message: Message, in_conversation: bool, width: int) -> Row:
    look, said = look_of(message), in_one_row(message, in_conversation)
    start = Text.assemble((clock_time(message.time), "muted"), " ", look.mark, " ")
    actor = actor_of(message)
    if message.verdict and message.verdict.decision not in _IN_OWN_WORDS:
        # The words of a yes or a no begin by repeating the decision.
        said = said.removeprefix(f"{look.word.capitalize()}.").strip()
    if not in_conversation:
        name_width, deed_width = (20, 16) if width >= _ROOMY else (14, 9)
        name = padded((actor, "accent.strong" if message.sender.is_user else ""), name_width)
        deed = deed_of(message)
        if said and len(deed) > deed_width:
            deed += ":"  # it runs into the words' column
        return row(start, name, " ", (deed.ljust(deed_width), look.style), " ", said)
    if message.sender.is_user:
        deed_text = f"{actor} {deed_of(message)}".capitalize() + (": " if said else "")
        return row(start, (deed_text, "accent.strong"), said)
    subagent = f"{actor.partition('.')[2]}: " if message.sender.is_step else ""
    is_turn = message.action in (Action.STAGE_START, Action.STAGE_RESUME, Action.STAGE_DONE)
    words = (said, "bold" if is_turn else "") if said else (deed_of(message).capitalize(), "muted")
    return row(start, (subagent, "muted"), words)


def route(message: Message) -> Text:
    def end(address: Address) -> tuple[str, str]:
        if address.is_user:
            return "you", "accent.strong"
        if address.is_orchestrator:
            return "orc", "muted"
        return one_line(address.name, 40) or "?", ""

    return Text.assemble(end(message.sender), (" → ", "muted"), end(message.recipient))


def protocol_row(message: Message, width: int) -> Row:
    look, is_roomy = look_of(message), width >= _ROOMY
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
