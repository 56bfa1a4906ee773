"""What `--help` says of each command, and who the command is for."""

from collections.abc import Mapping
from typing import NamedTuple


class CommandHelp(NamedTuple):
    summary: str
    examples: tuple[str, ...]  # Each is what follows `koperta <command>`.
    exit_codes: Mapping[int, str] | None = None


_BAD_CALL = {2: "a bad call"}
_SENDING = {
    0: "written",
    2: "a bad call, a failed write, or refused by a relay",
    4: "no relay answered",
}
_WAITING = {
    0: "approved, answered or acknowledged",
    1: "rejected",
    2: "a bad call, or an unreadable request",
    3: "aborted",
    4: "timed out",
    5: "closed by someone other than the user",
}

GROUPS = {
    "for you, in the app": {
        "watch": CommandHelp("follow runs and answer their prompts", ("~/shop ~/billing", "--all")),
        "serve": CommandHelp(
            "answer from a phone or a browser", ("--all", "~/shop --host 192.168.1.20")
        ),
        "demo": CommandHelp("try the app on simulated agents", ("--scene agents",)),
        "replay": CommandHelp("play a recorded run again", ("~/shop --speed 8",)),
    },
    "for you, at a shell": {
        "status": CommandHelp("show stages, open prompts and problems", (".", "--all --json")),
        "log": CommandHelp("print one line for each message", (". -f --filter status:failed",)),
        "reply": CommandHelp(
            "answer a prompt without the app",
            (". etap2-007 --approve", '. etap2-007 --reject -m "Keep the old names."'),
            _SENDING | {5: "the prompt is already closed"},
        ),
        "tell": CommandHelp("send a run a message", ('. "Leave the tests alone."',), _SENDING),
        "abort": CommandHelp(
            "ask a stage or an agent to stop",
            ('. --stage etap2 -m "Wrong branch."',),
            _SENDING | {5: "nothing is at work, or it was asked already"},
        ),
        "undo": CommandHelp(
            "put back what the last turn or stage changed",
            (".", ". --list", ". --to 3 --yes", ". --redo"),
            {0: "done, or nothing to do", 1: "refused, or not confirmed"} | _BAD_CALL,
        ),
        "commit": CommandHelp(
            "commit a run's own changes",
            ('. -m "Round VAT per line"',),
            {0: "done, or nothing to do", 1: "refused, by koperta or by git"} | _BAD_CALL,
        ),
        "report": CommandHelp("print a run as Markdown", (".",)),
        "prune": CommandHelp(
            "remove old conversations and checkpoints",
            ("--all --older-than 30 --dry-run",),
            {0: "done, or only listed", 1: "some could not be removed"} | _BAD_CALL,
        ),
    },
    "for you, with coding agents in tmux": {
        "start": CommandHelp(
            "start a coding agent on a task, in a new worktree",
            ('claude-code "Fix the VAT"', 'codex "Add tests" --no-worktree -- --search'),
        ),
        "attach": CommandHelp("go to an agent's own window", ("fix-the-vat",)),
        "interrupt": CommandHelp(
            "end an agent's turn and its commands at once",
            ("fix-the-vat",),
            {0: "ended"} | _BAD_CALL | {5: "nothing is running"},
        ),
        "resume": CommandHelp(
            "reopen a closed conversation where it worked",
            ("fix-the-vat",),
            {0: "reopened"} | _BAD_CALL | {5: "it is still open"},
        ),
        "merge": CommandHelp(
            "merge an agent's branch into where it began",
            ("fix-the-vat",),
            {0: "merged", 1: "a conflict, or you said no"} | _BAD_CALL | {5: "it has changed"},
        ),
        "discard": CommandHelp(
            "remove an agent's worktree, branch and window",
            ("fix-the-vat",),
            {0: "removed", 1: "you said no"} | _BAD_CALL,
        ),
    },
    "for whoever sets it up": {
        "init": CommandHelp(
            "connect the harness or a coding agent",
            ("harness --write --lang pl", "claude-code --write", "codex --write --user"),
        ),
        "doctor": CommandHelp(
            "check the set-up, and name the next step",
            ("", "--dir ~/shop"),
            {0: "nothing is broken", 1: "something needs fixing"} | _BAD_CALL,
        ),
        "devices": CommandHelp("list or revoke paired phones", ("", "--revoke Pixel")),
        "relay": CommandHelp(
            "publish runs on a server, and carry replies back",
            ("redis://localhost ~/shop --signers allowed_signers",),
        ),
        "completion": CommandHelp("print a shell completion script", ("bash",)),
    },
    "for agents and scripts": {
        "ask": CommandHelp(
            "put a prompt to the user, and wait",
            ('. --approval "Deploy?"', '. --input "Which table?" --print answer'),
            _WAITING,
        ),
        "wait": CommandHelp("block until a prompt is answered", (". --timeout 100",), _WAITING),
        "send": CommandHelp(
            "number, check and write one envelope",
            ('. --from migrate --action user.notice --text "Archived."',),
        ),
        "hook": CommandHelp(
            "record a coding agent's work, and answer its prompts", ("claude-code --connected",)
        ),
    },
    "for CI, and authors of orchestrators": {
        "auto": CommandHelp(
            "apply rules with no screen, until it is stopped",
            (". --rules answers.toml",),
            {0: "stopped by a signal", 2: "a bad call, or faulty rules"},
        ),
        "check": CommandHelp(
            "find faults against the protocol",
            (". --json",),
            {0: "no findings", 1: "some findings"} | _BAD_CALL,
        ),
        "schema": CommandHelp("print the envelope's JSON Schema", ("",)),
    },
}
COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}


def overview() -> str:
    """The body of `koperta --help`."""
    width = max(map(len, COMMANDS))
    sections = ["Supervise agents from the terminal. With no command, koperta watches."]
    for audience, group in GROUPS.items():
        lines = (f"  {name:{width}}  {entry.summary}" for name, entry in group.items())
        sections.append("\n".join([f"{audience}:", *lines]))
    return "\n\n".join(sections)


def description(name: str) -> str:
    summary = COMMANDS[name].summary
    return f"{summary[0].upper()}{summary[1:]}."


def epilog(name: str) -> str:
    """A command's examples and exit codes."""
    entry = COMMANDS[name]
    sections = {
        "examples": [f"koperta {name} {example}".rstrip() for example in entry.examples],
        "exit codes": [f"{code}  {text}" for code, text in (entry.exit_codes or {}).items()],
    }
    return "\n\n".join(
        "\n  ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines
    )
