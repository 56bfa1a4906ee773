"""What led to a coding agent's prompt. It helps the user to decide, and is no part of a yes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Request, Words
from koperta.adapters.transcripts.recorded import recorded_entries
from koperta.protocol.message import WholeMessage
from koperta.supervisor.conversation_log import Annotations, Standing, call_ids
from koperta.supervisor.followed import FollowedRun

_PAGE = 12  # entries
_MOST_PAGES = 5
_LOOKED_BACK = 200  # messages
_FAILURE_LINES = 5


class PromptContext(NamedTuple):
    """Its texts are masked, and safe to show as plain text."""

    said: str = ""  # These are the agent's last words, in Markdown.
    asked: str = ""  # This is the user's request, if the agent has said nothing since.
    last_call: Call | None = None

    @property
    def failure_lines(self) -> list[str]:
        """Give the last lines of the last call's output, if it failed."""
        if not (self.last_call and self.last_call.outcome is Outcome.FAILED):
            return []
        lines = [line for line in self.last_call.output.split("\n") if line.strip()]
        return lines[-_FAILURE_LINES:]


def context_of(run: FollowedRun, request: WholeMessage) -> PromptContext:
    """It is empty unless the run is a conversation. Blocks."""
    if not run.kind.is_transcript:
        return PromptContext()
    entries = _from_transcript(run, request) or _from_record(run, request)
    since = next((entry.time for entry in entries if entry.time), 0)
    return _context_in(Annotations(run, Standing(), since).on_calls(entries, is_active=True))


def _from_transcript(run: FollowedRun, request: WholeMessage) -> list[Entry]:
    call_id, agent_id = call_ids(request)
    reader = run.transcript_reader()
    if reader and agent_id:
        reader = reader.subagent(agent_id)
    if reader is None:
        return []
    reader.page_size = _PAGE
    with suppress(OSError):
        for _ in range(_MOST_PAGES):
            reader.read_earlier()
            entries = _before(reader.entries, call_id)
            context = _context_in(entries)
            if not reader.has_earlier or (context.said and (context.last_call or context.asked)):
                break
        return entries if reader.has_heard_agent else []
    return []


def _from_record(run: FollowedRun, request: WholeMessage) -> list[Entry]:
    entries = recorded_entries(run.state.messages[-_LOOKED_BACK:])
    if request.sender.is_step:
        works = (entry.children for entry in entries if isinstance(entry, Call) and entry.children)
        own = (work for work in works if any(entry.key == request.corr_id for entry in work))
        entries = list(next(own, ()))
    return _before(entries, request.corr_id or "")


def _before(entries: list[Entry], call_key: str) -> list[Entry]:
    """The call itself may not have been written yet, and then all entries are before it."""
    keys = [entry.key for entry in entries]
    return entries[: keys.index(call_key)] if call_key in keys else entries


def _context_in(entries: Sequence[Entry]) -> PromptContext:
    said, asked, last_call = "", "", None
    for entry in entries:
        match entry:
            case Words():
                said, asked = entry.text, ""
            case Request():
                asked, last_call = "" if entry.is_task else entry.text, None
            case Call() if entry.outcome not in (Outcome.RUNNING, Outcome.WAITING):
                last_call = entry
    return PromptContext(said, asked, last_call)
