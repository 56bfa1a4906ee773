"""A local run at one moment, in a form that other threads can publish at their own pace."""

from dataclasses import dataclass
from itertools import islice

from koperta.protocol.message import Message, WholeMessage, heading_fields
from koperta.relay.keys import short_hash
from koperta.relay.stream_log import StreamEntry
from koperta.relay.wire import MOST_LISTED, BrokenEntry, RunCard, remark
from koperta.supervisor.local_run import LocalRun
from koperta.text import to_json


@dataclass(frozen=True)
class RunView:
    run: LocalRun
    card: RunCard
    messages: list[Message]
    """The fold's own list, which only grows. The first `length` belong to this view."""
    length: int

    def entry(self, index: int) -> StreamEntry:
        """Blocks, as most messages are read from the disk again."""
        message = self.messages[index]
        if isinstance(message, WholeMessage):
            raw = message.raw
        else:
            raw = self.run.journal.store.raw(message.where) or _summary_as_envelope(message)
        return StreamEntry(message.where, message.id, raw, message.time or message.saved_at)


def id_of(run: LocalRun) -> str:
    return short_hash(run.path_text)


def view_of(run: LocalRun) -> RunView:
    """Call it on the supervisor's loop, where a run's attributes agree with each other."""
    location, state = run.location, run.state
    card = RunCard(
        path=run.path_text,
        project=location.project.as_posix(),
        name=location.name,
        adapter=location.adapter,
        last_change=_timestamp(run.last_change),
        is_lines=location.is_lines,
        is_superseded=run.is_superseded,
        stages=dict(islice(state.listed.items(), MOST_LISTED)),
        abandoned=tuple(remark(prompt.request.where) for prompt in run.abandoned[-MOST_LISTED:]),
        is_agent_gone=run.absence.agent,
        hosted_by=remark(run.hosted_by.path_text) if run.hosted_by else "",
        written_at=_timestamp(run.written_at),
        unreadable=tuple(
            BrokenEntry(
                remark(entry.where), remark(entry.why), entry.was_question, entry.is_unvouched
            )
            for entry in run.unreadable[-MOST_LISTED:]
        ),
        warnings=tuple(
            (remark(w.where), w.code, remark(w.why)) for w in run.warnings()[:MOST_LISTED]
        ),
    )
    return RunView(run, card, state.messages, len(state.messages))


def _timestamp(seconds: float) -> float:
    return min(max(0, seconds), 2**33 - 1)  # A file's time may be set to anything.


def _summary_as_envelope(message: Message) -> bytes:
    """Stands in for a file that can no longer be read, so that it holds up no later prompt."""
    return to_json(heading_fields(message) | {"user_message": message.text}).encode()
