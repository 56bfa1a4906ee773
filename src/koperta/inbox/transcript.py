"""A conversation as one reader follows it: its client's transcript, or else the hooks' record."""

import asyncio
import time
from typing import NamedTuple

from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Usage, whole_text
from koperta.adapters.transcripts.reader import TranscriptReader
from koperta.adapters.transcripts.recorded import recorded_entries
from koperta.errors import cause_of
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Action, AgentAction
from koperta.run.query import Query
from koperta.supervisor.conversation_log import Annotations, Standing, call_ids
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.threads import off_loop

MOST_FOUND = 500  # A search stops at so many entries, until it is asked for earlier ones.
_MESSAGES_PER_PAGE = 300
_MOST_SUBAGENT_ENTRIES = 1000
_WRITTEN_WITHIN_S = 3  # A client writes its transcript behind its hooks, but no later than this.
_AGENTS_DEEDS = (AgentAction.CALL_BEGAN, AgentAction.SAID, Action.STAGE_DONE)


class Page(NamedTuple):
    """All that has been read so far, oldest first."""

    entries: tuple[Entry, ...] = ()
    usage: Usage = Usage()
    notice: str = ""  # It says why this is only the hooks' record, if it is.
    has_earlier: bool = False
    is_read: bool = False
    has_more_to_do: bool = False  # If true, `update` again without waiting for a change.


