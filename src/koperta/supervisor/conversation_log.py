"""What a conversation's run adds to its client's transcript: what the user did in koperta.

`Annotations` may work off the loop, as it only looks up messages, which never change. Whatever
walks through a run's changing state is in `Standing`, which is taken on the loop.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from koperta.adapters.coding import wording
from koperta.adapters.coding.wording import as_input, essence
from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Remark, Request, safe
from koperta.adapters.transcripts.format import call_entry
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import OWN_KEY, object_at, text_of
from koperta.protocol.vocabulary import UNDO_LEAD, AgentAction, Decision
from koperta.run.kinds import CONVERSATION
from koperta.run.prompts import Response
from koperta.run.units import ACTIVE
from koperta.supervisor.delivery import delivery_note
from koperta.supervisor.followed import CUT_SHORT, FollowedRun

_NO = (Decision.REJECTED, Decision.ABORTED)


@lru_cache(maxsize=1024)
def call_ids(request: WholeMessage) -> tuple[str, str]:
    """Give the client's ids for the call that a request is about, and for its subagent."""
    own = object_at(request.payload, OWN_KEY)
    return text_of(own.get("call_id")), text_of(own.get("agent_id"))


class Standing(NamedTuple):
    """How a conversation stands at one moment. By default it is at work."""

    is_active: bool = True
    is_cut_short: bool = False
    own_window_question: Message | None = None
    delivery_note: str = ""

    @classmethod
    def of(cls, run: FollowedRun) -> "Standing":
        return cls(
            run.overall in ACTIVE, run.is_cut_short, run.own_window_question, delivery_note(run)
        )


class Annotations:
    """What a run knows of the time from `since` on."""

    def __init__(self, run: FollowedRun, standing: Standing, since: float) -> None:
        self._standing, self._prompts = standing, run.state.prompts
        newest = takewhile(lambda m: (m.time or since) >= int(since), reversed(run.state.messages))
        messages = list(newest)[::-1]
        self._responses = list(filter(None, map(self._prompts.replies.get, messages)))
        self._told = [message for message in messages if message.text]
        self._replies: dict[str | None, Response] = {}  # A call has one key in each source.
        for reply in self._responses:
            if reply.prompt:
                request = reply.prompt.request
                self._replies |= {call_ids(request)[0]: reply, request.corr_id: reply}
        records = filter(None, map(self._prompts.all.get, messages))
        asking: list[Message] = [record.request for record in records if not run.why_closed(record)]
        asking += filter(None, [standing.own_window_question])
        # A client may know a call by another id in its transcript, so its title is what is sought.
        begun = filter(None, (run.state.ids.latest.get(m.corr_id or "") for m in asking))
        self._waiting = {call_entry("", 0, message.text).title for message in begun}

    def on_calls(self, entries: Sequence[Entry], is_active: bool) -> list[Entry]:
        """Say who decided each call, and which of those with no result can still get one."""
        last_request = max((e.time for e in entries if isinstance(e, Request)), default=0)
        annotated = []
        for entry in entries:
            if isinstance(entry, Call):
                outlasts_turn = bool(entry.output) or entry.is_subagent
                entry = self._on_call(
                    entry, is_active and (outlasts_turn or entry.time >= last_request)
                )
            annotated.append(entry)
        return annotated

    def _on_call(self, call: Call, may_run: bool) -> Call:
        if call.children:
            call = call._replace(children=tuple(self.on_calls(call.children, may_run)))
        if reply := self._replies.get(call.key):
            call = _as_decided(call, reply)
            # A yes in the client's window may have come first, and then its transcript is right.
            is_recorded = reply.prompt and reply.prompt.request.corr_id == call.key
            has_run = not is_recorded and call.outcome in (Outcome.DONE, Outcome.FAILED)
            if reply.verdict.decision in _NO and has_run:
                return call._replace(decision="it had run already")
            if reply.verdict.decision in _NO:
                return call._replace(outcome=Outcome.REFUSED, output=safe(reply.verdict.answer))
        if call.outcome is not Outcome.RUNNING:
            return call
        if not may_run:
            return call._replace(outcome=Outcome.UNKNOWN)
        is_waiting = call.title in self._waiting and not call.decision
        return call._replace(outcome=Outcome.WAITING) if is_waiting else call

    def added_to(self, entries: Sequence[Entry]) -> list[Entry]:
        """Annotate the main agent's entries, and put the user's messages and stops among them."""
        entries = self.on_calls(entries, self._standing.is_active)
        merged = list(_by_time(entries, self._users_entries(entries)))
        landings = (_remark(told) for told in self._told if told.action == AgentAction.IDLE)
        merged = list(_by_time(merged, landings))
        # Until a client that koperta has started reports its task, only koperta has any news.
        merged = merged or list(map(_remark, self._told[-1:]))
        if self._standing.is_cut_short:
            merged.append(Remark("cut-short", 0, CUT_SHORT, "failure"))
        return merged

    def _users_entries(self, entries: Sequence[Entry]) -> Iterator[Entry]:
        typed = {essence(entry.text): entry.time for entry in entries if isinstance(entry, Request)}
        for response in self._responses:
            message, verdict = response.message, response.verdict
            time, text = message.time or 0, safe(verdict.answer)
            if verdict.decision is Decision.ABORTED and not response.is_void:
                reason = text.removeprefix("Aborted.").strip()
                told = "You stopped it" if response.taken_by else "You asked it to stop"
                yield Remark(
                    message.id, time, f"{told}: {reason}" if reason else f"{told}.", "stop"
                )
            # A message that was typed into the agent's window is in its transcript already.
            elif (
                verdict.decision is Decision.MESSAGE
                and typed.get(essence(as_input(text)), 0) < time
            ):
                note = self._standing.delivery_note
                if verdict.answer.startswith(UNDO_LEAD):
                    note = f"It will be delivered {CONVERSATION.undo_delivery}."
                yield Request(message.id, time, text, "" if response.taken_by else note)


def _remark(message: Message) -> Remark:
    return Remark(message.id, message.time or 0, safe(message.text))


def _as_decided(call: Call, reply: Response) -> Call:
    """A client writes down the command that its model asked for, and not the one that ran."""
    edited = text_of(object_at(reply.message.payload, "result").get("edited"))
    if edited and call.title.startswith("$ "):
        ran = call_entry(call.key, call.time, wording.running(edited), edited)
        return call._replace(title=ran.title, details=ran.details, decision="you edited it")
    return call._replace(decision=_decision(reply))


def _decision(reply: Response) -> str:
    if reply.verdict.decision is Decision.ABORTED:
        return "you stopped it"
    if reply.verdict.is_by_rule:
        return f"{reply.verdict.decision} by a rule"
    return f"you {reply.verdict.decision}"


def _by_time(entries: Iterable[Entry], others: Iterable[Entry]) -> Iterator[Entry]:
    """Merge the two, each in its own order. The times of the others are cut to whole seconds."""
    pending = list(others)[::-1]
    for entry in entries:
        while pending and pending[-1].time + 0.5 < entry.time:
            yield pending.pop()
        yield entry
    yield from reversed(pending)
