"""The Python API for orchestrators: report progress, ask the user, wait."""

import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from koperta.client.asking import Channel, Prompt
from koperta.client.keys import start_asking
from koperta.client.questions import approval_of, tool_call_of
from koperta.errors import Aborted, KopertaError, WriteFailed, explaining
from koperta.journal.destination import run_to_write, start_run
from koperta.journal.discovery import path_to_watch
from koperta.journal.journal import LocalJournal
from koperta.journal.writing import orchestrator_of
from koperta.protocol import payload as payloads
from koperta.protocol.address import Address, address
from koperta.protocol.payload import OWN_KEY, Json, object_at
from koperta.protocol.prompts import Form, Notice, PromptModel
from koperta.protocol.vocabulary import Action, MessageType, Status
from koperta.run.units import State
from koperta.store import projects
from koperta.store.base import Scan
from koperta.store.checkout import head_of
from koperta.store.location import Location
from koperta.system.paths import user_path

Files = Sequence[str | os.PathLike[str]]
Payload = Mapping[str, Any] | None


def open_channel(location: Location, *, skip_history: bool = True) -> Channel:
    """Join or start a run, and have `--all` cover it.

    An asker that looks for an earlier answer needs the history.
    """
    with explaining(f"Cannot start a run in {location.path}", WriteFailed):
        start_run(location)
        journal = LocalJournal(location, skip_history=skip_history)
    projects.remember(path_to_watch(journal.location))
    journal.refresh()
    return Channel(journal)


def stage_name(name: str) -> str:
    if not address(name).stage:
        raise KopertaError(f"{name!r} cannot be the name of a stage.")
    return address(name).name


class Run:
    """The run at `path`: a project, a folder of messages or a JSON Lines file.

    A project's newest run is joined, or one is started under `.koperta/`. With `name`, it is the
    project's run of that name. One Run may be shared by threads and tasks.
    """

    def __init__(self, path: str | os.PathLike[str] = ".", *, name: str | None = None) -> None:
        location = run_to_write(user_path(path), name)
        is_project = not name and location.project == user_path(path).resolve()
        self._project = location.project if is_project else None
        self._channel = open_channel(location)
        self._channels = {_is_harness_run(location): self._channel}
        self._stages: dict[str, Channel] = {}
        self._lock = threading.Lock()

    @property
    def path(self) -> Path:
        """Where the stage that was named last writes, or before that the run that was joined."""
        return self._channel.journal.location.path

    def stage(self, name: str) -> "Stage":
        """A stage, or with a dot in its name a step. No message is written yet."""
        sender = address(stage_name(name))
        with self._lock:
            if self._project and sender.stage not in self._stages:
                self._stages[sender.stage] = self._channel_for(self._project, sender)
            self._channel = self._stages.get(sender.stage, self._channel)
            return Stage(self._channel, sender.name)

    def _channel_for(self, project: Path, sender: Address) -> Channel:
        """Keep a script out of a harness run, whose orchestrator would take its yes for its own.

        The first run of each sort stays in use, so that a newer one cannot scatter the stages.
        """
        location = run_to_write(project, sender=sender)
        if (sort := _is_harness_run(location)) not in self._channels:
            self._channels[sort] = open_channel(location)
        return self._channels[sort]


def _is_harness_run(location: Location) -> bool:
    return location.serial is not None


