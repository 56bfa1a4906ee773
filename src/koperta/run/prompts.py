"""Which prompts are open, what closed the others, and what became of each reply."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum

from koperta.protocol.message import Message
from koperta.protocol.verdict import Verdict
from koperta.protocol.vocabulary import DECISIONS_FOR, Action, Decision, PromptKind
from koperta.run.stages import Stages


class Closure(StrEnum):
    REPLIED = "it was already {decision} by {by}"
    ELSEWHERE = "{sender} dealt with it ({id})"
    WITHDRAWN = "{sender} withdrew it"
    REPLACED = "{sender} replaced it with a newer one ({id})"
    STAGE_ABORTED = "its stage was aborted"
    STAGE_DONE = "its stage finished"
    ABANDONED = "it is abandoned: the process that asked is gone"


_REMARKS = {
    Closure.REPLIED: "waits for your reply to be picked up",
    Closure.ABANDONED: "its question is abandoned",
}


@dataclass(slots=True, eq=False)
class Prompt:
    request: Message
    kind: PromptKind
    namesake: "Prompt | None"  # the last one before it that had the same id
    closure: Closure | None = None
    closed_by: Message | None = None
    reply: "Reply | None" = None

    @property
    def stage(self) -> str:
        """The stage that an abort of this prompt would stop."""
        return self.request.sender.stage or self.request.recipient.stage

    @property
    def why_closed(self) -> str:
        by = self.closed_by or self.request
        verdict = by.verdict
        return (self.closure.value if self.closure else "").format(
            sender=by.sender.name,
            id=by.id,
            decision=verdict and verdict.decision,
            by=f"{(verdict and verdict.by) or 'the user'} ({by.id})",
        )


@dataclass(slots=True, eq=False)
class Reply:
    message: Message
    verdict: Verdict
    prompt: Prompt | None  # None for an abort that answers no prompt, and for a void reply
    stage: str
    taken_by: Message | None = None

    @property
    def is_void(self) -> bool:
        """It was meant for another version of the request, or the prompt was already settled."""
        return self.prompt is None and not self.stage


class Prompts:
    def __init__(self, stages: Stages) -> None:
        self.all: dict[Message, Prompt] = {}
        self.open: dict[tuple[str, str], Prompt] = {}  # by sender and id, oldest first
        self.abandoned: list[Prompt] = []
        self.replies: dict[Message, Reply] = {}
        self.undelivered: dict[Message, Reply] = {}
        self.aborts: dict[Message, Reply] = {}  # the undelivered ones that are aborts
        self._stages = stages
        self._latest: dict[str | None, Prompt] = {}  # by id
        # Open approvals and inputs, by stage; undelivered replies, by asker.
        self._blocking: defaultdict[str, set[Prompt]] = defaultdict(set)
        self._owed: defaultdict[str, set[Reply]] = defaultdict(set)

    def add_reply(self, message: Message, verdict: Verdict, named: Message | None) -> Reply:
        if verdict.request_digest:
            prompt = self.version_of(message.corr_id, verdict.request_digest)
        else:
            prompt = self.all.get(named) if named else None
        if prompt and not _may_take(prompt, verdict.decision):
            prompt = None
        standalone = message.action == Action.STAGE_ABORTED
        stage = prompt.stage if prompt else verdict.stage if standalone else ""
        reply = self.replies[message] = Reply(message, verdict, prompt, stage)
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

    def apply(self, message: Message, named: Message | None) -> None:
        """Take in a message that is not the user's."""
        if self.undelivered:
            self._deliver(message, named)
        if self.open:
            self._close_those_settled_by(message, named)
        if message.asks:
            prompt = Prompt(message, message.asks, self._latest.get(message.id))
            self.all[message] = self._latest[message.id] = prompt
            self.open[message.sender.name, message.id] = prompt
            if prompt.kind is not PromptKind.ACK:
                self._blocking[message.sender.stage].add(prompt)

    def version_of(self, message_id: str | None, digest: str) -> Prompt | None:
        """The latest prompt with this id and exactly this content."""
        prompt = self._latest.get(message_id)
        while prompt and prompt.request.digest != digest:
            prompt = prompt.namesake
        return prompt

    def abandon(self, prompt: Prompt) -> None:
        if prompt.closure is None:
            self.abandoned.append(prompt)
            self._close(prompt, Closure.ABANDONED, None)

    def _close_those_settled_by(self, message: Message, named: Message | None) -> None:
        action, sender, recipient = message.action, message.sender, message.recipient
        if action == Action.STAGE_ABORT:
            self._close_stage(recipient.stage, message)
        elif action == Action.STAGE_ABORTED:
            self._close_stage(sender.stage, message)
        if named and (prompt := self.all.get(named)):
            if named.sender.name != sender.name:
                self._close(prompt, Closure.ELSEWHERE, message)
            elif action == Action.USER_WITHDRAWN:
                self._close(prompt, Closure.WITHDRAWN, message)
            elif message.asks:
                self._close(prompt, Closure.REPLACED, message)
        if message.asks and (prompt := self.open.get((sender.name, message.id))):
            self._close(prompt, Closure.REPLACED, message)
        if action == Action.STAGE_DONE and (stage := sender.stage or recipient.stage):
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

    def _close(self, prompt: Prompt, closure: Closure, cause: Message | None) -> None:
        if prompt.closure is not None:
            return
        prompt.closure, prompt.closed_by = closure, cause
        request = prompt.request
        del self.open[request.sender.name, request.id]
        self._blocking[request.sender.stage].discard(prompt)
        self._stages.question_closed(request, _REMARKS.get(closure, ""))

    def _deliver(self, message: Message, named: Message | None) -> None:
        taken: set[Reply | None] = set()
        if named:
            prompt = self.all.get(named)
            taken.add(prompt.reply if prompt else self.replies.get(named))
        if message.is_dispatch:
            stage = message.recipient.stage
            taken.update(reply for reply in self.aborts.values() if reply.stage == stage)
            if message.corr_id is None:
                taken.update(self._owed[message.recipient.name])
        for reply in taken:
            if reply and self.undelivered.pop(reply.message, None):
                self._mark_taken(reply, message)

    def _mark_taken(self, reply: Reply, message: Message) -> None:
        reply.taken_by = message
        is_abort = self.aborts.pop(reply.message, None) is not None
        if reply.prompt:
            self._owed[reply.prompt.request.sender.name].discard(reply)
        # A dispatch to the stage says by itself whether the abort was carried out.
        if is_abort and not (message.is_dispatch and message.recipient.stage == reply.stage):
            if stage := self._stages.stages.get(reply.stage):
                self._stages.abort(stage, reply.message)
            self._close_stage(reply.stage, reply.message)
        elif reply.prompt and not message.sender.stage:
            self._stages.reply_taken(reply.prompt.request, message)


def _may_take(prompt: Prompt, decision: Decision) -> bool:
    return (
        prompt.reply is None
        and prompt.closure in (None, Closure.ELSEWHERE)
        and decision in DECISIONS_FOR[prompt.kind]
    )
