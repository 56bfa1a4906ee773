"""What is worth calling the user for: a prompt, a failure, or the end of a run."""

import os
import subprocess
import time
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple

from koperta.inbox.inbox import Inbox
from koperta.inbox.visit import UserActivity
from koperta.masking import masked_json, masked_start
from koperta.protocol.brief import in_brief
from koperta.protocol.message import Message
from koperta.run.alarms import alarms_of
from koperta.supervisor.change_log import ChangeReader
from koperta.supervisor.followed import CUT_SHORT, FollowedRun
from koperta.text import to_json

_END_SETTLES_S = 2.0  # For this long, another stage may still start.
_MOST_CHARACTERS = 2000
_SKEW_S = 2.0  # A file's time may lag this far behind the clock.
_BURST_S = 5.0
_COMMAND_TIMEOUT_S = 30


class Alert(NamedTuple):
    run: FollowedRun
    identity: Hashable
    event: Literal["prompt", "failure", "end"]
    text: str  # Its secrets are masked, but it is not yet safe to show.
    message: Message | None

    def pass_to(self, command: list[str]) -> None:
        """Run the user's own command with the masked envelope on its input. Blocks."""
        fields = self.run.fields(self.message) if self.message else {}
        envelope = masked_json(fields or {"user_message": self.text})
        subprocess.run(
            command,
            input=f"{to_json(envelope)}\n".encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"KOPERTA_EVENT": self.event, "KOPERTA_RUN": self.run.key},
            timeout=_COMMAND_TIMEOUT_S,
            check=True,
        )


class Bursts:
    """Alerts that come together call the user once, unless the user has acted in between."""

    def __init__(self, user: UserActivity) -> None:
        self._user = user
        self._began_at = -float("inf")

    def begin(self) -> bool:
        """Note that the user is to be called now. False if they have just been."""
        now = time.monotonic()
        if now - self._began_at < _BURST_S and self._user.last_input < self._began_at:
            return False
        self._began_at = now
        return True


class Alerts:
    """One reader's alerts. Each way of calling the user has its own, and gets every alert."""

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._changes = ChangeReader(inbox.changes)
        self._known: dict[FollowedRun, set[Hashable]] = {}
        self._at_start: set[FollowedRun] | None = None  # What these hold already is history.
        self._started_at = time.time()
        self._ending_since: dict[FollowedRun, tuple[str, float]] = {}
        self._ending: set[FollowedRun] = set()  # The end of these has yet to settle.

    def take(self) -> list[Alert]:
        """Return what is new since the last call, a run's most pressing alert first."""
        supervisor = self._inbox.supervisor
        if self._inbox.player or not supervisor.has_looked:
            return []
        if self._at_start is None:
            self._at_start = {run for run in supervisor.runs if not run.is_dormant}
        due, self._ending = self._changes.take() | self._ending, set()
        runs = (run for run in due if run.is_loaded and not run.is_superseded)
        alerts = (alert for run in runs for alert in self._new_in(run, run in self._at_start))
        return [alert._replace(text=masked_start(alert.text, _MOST_CHARACTERS)) for alert in alerts]

    def _new_in(self, run: FollowedRun, was_there: bool) -> list[Alert]:
        is_first_reading = run not in self._known
        is_history = is_first_reading and (
            was_there or run.last_change < self._started_at - _SKEW_S
        )
        known = self._known.setdefault(run, set())
        fresh = [alert for alert in self._standing(run, is_history) if alert.identity not in known]
        known.update(alert.identity for alert in fresh)
        if is_history:
            # A run that comes into view later may be old, but its question is new to the user.
            return [] if was_there else [alert for alert in fresh if alert.event == "prompt"]
        return fresh

    def _standing(self, run: FollowedRun, is_history: bool) -> Iterator[Alert]:
        for prompt in run.open_prompts:
            request = prompt.request
            if not is_history and self._inbox.supervisor.rules.is_deciding(run, request):
                continue
            text = f"{request.sender.name} needs you: {in_brief(request)}"
            yield Alert(run, (request.where, request.digest), "prompt", text, request)
        if run.job is run and (question := run.own_window_question):
            yield Alert(run, question.where, "prompt", question.text, question)
        for entry in run.unreadable:
            if entry.was_question and (is_history or entry.is_settled):
                yield Alert(run, entry.where, "failure", f"{entry.where} cannot be read", None)
        for alarm in alarms_of(run.state):
            if not alarm.message.sender.is_user:
                identity = (alarm.message.where, alarm.title)
                yield Alert(
                    run, identity, "failure", f"{alarm.title}. {alarm.detail}", alarm.message
                )
        for loss in run.losses:
            yield Alert(run, loss, "failure", loss, None)
        if run.is_cut_short:
            yield Alert(run, (run.state.process, "gone"), "failure", CUT_SHORT, None)
        if ending := run.turn_end or run.ending:
            if self._ending_since.get(run, ("",))[0] != ending.where:
                self._ending_since[run] = ending.where, time.monotonic()
            if is_history or time.monotonic() - self._ending_since[run][1] >= _END_SETTLES_S:
                yield Alert(run, (ending.where, "end"), "end", run.kind.ending_text(ending), ending)
            else:
                self._ending.add(run)
