"""Calls the user: the bell, a desktop notification, the window title and their own command."""

import os
import subprocess
from collections.abc import Mapping
from functools import partial

from koperta import log
from koperta.inbox.alerts import Alert, Alerts, Bursts
from koperta.inbox.inbox import Inbox
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.threads import start_thread
from koperta.ui.settings import Settings
from koperta.ui.terminal.services import ServiceApp

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b]2;\a\x1b[23;2t"
_OSC777_SIGNS = {"VTE_VERSION", "WT_SESSION"}


class Attention:
    def __init__(self, app: ServiceApp, inbox: Inbox) -> None:
        self._app, self._inbox = app, inbox
        self._alerts, self._bursts = Alerts(inbox), Bursts(inbox.user)
        self._title = ""

    def update(self, settings: Settings, shown: FollowedRun | None) -> None:
        if self._inbox.supervisor.has_looked:
            self._set_title(shown)
        has_focus = self._app.gate.has_focus
        for alert in self._alerts.take():
            if (has_focus and not settings.command) or not self._bursts.begin():
                continue
            # A terminal can have the focus while its user is at lunch, so the command always runs.
            if settings.command:
                start_thread(partial(self._run_command, settings.command, alert))
            if not has_focus:
                title, body = f"koperta: {one_line(alert.run.label, 60)}", one_line(alert.text, 200)
                bell = "\a" if settings.bell else ""
                desktop = notification(settings.desktop, title, body, os.environ)
                self._app.write_to_terminal(bell + desktop)

    def _run_command(self, command: list[str], alert: Alert) -> None:
        try:
            alert.pass_to(command)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            log.fault("the notification command failed", error)
            complaint = f"Your notification command failed: {error}"
            self._app.status.say(complaint, "bad", until_seen=True)

    def _set_title(self, run: FollowedRun | None) -> None:
        queue = self._inbox.queue
        count = f"({len(queue)}) " if queue else ""
        place = f" · {one_line(run.label, 60)}" if run else ""
        title = f"{count}koperta{place}"
        if title != self._title:
            self._app.write_to_terminal(f"{'' if self._title else SAVE_TITLE}\x1b]2;{title}\a")
            self._title = title


def notification(style: str, title: str, body: str, environment: Mapping[str, str]) -> str:
    """The escape sequence for a desktop notification. `title` and `body` must be safe already."""
    terminal = environment.get("TERM", "")
    if style == "auto":
        if "kitty" in terminal or "KITTY_WINDOW_ID" in environment:
            style = "osc99"
        elif terminal.startswith(("foot", "rxvt")) or _OSC777_SIGNS.intersection(environment):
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
