"""Ends an agent's turn and its running commands at once, as the person would in its window."""

from koperta.control import keyboard
from koperta.control.client import Client, wait_until
from koperta.errors import Closed, KopertaError
from koperta.store.agents import require_person
from koperta.supervisor.followed import FollowedRun
from koperta.system import terminals
from koperta.system.tmux import Pane

_ENDING_S = 4
_SAYING_SO_S = 0.5  # A client shows this soon after Escape that it has left a command running.


def interrupt(run: FollowedRun) -> str:
    """Returns what to say of it. Raises Closed if there was nothing to end. Blocks."""
    require_person("interrupt")
    client = Client.of(run)
    if not client.is_open:
        raise Closed("The conversation is closed, so there is nothing to interrupt.")
    with client.taking_turn():
        if not end_work(client, client.require_pane()):
            raise Closed(f"{client.agent.title} is running nothing, so there is nothing to end.")
    return f"Interrupted {client.agent.title}. It waits for your next message."


def end_work(client: Client, pane: Pane) -> bool:
    """Returns whether there was any. Raises KopertaError if some may go on."""
    pane.stop_scrolling()
    if not pane.screen().takes_keys:
        raise KopertaError("Its pane shares its keys with others, so no key was pressed there.")
    was_in_turn = bool(client.memory().turn_began)
    # An Escape with no turn to end would open the client's history instead.
    if was_in_turn:
        _press_escape(client, pane)
    had_commands = _end_commands(client)
    # The first Escape may only have closed a menu, or left an editing mode.
    if not _has_turn_ended(client):
        _press_escape(client, pane)
        if not _has_turn_ended(client):
            raise KopertaError(f"{client.agent.title} got Escape, but its turn has not ended.")
    return _close_terminals(client, pane) or had_commands or was_in_turn


def _press_escape(client: Client, pane: Pane) -> None:
    try:
        keyboard.press(client, pane, "Escape")
    except keyboard.NotTyped as why:
        raise KopertaError(f"Its turn may not have ended, since {why}.") from None


def _has_turn_ended(client: Client) -> bool:
    return wait_until(lambda: not client.memory().turn_began, _ENDING_S)


def _end_commands(client: Client) -> bool:
    """Escape spares the commands of subagents, and those that were moved to the background."""
    children = terminals.children(client.memory().process_id)
    commands = [pid for pid in children if client.program.is_command(terminals.command_line(pid))]
    for pid in commands:
        terminals.end_group(pid)
    return bool(commands)


def _close_terminals(client: Client, pane: Pane) -> bool:
    """Some clients keep a command running after Escape, until a command of their own ends it."""
    program = client.program

    def is_left_running() -> bool:
        return any(program.left_running in line for line in pane.screen().lines)

    if not (program.stop_command and wait_until(is_left_running, _SAYING_SO_S)):
        return False
    try:
        keyboard.submit(client, pane, program.stop_command)
    except keyboard.NotTyped as why:
        raise KopertaError(
            f"Its turn has ended, but its command still runs, since {why}. "
            f"Type {program.stop_command} there."
        ) from None
    wait_until(lambda: not is_left_running(), _ENDING_S)
    return True
