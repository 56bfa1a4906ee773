"""The Python API for orchestrators: report progress, ask the user, wait."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from koperta.agent.asking import Asking, Channel, Prompt
from koperta.agent.waiting import pending_abort
from koperta.errors import Aborted, KopertaError, WriteFailed, cause_of
from koperta.protocol import payload as payloads
from koperta.protocol.address import address
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import Action, MessageType, PromptKind, Status
from koperta.run.units import State
from koperta.store.discovery import start_run
from koperta.store.followed import FollowedRun
from koperta.store.writing import orchestrator_of

Files = Sequence[str | os.PathLike[str]]
Payload = Mapping[str, Any] | None

_PROMPT_HEADINGS = {
    PromptKind.APPROVAL: (MessageType.REQUEST, Action.USER_APPROVAL, Status.NEEDS_USER),
    PromptKind.INPUT: (MessageType.REQUEST, Action.USER_INPUT, Status.NEEDS_USER),
    PromptKind.ACK: (MessageType.EVENT, Action.USER_NOTICE, Status.BLOCKED),
}


def open_channel(path: Path, name: str | None = None) -> Channel:
    try:
        return Channel(FollowedRun.read(start_run(path, name)))
    except OSError as error:
        raise WriteFailed(f"Cannot start a run in {path}: {cause_of(error)}.") from None


def stage_name(name: str) -> str:
    if not address(name).stage:
        raise KopertaError(f"{name!r} cannot be the name of a stage.")
    return address(name).name


def prompt_fields(kind: PromptKind, text: str, payload: Json) -> Json:
    if not text.strip():
        raise KopertaError("The text for the user is empty.")
    message_type, action, status = _PROMPT_HEADINGS[kind]
    return {
        "type": message_type,
        "action": action,
        "status": status,
        "requires_user_ack": True,
        "user_message": text,
        "payload": payload,
    }


class Run:
    """The run at `path`: a project, a folder of messages or a JSON Lines file.

    A project's newest run is joined, or one is started under `.koperta/`. With `name`, it is the
    project's run of that name. One Run may be shared by threads and tasks.
    """

    def __init__(self, path: str | os.PathLike[str] = ".", *, name: str | None = None) -> None:
        self._channel = open_channel(Path(path), name)

    @property
    def path(self) -> Path:
        return self._channel.run.location.path

    def stage(self, name: str) -> "Stage":
        """A stage, or with a dot in its name a step. Nothing is written yet."""
        return Stage(self._channel, stage_name(name))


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
        stage = self._channel.run.state.stages.stages.get(self._address.stage)
        if self._has_ended or (stage and stage.own is State.ABORTED):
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
        self._has_ended = False
        action = Action.STEP_START if self._address.is_step else Action.STAGE_START
        self.dispatch(action, text, payload=payload)

    def dispatch(
        self, action: str, text: str = "", *, corr_id: str | None = None, payload: Payload = None
    ) -> str:
        """Send this stage a command in the orchestrator's name. Returns its `msg_id`."""
        self._stop_if_aborted()
        fields = _fields(MessageType.DISPATCH, action, Status.IN_PROGRESS, text, payload)
        fields |= {"to": self.name, "corr_id": corr_id}
        self._dispatch_id = self._channel.send(orchestrator_of(self._channel.run), fields).id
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

    def done(self, text: str = "", *, payload: Payload = None) -> None:
        action = Action.STEP_DONE if self._address.is_step else Action.STAGE_DONE
        self._end(action, Status.DONE, text, payload)

    def fail(self, text: str, *, payload: Payload = None) -> None:
        """A step may be started again after this. A stage's failure is a critical error."""
        action = Action.STEP_DONE if self._address.is_step else Action.ERROR_CRITICAL
        self._end(action, Status.FAILED, text, payload)

    def abort(self, text: str = "") -> None:
        """Give the whole stage up, as after a rejection that is final."""
        self._end(Action.STAGE_ABORTED, Status.FAILED, text, None)

    def ask_approval(
        self, text: str, *, files: Files = (), changed: Files = (), payload: Payload = None
    ) -> Prompt:
        """`files` are shown as documents, `changed` as diffs. Both are relative to the project."""
        named = payloads.file_fields(_paths(files), _paths(changed))
        return self._ask(PromptKind.APPROVAL, text, {**(payload or {}), **named})

    def ask_input(
        self, text: str, *, options: Sequence[str] = (), files: Files = (), payload: Payload = None
    ) -> Prompt:
        """Free text is allowed beside any `options`."""
        extra = payloads.file_fields(_paths(files), [])
        if options:
            extra["options"] = [options] if isinstance(options, str) else list(options)
        return self._ask(PromptKind.INPUT, text, {**(payload or {}), **extra})

    def notify(self, text: str, *, files: Files = (), payload: Payload = None) -> Prompt:
        """Ask the user to acknowledge something."""
        named = payloads.file_fields(_paths(files), [])
        return self._ask(PromptKind.ACK, text, {**(payload or {}), **named})

    def _ask(self, kind: PromptKind, text: str, payload: Json) -> Prompt:
        self._stop_if_aborted()
        return Prompt(Asking(self._channel, self.name, prompt_fields(kind, text, payload)))

    def _end(self, action: Action, status: Status, text: str, payload: Payload) -> None:
        self._has_ended = True
        self.send(action, text, status=status, corr_id=self._dispatch_id, payload=payload)

    def _stop_if_aborted(self) -> None:
        with self._channel.lock:
            self._channel.run.refresh()
            if abort := pending_abort(self._channel.run.state, self._address.stage):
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
