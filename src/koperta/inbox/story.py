"""A job's story: the messages of a run, and what its host was asked, has asked and has said.

The host's calls and subagents are left out, since the stages tell of that work.
"""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from heapq import merge

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import STAGE_BEGINNINGS, Action, AgentAction
from koperta.run.state import RunState
from koperta.supervisor.followed import FollowedRun

_TOLD = (
    *STAGE_BEGINNINGS,
    Action.STAGE_DONE,
    AgentAction.SAID,
    AgentAction.WAITING,
    AgentAction.CALL_ENDED,
)


class Story:
    """One reader's list. It only grows, for as long as the run and its host stay the same."""

    def __init__(self) -> None:
        self._states: tuple[RunState, RunState] | None = None
        self._messages: list[Message] = []
        self._taken = (0, 0)

    def of(self, run: FollowedRun) -> Sequence[Message]:
        host = run.host
        if host is None or not host.is_loaded:
            return run.state.messages
        own, hosts = run.state.messages, host.state.messages
        if self._states != (run.state, host.state):
            self._states, self._messages = (run.state, host.state), []
            self._taken = 0, _request_behind(run, host)
        self._messages += _merged(run, own[self._taken[0] :], hosts[self._taken[1] :])
        self._taken = len(own), len(hosts)
        return self._messages


def latest_in_story(run: FollowedRun, count: int) -> list[Message]:
    """The end of the story, from the last `count` messages of each half."""
    hosts = run.host.state.messages[-count:] if run.host else []
    return _merged(run, run.state.messages[-count:], hosts)


def stand_ins_of(run: FollowedRun) -> Mapping[Message, Message]:
    return ChainMap(run.state.stand_ins, run.host.state.stand_ins if run.host else {})


def _merged(run: FollowedRun, own: list[Message], hosts: list[Message]) -> list[Message]:
    """Within one second, a request comes before the run's messages, and other words after them."""
    told = [((m.time or 0, 0 if m.is_dispatch else 2), m) for m in hosts if _is_told(m)]
    timed = [((run.time_of(message), 1), message) for message in own]
    return [message for _, message in merge(timed, told, key=lambda pair: pair[0])]


def _is_told(message: Message) -> bool:
    if message.sender.is_user:
        return message.action != Action.STAGE_ABORTED  # The run has that stop too.
    return bool(message.asks) or (message.action in _TOLD and bool(message.text))


def _request_behind(run: FollowedRun, host: FollowedRun) -> int:
    """Find the request that set the run going. Earlier work is no part of its story."""
    began = run.time_of(run.state.messages[0]) if run.state.messages else 0.0
    requests = (
        index
        for index, message in enumerate(host.state.messages)
        if message.action in STAGE_BEGINNINGS and host.time_of(message) <= began
    )
    return max(requests, default=0)
