"""Which prompts are open, what closed the others, and what became of each reply."""

from collections import defaultdict
from enum import StrEnum

from msgspec import Struct

from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.verdict import Verdict
from koperta.protocol.vocabulary import DECISIONS_FOR, Action, Decision, PromptKind, word_for
from koperta.run.stages import Stages


class Closure(StrEnum):
    """Why a prompt is closed, as the end of a sentence."""

    REPLIED = "it was already {decision} by {by}"
    ELSEWHERE = "{sender} dealt with it ({id})"
    WITHDRAWN = "{sender} withdrew it"
    REPLACED = "{sender} replaced it with a newer one ({id})"
    STAGE_ABORTED = "its stage was stopped"
    STAGE_DONE = "its stage finished"


class PromptRecord(Struct, eq=False):
    """One request to the user, and what has become of it."""

    request: WholeMessage
    kind: PromptKind
    previous_with_id: "PromptRecord | None"
    closure: Closure | None = None
    closed_by: Message | None = None
    reply: "Response | None" = None

    @property
    def stage(self) -> str:
        """The stage that an abort of this prompt would stop."""
        return self.request.stage

    @property
    def why_closed(self) -> str:
        by = self.closed_by or self.request
        verdict = by.verdict
        return (self.closure.value if self.closure else "").format(
            sender=by.sender.name,
            id=by.id,
            decision=verdict and word_for(verdict.decision),
            by=f"{(verdict and verdict.by) or 'the user'} ({by.id})",
        )


class Response(Struct, eq=False):
    """One message of the user's: a reply, an abort, or words for a stage."""

    message: WholeMessage
    verdict: Verdict
    prompt: PromptRecord | None  # It is None if the response answers no prompt, or is void.
    stage: str
    taken_by: Message | None = None

    @property
    def is_void(self) -> bool:
        """Whether it was meant for another version of a request, or for one already settled."""
        return self.prompt is None and not self.stage and self.message.action != Action.USER_MESSAGE


