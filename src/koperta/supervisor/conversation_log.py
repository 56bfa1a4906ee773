"""What a conversation's run adds to its client's transcript: what the user did in koperta.

These functions only read a run's state, whose messages never change, so they may run off the loop.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from koperta.adapters.coding.calls import call_entry
from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Remark, Request, safe
from koperta.masking import masked_line
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import OWN_KEY, object_at, text_of
from koperta.protocol.vocabulary import Decision
from koperta.run.prompts import Response
from koperta.run.units import ACTIVE
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.steering import when_heard

_NO = (Decision.REJECTED, Decision.ABORTED)


@lru_cache(maxsize=1024)
def call_ids(request: WholeMessage) -> tuple[str, str]:
    """Give the client's ids for the call that a request is about, and for its subagent."""
    own = object_at(request.payload, OWN_KEY)
    return text_of(own.get("call_id")), text_of(own.get("agent_id"))


class Annotations:
    """What a run knows of the time from `since` on."""

    def __init__(self, run: FollowedRun, since: float) -> None:
        self._run, self._prompts = run, run.state.prompts
        newest = takewhile(lambda m: (m.time or since) >= int(since), reversed(run.state.messages))
        messages = list(newest)[::-1]
        self._responses = list(filter(None, map(self._prompts.replies.get, messages)))
        self._replies: dict[str | None, Response] = {}  # by both of the keys that a call may have
        for reply in self._responses:
            if reply.prompt:
                request = reply.prompt.request
                self._replies |= {call_ids(request)[0]: reply, request.corr_id: reply}
        records = filter(None, map(self._prompts.all.get, messages))
        asking: list[Message] = [record.request for record in records if not run.why_closed(record)]
        asking += filter(None, [run.own_window_question])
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
            call = call._replace(decision=_decision(reply))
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
        run = self._run
        entries = self.on_calls(entries, is_active=run.overall in ACTIVE)
        merged = list(_by_time(entries, self._users_entries(entries)))
        if run.is_cut_short:
            merged.append(
                Remark("cut-short", 0, "Its process is gone, in the middle of a turn.", "failure")
            )
        return merged

    def _users_entries(self, entries: Sequence[Entry]) -> Iterator[Entry]:
        typed = {entry.text: entry.time for entry in entries if isinstance(entry, Request)}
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
            elif verdict.decision is Decision.MESSAGE and typed.get(text, 0) < time:
                note = f"It will hear this {when_heard(self._run, response.stage)}."
                yield Request(message.id, time, text, "" if response.taken_by else note)


def _decision(reply: Response) -> str:
    by = masked_line(reply.verdict.by, 60)
    if reply.verdict.decision is Decision.ABORTED:
        return "you stopped it"
    if by.startswith("rule:"):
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
