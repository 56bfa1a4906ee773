"""Sends a message or a stop by the best way that a run has, and says which that was.

The words are always added to the run first, where the hooks find them. All else here only gets
them to the agent sooner, or as the person's own input. So whatever fails, nothing is lost.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from koperta.adapters.coding.wording import as_input
from koperta.control import interrupting, keyboard, starting
from koperta.control.client import Client, wait_until
from koperta.errors import KopertaError
from koperta.hooks import steering as hook_steering
from koperta.protocol.answer import Answer
from koperta.supervisor.delivery import delivery_note, stop_confirmation
from koperta.supervisor.followed import FollowedRun
from koperta.system import tmux
from koperta.system.programs import run_program

_RECEIPT_S = 5
_TYPING_S = 20  # The hooks take over after this long, should koperta be killed while it types.


def outlook(run: FollowedRun) -> str:
    """What will become of a message that need not wait for a hook. Empty for any other. Blocks."""
    client = Client.find(run)
    if client and _can_reopen(client):
        return "This reopens the conversation, and is delivered at once."
    if not client or client.is_working or not ((pane := client.pane()) or client.is_served):
        return ""
    has_queue = client.program.queue_arguments("", "") is not None
    with suppress(KopertaError):
        if pane and not has_queue and (why := keyboard.obstacle(client, pane)):
            return f"It will be delivered at once, but not as your own input: {why}."
    return "It is idle, and gets this as your own input."


def tell(run: FollowedRun, stage: str, text: str, device: str = "") -> str:
    """Returns what to say of it. Raises KopertaError only if nothing was sent. Blocks."""
    send = partial(run.send, stage, Answer.message(text), device=device)
    client = Client.find(run)
    if client is None:
        send()
        return f"Sent. {delivery_note(run, stage)}"
    with client.taking_turn():
        if _can_reopen(client):
            send()
            return _reopen_with(client, text)
        pane = client.pane()
        if client.is_working or not (pane or client.is_served):
            send()
            return f"Sent. {delivery_note(run, stage)}"
        with _hooks_standing_back(client):
            message = send()
            try:
                return _speak(client, pane, text, message.id)
            except KopertaError as why:
                return f"Sent, but not as your own input: {why}. {_by_hook(client)}"


def stop(run: FollowedRun, stage: str, reason: str, device: str = "") -> str:
    """Returns what to say of it. Raises KopertaError only if nothing was sent. Blocks."""
    run.send(stage, Answer.stop(reason), device=device)
    # A job's host that only waits for a reply is left to record the stop in its run.
    client = Client.find(run.host if run.host and run.host.activity else run)
    if client is None or (pane := client.pane()) is None:
        return stop_confirmation(run, stage)
    try:
        with client.held() as conversation:
            hook_steering.take_stops(conversation)
        interrupting.end_work(client, pane)
    except KopertaError as error:
        return f"{stop_confirmation(run, stage)} {error}"
    return f"Stopped {client.agent.title}, and ended what it was running."


def follow_stop(run: FollowedRun) -> None:
    """End what else the agent runs, after a stop in answer to a prompt. It never fails. Blocks."""
    client = Client.find(run)
    with suppress(KopertaError):
        # The hook that asked goes first, since its refusal gives the model the reason.
        if client and (pane := client.pane()):
            wait_until(lambda: client.memory().stopped, _RECEIPT_S)
            interrupting.end_work(client, pane)


def _speak(client: Client, pane: tmux.Pane | None, text: str, message_id: str) -> str:
    memory, program = client.memory(), client.program
    queueing = program.queue_arguments(memory.session, as_input(text))
    # A server's window is known only by its title, while its queue is sure and as quick.
    if pane and not client.is_served and program.shows(memory.session, pane.title):
        try:
            keyboard.submit(client, pane, as_input(text))
        except keyboard.NotTyped:
            if queueing is None:
                raise
        else:
            if not wait_until(lambda: _is_delivered(client, message_id), _RECEIPT_S):
                raise keyboard.NotTyped("it was typed, but the client has not confirmed it")
            return "Typed into its window as your own input. Delivered."
    _put_in_queue(client, queueing or [])
    is_delivered = wait_until(lambda: _is_delivered(client, message_id), _RECEIPT_S / 2)
    news = "Delivered." if is_delivered else "Not delivered yet."
    return f"Queued in {client.agent.title} as your own input. {news}"


def _put_in_queue(client: Client, arguments: list[str]) -> None:
    with suppress(KopertaError, OSError, ValueError):
        command = [*starting.client_command(client.program), *arguments]
        if run_program(command, timeout=_TYPING_S).returncode == 0:
            return
    raise keyboard.NotTyped(f"{client.agent.title} did not take it into its queue")


def _is_delivered(client: Client, message_id: str) -> bool:
    """Only a hook can say so, when the client's own event has carried the words."""
    with client.held() as conversation:
        return all(pending.message_id != message_id for pending in conversation.memory.unheard)


@contextmanager
def _hooks_standing_back(client: Client) -> Iterator[None]:
    """Keep the hook that wakes an idle agent from taking the message first."""
    with client.held() as conversation:
        conversation.memory.typing_until = time.time() + _TYPING_S
    try:
        yield
    finally:
        with suppress(KopertaError), client.held() as conversation:
            conversation.memory.typing_until = 0


def _by_hook(client: Client) -> str:
    if client.memory().can_be_woken:
        return "A hook wakes it with your words at once."
    return "It will be delivered when you next write in the agent's window."


def _can_reopen(client: Client) -> bool:
    """A client deletes old conversations, and one that ran elsewhere may be known only there."""
    if client.is_open or not tmux.is_installed():
        return False
    memory = client.memory()
    is_known = bool(memory.tmux) or os.path.exists(memory.transcript)
    return is_known and os.path.isdir(memory.start_folder)


def _reopen_with(client: Client, text: str) -> str:
    try:
        starting.reopen(client, text)
    except KopertaError as error:
        return f"Sent. It will be delivered when the conversation is resumed. {error}"
    return f"Reopened {client.agent.title} in tmux, with your message as your own input."
