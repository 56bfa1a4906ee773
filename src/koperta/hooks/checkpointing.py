"""Asks for a checkpoint as a turn begins and ends, and notes when each call runs."""

from pathlib import Path

from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEvent, HookEventType
from koperta.checkpoints.series import TURN, Series
from koperta.hooks.memory import Call, Memory
from koperta.hooks.place import working_checkout
from koperta.store.conversations import Place

# A call that only one of these closes may have ended long before.
_LATE_NEWS = (HookEventType.REQUEST, HookEventType.SESSION_START, HookEventType.SESSION_END)


class Checkpointing:
    """It goes by how a hook changes the conversation's memory, and so misses no way to end."""

    def __init__(self, agent: CodingAgent, event: HookEvent, place: Place, memory: Memory) -> None:
        self._agent, self._event, self._place, self._memory = agent, event, place, memory
        self._calls, self._folder_before = dict(memory.calls), memory.folder
        self._was_working = self._is_working
        self.is_event_new = True  # The hook that listens comes back again and again with its own.

    @property
    def _is_working(self) -> bool:
        return bool(self._memory.turn_began or self._memory.steps)

    def note_answer(self, call_id: str) -> None:
        """While the user was deciding on a call it wrote nothing, and they may have."""
        if call := self._calls.get(call_id):
            self._series_of(call).note_call_allowed(call_id)

    def note(self) -> None:
        """Call it under the conversation's lock, once the event is taken in. It never waits."""
        event, memory = self._event, self._memory
        for call_id in self._calls.keys() - memory.calls.keys():
            self._note_end(call_id)
        if event.type is HookEventType.AFTER_CALLS:
            self._series_here().note_batch_end()
        is_new_request = self._is_new(HookEventType.REQUEST) and self._agent.is_from_person(event)
        if self._is_working and (not self._was_working or (is_new_request and not event.agent_id)):
            self._series(self._memory.folder).request("start", TURN)
        elif self._was_working and not self._is_working:
            self._series(self._memory.folder).request("end", TURN)

    def finish(self) -> None:
        """Call it after the lock is let go. It may wait a moment for a checkpoint under way."""
        event = self._event
        if self._is_new(HookEventType.TURN_END):
            # The person may edit a file the moment that the turn is over.
            self._series(self._memory.folder).wait()
        elif event.type is HookEventType.BEFORE_CALL:
            new = self._memory.calls.keys() - self._calls.keys()
            # While `koperta wait` runs, it is the person who may be editing.
            paths = [] if event.plumbing == "wait" else self._agent.written_paths(event)
            if new and paths != []:
                series = self._series_here()
                if not series.exists:  # The agent has moved to a worktree.
                    series.request("start", TURN)
                series.wait()
                series.note_call(new.pop(), paths)

    def _is_new(self, *types: HookEventType) -> bool:
        return self.is_event_new and self._event.type in types

    def _note_end(self, call_id: str) -> None:
        event, series = self._event, self._series_of(self._calls[call_id])
        if event.type is HookEventType.AFTER_CALL and call_id == event.call_id:
            took = event.fields.get("duration_ms")
            series.note_call_end(call_id, "done", took / 1000 if isinstance(took, int) else None)
        else:
            series.note_call_end(call_id, "lost" if self._is_new(*_LATE_NEWS) else "stopped")

    def _series_here(self) -> Series:
        """That of the checkout in which the event's agent works."""
        return self._series(
            str(self._event.folder) if self._event.agent_id else self._memory.folder
        )

    def _series_of(self, call: Call) -> Series:
        """A subagent may have a worktree of its own, and a call may have moved the main agent."""
        return self._series(call.folder if call.agent_id else self._folder_before)

    def _series(self, folder: str) -> Series:
        run, project = self._place
        return Series(project, run, working_checkout(Path(folder or project), project).resolve())
