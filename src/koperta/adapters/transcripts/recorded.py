"""A conversation as its hooks have recorded it, for when its transcript cannot be read.

The record has the start of each request, each call's line, and the last words of each turn.
"""

from collections.abc import Iterable

from koperta.adapters.coding import wording
from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Remark, Request, Words, safe
from koperta.adapters.transcripts.format import call_entry
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Action, AgentAction, Status

_LAST_WORDS = (Action.STAGE_DONE, Action.STAGE_ABORTED, Action.STEP_DONE, AgentAction.SAID)


def recorded_entries(messages: Iterable[Message]) -> list[Entry]:
    """A call's key is the id of the message that began it. A subagent's work folds into a call."""
    main = _Work()
    subagents: dict[str, tuple[int, _Work]] = {}  # Each has the place of its call in `main`.
    for message in messages:
        step = next((end.name for end in (message.sender, message.recipient) if end.is_step), "")
        if step and step not in subagents:
            subagents[step] = main.claim_subagent_call(message, step), _Work()
        if not message.sender.is_user:
            (subagents[step][1] if step else main).take(message)
    for place, work in subagents.values():
        call = main.entries[place]
        assert isinstance(call, Call)
        outcome = Outcome.DONE if work.has_ended else Outcome.RUNNING
        main.entries[place] = call._replace(outcome=outcome, children=tuple(work.entries))
    return main.entries


class _Work:
    """The entries of one agent."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.has_ended = False
        self._running: dict[int, Call] = {}  # The keys are places, the oldest first.
        self._unclaimed: list[int] = []  # The subagents of the calls at these places are to come.

    def take(self, message: Message) -> None:
        key, time, text = message.id, message.time or 0, message.text
        if message.action == AgentAction.CALL_BEGAN and text.endswith(wording.AS_EDITED):
            self._edit(call_entry(key, time, text.removesuffix(wording.AS_EDITED)))
        elif message.action == AgentAction.CALL_BEGAN:
            self._begin(call_entry(key, time, text))
        elif message.action == AgentAction.CALL_ENDED:
            self._end(key, time, text)
        elif message.action in _LAST_WORDS:
            self.has_ended, self._running = True, {}
            if text and message.status is Status.FAILED and message.action == Action.STAGE_DONE:
                self.entries.append(Remark(key, time, safe(text), "failure"))
            elif text == wording.INTERRUPTED:
                self.entries.append(Remark(key, time, text))
            elif text:
                self.entries.append(Words(key, time, safe(text)))
        elif message.is_dispatch and text.startswith(wording.ASKED):
            self._running = {}
            self.entries.append(Request(key, time, safe(text.removeprefix(wording.ASKED))))
        elif message.asks:
            # A rejection is told by the prompt, and the end that follows it must be this call's.
            asked = {at: call for at, call in self._running.items() if call.key == message.corr_id}
            self._running = asked | self._running

    def claim_subagent_call(self, message: Message, step: str) -> int:
        """Find the call that has started a subagent, or else make one up."""
        if not self._unclaimed:
            name = step.partition(".")[2]
            self._begin(call_entry(message.id, message.time or 0, f"{wording.SUBAGENT} {name}"))
            self._running.popitem()
        return self._unclaimed.pop(0)

    def _begin(self, call: Call) -> None:
        if call.title.startswith(wording.SUBAGENT):
            call = call._replace(is_subagent=True)
            self._unclaimed.append(len(self.entries))
        self._running[len(self.entries)] = call
        self.entries.append(call)

    def _edit(self, edited: Call) -> None:
        """The call that was last asked about is the first of those that run."""
        for place, asked in list(self._running.items())[:1]:
            self.entries[place] = self._running[place] = asked._replace(title=edited.title)

    def _end(self, key: str, time: float, text: str) -> None:
        if text.startswith(wording.REFUSED_BY_RULE):
            decision, _, description = text.partition(": ")
            call = call_entry(key, time, description)
            told = safe(decision[0].lower() + decision[1:])
            self.entries.append(call._replace(outcome=Outcome.REFUSED, decision=told))
            return
        # Only a failure names its call. Of the others, the oldest is taken to end first.
        failed = call_entry(key, time, text.removeprefix(wording.FAILED)).title
        places = (at for at, call in self._running.items() if not text or call.title == failed)
        if (place := next(places, None)) is not None:
            outcome = Outcome.FAILED if text else Outcome.DONE
            self.entries[place] = self._running.pop(place)._replace(outcome=outcome)
