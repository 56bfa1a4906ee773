"""Calls the user: the bell, a desktop notification, the window title and their own command."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from koperta.inbox.news import CUT_SHORT
from koperta.protocol.brief import in_brief
from koperta.protocol.message import Message
from koperta.run.alarms import alarms_of
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line, to_json
from koperta.ui.session import Session

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b]2;\a\x1b[23;2t"
_BURST = 5.0  # seconds in which further arrivals do not ring again
_END_SETTLES = 2.0  # seconds in which another stage may still start
_SKEW = 2.0  # seconds by which a file's time may lag behind the clock
_COMMAND_TIMEOUT = 30


class Summons(NamedTuple):
    identity: Hashable
    event: str  # `prompt`, `failure` or `end`
    text: str
    message: Message | None


class Attention:
    def __init__(self, session: Session, write: Callable[[str], None]) -> None:
        self._session = session
        self._write = write
        self._known: dict[FollowedRun, set[Hashable]] = {}
        self._at_start: set[FollowedRun] | None = None  # what is in these already is history
        self._started_at = time.time()
        self._ending_since: dict[FollowedRun, tuple[str, float]] = {}
        self._ending: set[FollowedRun] = set()  # those whose end has yet to settle
        self._rang_at = -float("inf")
        self._title = ""

    def update(self, changed: set[FollowedRun]) -> None:
        """Call the user about whatever is new in these runs."""
        session = self._session
        if not session.supervisor.has_looked:
            return
        if self._at_start is None:
            self._at_start = {run for run in session.supervisor.runs if not run.is_folded}
        self._set_title()
        if session.player:
            return
        due, self._ending = changed | self._ending, set()
        for run in due:
            if run.is_loaded and not run.is_superseded:
                self._attend_to(run, was_there=run in self._at_start)

    def _attend_to(self, run: FollowedRun, was_there: bool) -> None:
        is_first_reading = run not in self._known
        is_history = is_first_reading and (was_there or run.last_change < self._started_at - _SKEW)
        known = self._known.setdefault(run, set())
        fresh = [call for call in self._calls(run, is_history) if call.identity not in known]
        known.update(call.identity for call in fresh)
        if is_history:
            # A run that comes into view later may be old, but its question is new to the user.
            fresh = [] if was_there else [call for call in fresh if call.event == "prompt"]
        if fresh:
            self._ring(run, fresh[0])

    def _calls(self, run: FollowedRun, is_history: bool) -> Iterator[Summons]:
        for prompt in run.open_prompts:
            request = prompt.request
            if not is_history and self._session.supervisor.rules.is_deciding(run, request):
                continue
            text = f"{request.sender.name} needs you: {in_brief(request)}"
            yield Summons((request.where, request.digest), "prompt", text, request)
        if question := run.own_window_question:
            yield Summons(question.where, "prompt", question.text, question)
        for entry in run.unreadable:
            if entry.was_question and (is_history or entry.is_settled):
                yield Summons(entry.where, "failure", f"{entry.where} cannot be read", None)
        for alarm in alarms_of(run.state):
            if not alarm.message.sender.is_user:
                identity = (alarm.message.where, alarm.title)
                yield Summons(identity, "failure", f"{alarm.title}. {alarm.detail}", alarm.message)
        for loss in run.losses:
            yield Summons(loss, "failure", loss, None)
        if run.is_cut_short:
            yield Summons((run.state.process, "gone"), "failure", CUT_SHORT, None)
        if ending := run.ending:
            if self._ending_since.get(run, ("",))[0] != ending.where:
                self._ending_since[run] = ending.where, time.monotonic()
            if is_history or time.monotonic() - self._ending_since[run][1] >= _END_SETTLES:
                yield Summons((ending.where, "end"), "end", _ending_words(run, ending), ending)
            else:
                self._ending.add(run)

    def _ring(self, run: FollowedRun, call: Summons) -> None:
        session, settings, now = self._session, self._session.settings, time.monotonic()
        if now - self._rang_at < _BURST and session.last_input < self._rang_at:
            return
        # A terminal can have the focus while its user is at lunch, so the command always runs.
        if settings.command:
            self._rang_at = now
            arguments = (settings.command, run, call)
            threading.Thread(target=self._run_command, args=arguments, daemon=True).start()
        if not session.has_focus:
            self._rang_at = now
            title, body = f"koperta: {one_line(run.label, 60)}", one_line(call.text, 200)
            bell = "\a" if settings.bell else ""
            self._write(bell + notification(settings.desktop, title, body, os.environ))

    def _run_command(self, command: list[str], run: FollowedRun, call: Summons) -> None:
        """Blocks, both to read the message and for the command."""
        envelope = (call.message and run.fields(call.message)) or {"user_message": call.text}
        extra = {"KOPERTA_EVENT": call.event, "KOPERTA_RUN": run.key}
        try:
            subprocess.run(
                command,
                input=f"{to_json(envelope)}\n".encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | extra,
                timeout=_COMMAND_TIMEOUT,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self._session.say(f"Your notification command failed: {error}", "bad", until_seen=True)

    def _set_title(self) -> None:
        session = self._session
        count = f"({len(session.queue)}) " if session.queue else ""
        run = None if session.shows_board else session.run
        place = f" · {one_line(run.label, 60)}" if run else ""
        title = f"{count}koperta{place}"
        if title != self._title:
            self._write(f"{'' if self._title else SAVE_TITLE}\x1b]2;{title}\a")
            self._title = title


def _ending_words(run: FollowedRun, ending: Message) -> str:
    if not run.is_conversation:
        return "The run has ended."
    return f"{ending.sender.name} has finished its turn. {ending.text}".strip()


def notification(style: str, title: str, body: str, environment: Mapping[str, str]) -> str:
    """The escape sequence for a desktop notification. `title` and `body` must be safe already."""
    terminal = environment.get("TERM", "")
    if style == "auto":
        if "kitty" in terminal or "KITTY_WINDOW_ID" in environment:
            style = "osc99"
        elif terminal.startswith(("foot", "rxvt")) or {"VTE_VERSION", "WT_SESSION"} & {
            *environment
        }:
            style = "osc777"
        else:
            style = "osc9"
    sequence = {
        "osc9": f"\x1b]9;{title}: {body}\x1b\\",
        "osc777": f"\x1b]777;notify;{title.replace(';', ',')};{body.replace(';', ',')}\x1b\\",
        "osc99": f"\x1b]99;;{title}: {body}\x1b\\",
    }.get(style, "")
    # Over ssh from inside tmux, only TERM tells.
    if sequence and ("TMUX" in environment or terminal.startswith("tmux")):
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
