"""The commands that start, reach, interrupt and land coding agents."""

from argparse import Namespace
from collections.abc import Callable

from koperta.cli.output import Exit, complain, has_terminal, is_confirmed, say, say_outcome
from koperta.cli.sources import only_run
from koperta.control import interrupting, launcher, proposals, starting
from koperta.control.client import visit
from koperta.errors import Changed, KopertaError
from koperta.supervisor.followed import FollowedRun
from koperta.system import tmux
from koperta.text import visible


def start(options: Namespace) -> int:
    started = starting.start(
        options.agent,
        options.task,
        options.dir,
        in_worktree=not options.no_worktree,
        arguments=options.client_arguments,
    )
    return _announce(started)


def _conversation(options: Namespace) -> FollowedRun:
    """The run that PATH means, or for a job its host."""
    run = only_run(options)
    return run.host or run


def resume(options: Namespace) -> int:
    return _announce(starting.resume(_conversation(options)))


def _announce(started: starting.Started) -> int:
    say_outcome(f"{visible(started.summary)}\n{started.run}")
    if started.launch is None:
        return Exit.OK
    complain(f"{tmux.MISSING} Without it, the agent runs in this terminal.")
    return launcher.run(started.launch)


def attach(options: Namespace) -> None:
    going = visit(_conversation(options))
    say(f"{going.way_back} brings you back.")
    if going.command:
        going.stay()


def interrupt(options: Namespace) -> None:
    say_outcome(interrupting.interrupt(_conversation(options)))


def merge(options: Namespace) -> int:
    run = _conversation(options)
    return confirm(lambda: proposals.propose_merge(run), options.yes)


def discard(options: Namespace) -> int:
    run = _conversation(options)
    return confirm(lambda: proposals.propose_discard(run), options.yes)


def confirm(propose: Callable[[], proposals.Proposal], has_yes: bool) -> int:
    """Show a proposal, ask, and carry it out. If it is out of date by then, ask again."""
    can_ask = not has_yes and has_terminal()
    while True:
        proposal = propose()
        if proposal.diff and not has_yes:
            say(f"{visible(proposal.diff)}\n")
        say(visible("\n".join(proposal.details)))
        if proposal.is_conflict and not can_ask:
            say("Run this in a terminal without --yes to send the conflict to the agent.")
            return Exit.NO
        if not (has_yes or can_ask):
            raise KopertaError("Nothing was changed. There is no terminal to ask on: add --yes.")
        if not (has_yes or is_confirmed(visible(proposal.question))):
            return Exit.NO
        try:
            outcome = proposal.carry_out()
        except Changed as change:
            if not can_ask:
                raise
            say(f"\n{visible(str(change))} It now stands so:\n")
            continue
        say_outcome(visible(outcome))
        return Exit.NO if proposal.is_conflict else Exit.OK