class Prompts:
    """The prompts of a run and the user's messages, as the fold keeps them."""

    def __init__(self, stages: Stages) -> None:
        self.all: dict[Message, PromptRecord] = {}
        # The keys are sender and id, oldest first.
        self.open: dict[tuple[str, str], PromptRecord] = {}
        self.replies: dict[Message, Response] = {}
        self.undelivered: dict[Message, Response] = {}
        self.aborts: dict[Message, Response] = {}  # Only undelivered aborts are kept here.
        self._stages = stages
        self._latest: dict[str | None, PromptRecord] = {}  # The keys are ids.
        # Open approvals and inputs, by stage; undelivered replies, by asker.
        self._blocking: defaultdict[str, set[PromptRecord]] = defaultdict(set)
        self._owed: defaultdict[str, set[Response]] = defaultdict(set)

    def add_reply(
        self, message: WholeMessage, verdict: Verdict, correlated: Message | None
    ) -> Response:
        """Take in a message of the user's."""
        if verdict.request_digest:
            prompt = self.version_of(message.corr_id, verdict.request_digest)
        else:
            prompt = self.all.get(correlated) if correlated else None
        if prompt and not _may_take(prompt, verdict.decision):
            prompt = None
        standalone = message.action in (Action.STAGE_ABORTED, Action.USER_MESSAGE)
        stage = prompt.stage if prompt else verdict.stage if standalone else ""
        reply = self.replies[message] = Response(message, verdict, prompt, stage)
        if prompt:
            prompt.reply = reply
            # An orchestrator that counts by itself may file its reaction before the reply.
            reply.taken_by = prompt.closed_by
            self._close(prompt, Closure.REPLIED, message)
        if not (reply.is_void or reply.taken_by or verdict.decision is Decision.ACKNOWLEDGED):
            self.undelivered[message] = reply
            if verdict.decision is Decision.ABORTED:
                self.aborts[message] = reply
            if prompt:
                self._owed[prompt.request.sender.name].add(reply)
        return reply

    def apply(self, message: Message, correlated: Message | None) -> None:
        """Take in a message that is not the user's."""
        if self.undelivered:
            self._deliver(message, correlated)
        if self.open:
            self._close_those_settled_by(message, correlated)
        if message.asks and isinstance(message, WholeMessage):
            prompt = PromptRecord(message, message.asks, self._latest.get(message.id))
            self.all[message] = self._latest[message.id] = prompt
            self.open[message.sender.name, message.id] = prompt
            if prompt.kind is not PromptKind.ACK:
                self._blocking[message.sender.stage].add(prompt)

    def version_of(self, message_id: str | None, digest: str) -> PromptRecord | None:
        """The latest prompt with this id and exactly this content."""
        prompt = self._latest.get(message_id)
        while prompt and prompt.request.digest != digest:
            prompt = prompt.previous_with_id
        return prompt

    def pending_abort(self, stage: str | None = None) -> Response | None:
        """An abort of this stage, or of any, that has not been delivered."""
        return next((a for a in self.aborts.values() if stage in (None, a.stage)), None)

    def abort_behind(self, prompt: PromptRecord) -> Response | None:
        """The user's abort that closed this prompt's stage, if that is what happened."""
        for reply in reversed(self.replies.values()):
            is_cause = prompt.closed_by and prompt.closed_by in (reply.message, reply.taken_by)
            if is_cause and reply.verdict.decision is Decision.ABORTED:
                return reply
        return None

    def _close_those_settled_by(self, message: Message, correlated: Message | None) -> None:
        action, sender, recipient = message.action, message.sender, message.recipient
        if action == Action.STAGE_ABORT:
            self._close_stage(recipient.stage, message)
        elif action == Action.STAGE_ABORTED:
            self._close_stage(sender.stage, message)
        if correlated and (prompt := self.all.get(correlated)):
            if correlated.sender.name != sender.name:
                self._close(prompt, Closure.ELSEWHERE, message)
            elif action == Action.USER_WITHDRAWN:
                self._close(prompt, Closure.WITHDRAWN, message)
            elif message.asks:
                self._close(prompt, Closure.REPLACED, message)
        if message.asks and (prompt := self.open.get((sender.name, message.id))):
            self._close(prompt, Closure.REPLACED, message)
        if action == Action.STAGE_DONE and (stage := message.stage):
            for prompt in list(self._blocking[stage]):
                self._close(prompt, Closure.STAGE_DONE, message)
        elif message.is_dispatch and message.corr_id is None:
            for prompt in list(self._blocking[recipient.stage]):
                if prompt.request.sender.name == recipient.name:
                    self._close(prompt, Closure.ELSEWHERE, message)

    def _close_stage(self, stage: str, cause: Message) -> None:
        for prompt in list(self.open.values()):
            if stage and prompt.request.sender.stage == stage:
                self._close(prompt, Closure.STAGE_ABORTED, cause)

    def _close(self, prompt: PromptRecord, closure: Closure, cause: Message | None) -> None:
        if prompt.closure is not None:
            return
        prompt.closure, prompt.closed_by = closure, cause
        request = prompt.request
        del self.open[request.sender.name, request.id]
        self._blocking[request.sender.stage].discard(prompt)
        remark = "waits for your reply to be delivered" if closure is Closure.REPLIED else ""
        self._stages.question_closed(request, remark)

    def _deliver(self, message: Message, correlated: Message | None) -> None:
        taken: set[Response | None] = set()
        if correlated:
            prompt = self.all.get(correlated)
            taken.add(prompt.reply if prompt else self.replies.get(correlated))
        if message.is_dispatch:
            stage = message.recipient.stage
            taken.update(reply for reply in self.aborts.values() if reply.stage == stage)
            if message.corr_id is None:
                taken.update(self._owed[message.recipient.name])
        for reply in taken:
            if reply and self.undelivered.pop(reply.message, None):
                self._mark_taken(reply, message)

    def _mark_taken(self, reply: Response, message: Message) -> None:
        reply.taken_by = message
        is_abort = self.aborts.pop(reply.message, None) is not None
        if reply.prompt:
            self._owed[reply.prompt.request.sender.name].discard(reply)
        # A dispatch to the stage says by itself whether the abort was carried out.
        if is_abort and not (message.is_dispatch and message.recipient.stage == reply.stage):
            if stage := self._stages.get(reply.stage):
                self._stages.abort(stage, reply.message)
            self._close_stage(reply.stage, reply.message)
        elif reply.prompt and not message.sender.stage:
            self._stages.reply_taken(reply.prompt.request, message)


def _may_take(prompt: PromptRecord, decision: Decision) -> bool:
    # A critical error was a notice in release 0.2, and may still be merely acknowledged.
    is_noted = decision is Decision.ACKNOWLEDGED and prompt.request.action == Action.ERROR_CRITICAL
    return (
        prompt.reply is None
        and prompt.closure in (None, Closure.ELSEWHERE)
        and (is_noted or decision in DECISIONS_FOR[prompt.kind])
    )