class Stage:
    """A stage or a step. `with` starts it, and reports it done, failed or aborted."""

    def __init__(self, channel: Channel, name: str) -> None:
        self._channel = channel
        self._address = address(name)
        self._dispatch_id: str | None = None
        self._has_ended = False

    @property
    def name(self) -> str:
        return self._address.name

    def step(self, name: str) -> "Stage":
        return Stage(self._channel, stage_name(f"{self._address.stage}.{name}"))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        stage = self._channel.journal.state.stages.get(self._address.stage)
        if self._has_ended or (stage and stage.reported_state is State.ABORTED):
            return
        if error is None:
            self.done()
        elif isinstance(error, Aborted):
            self.abort("A stage that it depends on was aborted.")
        elif isinstance(error, Exception):
            self.fail(str(error) or type(error).__name__)
        else:
            self.abort("Interrupted.")

    def start(self, text: str = "", *, payload: Payload = None) -> None:
        """Start it. A stage records the commit that its changes will be shown against."""
        self._has_ended = False
        if self._address.is_step:
            self.dispatch(Action.STEP_START, text, payload=payload)
            return
        body = dict(payload or {})
        if commit := head_of(self._channel.journal.location.project).commit:
            body[OWN_KEY] = {"commit": commit} | object_at(body, OWN_KEY)
        self.dispatch(Action.STAGE_START, text, payload=body)

    def dispatch(
        self, action: str, text: str = "", *, corr_id: str | None = None, payload: Payload = None
    ) -> str:
        """Send this stage a command in the orchestrator's name. Returns its `msg_id`."""
        self._stop_if_aborted()
        fields = _fields(MessageType.DISPATCH, action, Status.IN_PROGRESS, text, payload)
        fields |= {"to": self.name, "corr_id": corr_id}
        self._dispatch_id = self._channel.send(orchestrator_of(self._channel.journal), fields).id
        return self._dispatch_id

    def send(
        self,
        action: str,
        text: str = "",
        *,
        type: str = "event",
        status: str = "in_progress",
        corr_id: str | None = None,
        payload: Payload = None,
    ) -> str:
        """Send the orchestrator any other message from this stage. Returns its `msg_id`."""
        self._stop_if_aborted()
        fields = _fields(MessageType(type), action, Status(status), text, payload)
        return self._channel.send(self.name, fields | {"corr_id": corr_id}).id

    def progress(
        self,
        text: str = "",
        *,
        iteration: int | None = None,
        iterations: int | None = None,
        payload: Payload = None,
    ) -> None:
        loop = payloads.iteration_fields(iteration, iterations)
        self.send(Action.STEP_PROGRESS, text, payload={**(payload or {}), **loop})

    def messages(self) -> list[str]:
        """Pick up what the user has written unasked, oldest first. Each text is returned once.

        A stage gets those for itself and for the whole run; a step, those for its stage as well.
        """
        self._stop_if_aborted()
        return self._channel.take_messages(self.name, {"", self.name, self._address.stage})

    def done(self, text: str = "", *, payload: Payload = None) -> None:
        action = Action.STEP_DONE if self._address.is_step else Action.STAGE_DONE
        self._end(action, Status.DONE, text, payload)

    def fail(self, text: str, *, payload: Payload = None) -> None:
        """Report a failure. A step may be started again; a stage's failure is a critical error."""
        action = Action.STEP_DONE if self._address.is_step else Action.ERROR_CRITICAL
        self._end(action, Status.FAILED, text, payload)

    def abort(self, text: str = "") -> None:
        """Give the whole stage up, as after a rejection that is final."""
        self._end(Action.STAGE_ABORTED, Status.FAILED, text, None)

    def ask_approval(
        self,
        text: str,
        *,
        files: Files = (),
        changed: Files = (),
        editable: bool = False,
        modes: Sequence[str] = (),
        key: str | None = None,
        payload: Payload = None,
    ) -> Prompt:
        """Ask for a yes or a no. `files` are shown as documents, and `changed` as diffs.

        With `editable`, the user may rewrite `payload["plan"]`: then go by `Reply.edited`.
        """
        body = {**(payload or {}), **payloads.file_fields(_paths(files), _paths(changed))}
        return self._ask(approval_of(text, body, editable, modes), body, key)

    def ask_tool_call(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        *,
        purpose: str = "",
        folder: str | os.PathLike[str] = ".",
        writes: Mapping[str, str] | None = None,
        editable: bool = False,
        notes: bool = True,
        key: str | None = None,
        payload: Payload = None,
    ) -> Prompt:
        """Ask whether a tool may be called with these arguments.

        `writes` gives the whole new text of each file that the call would write, for a diff.
        With `editable`, the user may rewrite `arguments["command"]`: then run `Reply.edited`.
        Turn `notes` off if you cannot pass on a note that comes with a yes.
        """
        call = tool_call_of(self.name, tool, arguments, purpose, folder, writes, editable, notes)
        return self._ask(call, dict(payload or {}), key)

    def ask_input(
        self,
        text: str,
        *,
        options: Sequence[str] = (),
        files: Files = (),
        key: str | None = None,
        payload: Payload = None,
    ) -> Prompt:
        """Ask for an answer. Free text is allowed beside any `options`."""
        extra = payloads.file_fields(_paths(files), [])
        if options:
            extra["options"] = [options] if isinstance(options, str) else list(options)
        return self._ask(Form(text=text), {**(payload or {}), **extra}, key)

    def notify(
        self, text: str, *, files: Files = (), key: str | None = None, payload: Payload = None
    ) -> Prompt:
        """Ask the user to acknowledge something."""
        named = payloads.file_fields(_paths(files), [])
        return self._ask(Notice(text=text), {**(payload or {}), **named}, key)

    def _ask(self, prompt: PromptModel, payload: Json, key: str | None) -> Prompt:
        self._stop_if_aborted()
        return Prompt(start_asking(self._channel, self.name, prompt.envelope_fields(payload), key))

    def _end(self, action: Action, status: Status, text: str, payload: Payload) -> None:
        self.send(action, text, status=status, corr_id=self._dispatch_id, payload=payload)
        self._has_ended = True  # It is set last, so that `with` reports a failure to send.

    def _stop_if_aborted(self) -> None:
        with self._channel.lock:
            journal = self._channel.journal
            journal.refresh(Scan.HEAD)
            if abort := journal.state.prompts.pending_abort(self._address.stage):
                self._channel.confirm(self.name, abort.message)
                raise Aborted(abort.verdict.answer)


def _fields(kind: MessageType, action: str, status: Status, text: str, payload: Payload) -> Json:
    return {
        "type": kind,
        "action": action,
        "status": status,
        "user_message": text,
        "payload": dict(payload or {}),
    }


def _paths(files: Files) -> list[str]:
    return [files] if isinstance(files, str) else [os.fspath(path) for path in files]
