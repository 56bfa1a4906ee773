"""A message in plain words: who did what, what a request asks, and what became of it."""

import re
from typing import Literal, NamedTuple

from koperta.inbox.markdown import is_markdown, plain_words
from koperta.masking import masked_line, masked_start
from koperta.protocol import payload
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import OWN_KEY, object_at, text_of
from koperta.protocol.vocabulary import (
    COMPLETIONS,
    RULE_PREFIX,
    Action,
    Decision,
    PromptKind,
    Status,
    is_test_request,
    word_for,
)
from koperta.run.kinds import STAGED, RunKind
from koperta.run.prompts import Closure, PromptRecord, Response
from koperta.supervisor.delivery import when_message_arrives
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line

_VERBS_BY_SUBJECT = {"plan": "Plan", "split": "Plan", "result": "Result"}
_PLAN_TITLE = re.compile(r"[\s#]*([^\s#].*)")
_ABORTED = re.compile(r"^Aborted\.")
_PLAN_CHARACTERS_READ = 1000
_ROW_CHARACTERS = 300
# A stop is worded as a request, which is true both before and after it is delivered.
_USER_DEEDS = {Decision.MESSAGE: "wrote", Decision.ABORTED: "asked to stop"}
_DEEDS: dict[str, str] = {
    Action.USER_INPUT: "asks",
    Action.USER_APPROVAL: "asks",
    Action.USER_NOTICE: "tells you",
    Action.USER_RECEIVED: "has your reply",
    Action.USER_WITHDRAWN: "no longer asks",
    Action.USER_RENAMED: "renamed it",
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
    Action.STAGE_ABORT: "is stopped",
}

Tone = Literal["ok", "warn", "muted"]


class Asked(NamedTuple):
    verb: str
    words: str  # They are as the asker wrote them, so they are not yet safe to show.


def asked_in(request: WholeMessage, kind: RunKind) -> Asked:
    asked = _asked_as_written(request, kind)
    is_prose = asked.verb != "Run" and is_markdown(request)
    return asked._replace(words=plain_words(asked.words)) if is_prose else asked


def _asked_as_written(request: WholeMessage, kind: RunKind) -> Asked:
    body, text, own_text = request.payload, request.text, kind.own_text(request)
    if request.asks is PromptKind.ACK:
        return Asked("Note", text)
    if request.action == Action.ERROR_CRITICAL:
        return Asked("Error", text)
    if request.asks is PromptKind.INPUT:
        questions = [question.text for question in payload.questions(body, text)]
        lines = [line for line in (own_text, *questions) if line] or [text]
        return Asked("Asks", "\n".join(dict.fromkeys(lines)))
    command = text_of(object_at(object_at(body, OWN_KEY), "call").get("command"))
    if command and "tool_input" in body:
        return Asked("Run", command)
    plan = None if own_text else body.get("plan")
    if isinstance(plan, str) and (title := _PLAN_TITLE.match(plan[:_PLAN_CHARACTERS_READ])):
        return Asked("Plan", title[1])
    return Asked(_VERBS_BY_SUBJECT.get(payload.subject(body), "Asks"), text)


def is_by_rule(message: Message) -> bool:
    return message.verdict is not None and message.verdict.is_by_rule


def words_of(message: Message) -> str:
    if message.verdict and message.verdict.decision is Decision.ABORTED:
        return _ABORTED.sub("Stopped.", message.verdict.answer)
    return message.verdict.answer if message.verdict else message.text


def plain_words_of(message: Message) -> str:
    """Its words with no Markdown in them. They are not yet safe to show."""
    return plain_words(words_of(message)) if is_markdown(message) else words_of(message)


def said_in(reply: Message) -> str:
    """The user's words, less the decision with which those of a yes or a no begin."""
    words = plain_words_of(reply)
    if reply.verdict is None or reply.verdict.decision in (Decision.ANSWERED, Decision.MESSAGE):
        return words
    return words.removeprefix(f"{word_for(reply.verdict.decision).capitalize()}.").strip()


def in_one_row(message: Message, kind: RunKind = STAGED) -> str:
    """Its words. A request's line ends are marked, as they may separate commands."""
    if not (message.asks and isinstance(message, WholeMessage)):
        is_form = message.verdict and message.verdict.decision is Decision.ANSWERED
        said = masked_start(said_in(message).strip(), _ROW_CHARACTERS)
        return one_line(said.replace("\n", " ↵ ") if is_form else said, _ROW_CHARACTERS + 1)
    verb, words = asked_in(message, kind)
    lead = {"Run": "Run this? ", "Plan": kind.plan_lead}.get(verb, "")
    lines = masked_start(words.strip(), _ROW_CHARACTERS).split("\n")
    return one_line(lead + " ↵ ".join(line for line in lines if line.strip()), _ROW_CHARACTERS)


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
        return _USER_DEEDS.get(decision) or word_for(decision)
    if message.action in COMPLETIONS and message.status is Status.FAILED:
        return "failed"
    if message.action == Action.TASK_EXECUTE:
        return "gets a task" if message.is_dispatch else "answers a task"
    if is_test_request(message.action):
        if message.status is Status.BLOCKED:
            return "needs test work"
        return "gets test work" if message.is_dispatch else "reports on tests"
    return _DEEDS.get(message.action) or one_line(message.action, 40)


def title_of(run: FollowedRun, message: Message) -> str:
    return run.kind.title(message, actor_of(message), deed_of(message))


def author_of(response: Response) -> str:
    by = masked_line(response.verdict.by, 100).removeprefix(RULE_PREFIX)
    return f"the rule {by}" if response.verdict.is_by_rule else by or "the user"


def delivery(run: FollowedRun, response: Response) -> tuple[str, Tone]:
    """What has become of something that the user sent, and the tone to say it in."""
    if response.is_void:
        return "does not count: the prompt had changed or was closed", "warn"
    if response.taken_by:
        return "was delivered", "ok"
    if response.verdict.decision is Decision.ACKNOWLEDGED:
        return "needs no delivery", "muted"
    if response.verdict.decision is Decision.MESSAGE:
        return f"will be delivered {when_message_arrives(run, response)}", "warn"
    return "is not delivered yet", "warn"


def fate_of(run: FollowedRun, prompt: PromptRecord) -> tuple[str, Tone]:
    closer = prompt.closed_by.sender.name if prompt.closed_by else ""
    if reply := prompt.reply:
        return f"{word_for(reply.verdict.decision).capitalize()} by {author_of(reply)}.", "muted"
    if prompt.closure is Closure.ELSEWHERE:
        return f"Closed: {closer} dealt with it.", "muted"
    if prompt.closure is Closure.REPLACED:
        return f"Closed: {closer} asked anew.", "muted"
    why = run.why_closed(prompt)
    return (f"Closed: {why}.", "muted") if why else ("▲ Waiting for you.", "warn")