class FollowedTranscript:
    """It belongs to the supervisor's loop, and reads off it, a bounded step at a time."""

    def __init__(self, run: FollowedRun, query: str = "", is_replay: bool = False) -> None:
        """With a `query`, it has only the entries in which those words are found."""
        self.run, self.query = run, query
        self.page = Page()
        self.may_grow = True
        """Whether the client could still add to it with no change of the run, when last read."""
        self._query = Query(query)
        self._is_replay = is_replay
        self._reader: TranscriptReader | None = None
        self._reader_for = ""  # A resumed conversation may go on in another file.
        self._subagents: dict[str, TranscriptReader] = {}  # The keys are those of calls.
        self._unfolded: frozenset[str] = frozenset()
        self._recorded = _MESSAGES_PER_PAGE
        self._most_found = MOST_FOUND
        self._standing = Standing()
        self._turn = asyncio.Lock()

    async def update(self) -> bool:
        """Take in what is new. Returns whether the page has changed."""
        return await self._step(goes_back=False)

    async def read_earlier(self) -> bool:
        """Add a page at the start, if `has_earlier`. Returns whether the page has changed."""
        return await self._step(goes_back=True)

    def toggle(self, call: Call) -> None:
        """Unfold a subagent's work or fold it away, from the next `update` on."""
        self._unfolded ^= {call.key}

    async def _step(self, goes_back: bool) -> bool:
        async with self._turn:
            run, self._standing = self.run, Standing.of(self.run)
            is_open = self._standing.is_active or bool(run.state.process and not run.absence.agent)
            self.may_grow = is_open or time.time() < run.last_change + _WRITTEN_WITHIN_S
            before, self.page = self.page, await off_loop(self._read, goes_back)
            return self.page != before

    def _read(self, goes_back: bool) -> Page:
        if goes_back:
            self._most_found = len(self.page.entries) + MOST_FOUND
        if self._reader_for != self.run.state.transcript and not self._is_replay:
            self._reader, self._reader_for = self.run.transcript_reader(), self.run.state.transcript
            if self._reader and self._query:
                self._reader.wants = self._matches
        if self._reader is None:
            return self._recorded_page(goes_back, self._why_no_reader())
        try:
            page = self._transcript_page(self._reader, goes_back)
        except FileNotFoundError:
            return self._recorded_page(goes_back, self._if_overdue("is gone"))
        except OSError as error:
            return self._recorded_page(goes_back, _notice(f"cannot be read ({cause_of(error)})"))
        if self._reader.has_heard_agent:
            return page
        if notice := self._if_overdue("is not understood"):
            return self._recorded_page(goes_back, notice)._replace(usage=page.usage)
        return self._recorded_page(goes_back, "")

    def _transcript_page(self, reader: TranscriptReader, goes_back: bool) -> Page:
        reader.read_newer()
        if self.page.is_read and reader.has_earlier and (goes_back or self._seeks_on(reader)):
            reader.page_size = max(reader.page_size, len(self.page.entries))
            reader.read_earlier()
        elif self.page.is_read and reader.is_counting and not self._query:
            reader.count_tokens()
        entries = [self._with_children(reader, entry) for entry in reader.entries]
        usage = reader.usage
        return Page(
            self._finished(entries, reader.start_time if reader.has_earlier else 0),
            usage._replace(context_size=usage.context_size or self.run.state.context_size),
            has_earlier=reader.has_earlier,
            is_read=True,
            has_more_to_do=reader.is_behind
            or (reader.has_earlier and self._seeks_on(reader))
            or (reader.is_counting and not self._query),
        )

    def _seeks_on(self, reader: TranscriptReader) -> bool:
        return bool(self._query) and len(reader.entries) < self._most_found

    def _with_children(self, reader: TranscriptReader, entry: Entry) -> Entry:
        if not (isinstance(entry, Call) and entry.is_subagent and self._is_unfolded(entry)):
            return entry
        if entry.key not in self._subagents:
            agent_id = reader.format.subagent_of(reader.path, entry.key)
            if (found := reader.subagent(agent_id)) is None:
                return entry._replace(children=())
            self._subagents[entry.key] = found
        child = self._subagents[entry.key]
        try:
            child.read_newer()
            while child.has_earlier and len(child.entries) < _MOST_SUBAGENT_ENTRIES:
                child.read_earlier()
        except OSError:
            return entry._replace(children=())
        return entry._replace(children=tuple(child.entries))

    def _is_unfolded(self, call: Call) -> bool:
        return bool(self._query) or call.key in self._unfolded

    def _recorded_page(self, goes_back: bool, notice: str) -> Page:
        messages = self.run.state.messages
        self._recorded += _MESSAGES_PER_PAGE if goes_back else 0
        shown = messages[:] if self._query else messages[-self._recorded :]
        entries = [
            entry._replace(children=None)
            if isinstance(entry, Call) and not self._is_unfolded(entry)
            else entry
            for entry in recorded_entries(shown)
        ]
        has_earlier = len(shown) < len(messages)
        since = (shown[0].time or 0) if has_earlier else 0
        return Page(self._finished(entries, since), Usage(), notice, has_earlier, is_read=True)

    def _finished(self, entries: list[Entry], since: float) -> tuple[Entry, ...]:
        entries = Annotations(self.run, self._standing, since).added_to(entries)
        return self._found_in(entries) if self._query else tuple(entries)

    def _found_in(self, entries: "list[Entry] | tuple[Entry, ...]") -> tuple[Entry, ...]:
        found = []
        for entry in entries:
            if isinstance(entry, Call) and entry.children:
                entry = entry._replace(children=self._found_in(entry.children))
            if self._matches(entry) or (isinstance(entry, Call) and entry.children):
                found.append(entry)
        return tuple(found)

    def _matches(self, entry: Entry) -> bool:
        return self._query.finds_words_in(whole_text(entry))

    def _why_no_reader(self) -> str:
        if self._is_replay:
            return ""
        if self.run.machine:
            return _notice("stays on its own machine")
        return self._if_overdue("is not known")

    def _if_overdue(self, fault: str) -> str:
        """Name the fault, unless the client has had nothing to write of the agent so far."""
        due = time.time() - _WRITTEN_WITHIN_S
        deeds = (m for m in self.run.state.messages if m.action in _AGENTS_DEEDS and m.text)
        first = next(deeds, None)
        return _notice(fault) if first and (first.time or 0) < due else ""


def _notice(fault: str) -> str:
    return f"The client's transcript {fault}, so this is only what the hooks recorded."


def prompt_of_call(
    queue: list[QueuedPrompt], run: FollowedRun, entry: Entry
) -> QueuedPrompt | None:
    """Find the prompt for which a call in a transcript waits, or failing that the run's oldest."""
    if not (isinstance(entry, Call) and entry.outcome is Outcome.WAITING):
        return None
    own = (item for item in queue if item.run is run)
    return min(own, key=lambda item: call_ids(item.prompt.request)[0] != entry.key, default=None)


def time_in_transcript(run: FollowedRun, message: Message) -> float | None:
    """An agent speaks before the hook that follows, so this is when the one before it ran."""
    messages = run.state.messages[-1000:]
    if message.is_dispatch or message not in messages[1:]:
        return message.time and message.time - 1
    return (messages[messages.index(message) - 1].time or 0) + 1
