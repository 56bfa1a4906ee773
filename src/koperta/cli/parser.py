"""The command line: every command, argument and flag."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from koperta.adapters.coding.agent import agent_names
from koperta.cli import arguments, command_help
from koperta.cli.arguments import DAY_S, DEMO_PORT, PORT, RELAY_TIMEOUT_S, Parser, add, add_constant
from koperta.system.paths import user_path

AddCommand = Callable[[str, str], Parser]
"""Declares a command from its name and its handler, which is `module:function` in `cli/`."""

_PATH = "a project, a run's folder, a message file or a JSON Lines file"
_PATH_OR_URL = f"{_PATH}; or a server's URL"
_ONE_RUN = "a run, or a project or URL that has only one"
_CONVERSATION = "a conversation's branch, worktree or path; or a project that has only one run"
_ALL = "cover every project that koperta has run in"
_THEME = "a theme for this time only"
_SIGNERS = "an OpenSSH allowed_signers file"
_TEXT_FILE = "read the text from this file of the project"
_PAYLOAD_FILE = "read the payload, a JSON object, from this file of the project"


def parse(words: Sequence[str]) -> Namespace:
    first = words[0] if words else ""
    if first in ("-h", "--help", "--version"):
        return build_parser().parse_args(words)
    name, rest = (first, words[1:]) if first in command_help.COMMANDS else ("watch", words)
    parser = build_parser(up_to=name).commands[name]
    return _parse_start(parser, rest) if name == "start" else parser.parse_intermixed_args(rest)


def _parse_start(parser: ArgumentParser, words: Sequence[str]) -> Namespace:
    """What follows `--` is the client's. A task may begin with a dash, which argparse refuses."""
    own = list(takewhile(lambda word: word != "--", words))
    options = Namespace(client_arguments=list(words[len(own) + 1 :]))
    task = own[1] if len(own) > 1 and own[0] in agent_names() else ""
    if task.startswith("-") and task.partition("=")[0] not in parser._option_string_actions:
        own[1] = f" {task}"
    return parser.parse_intermixed_args(own, options)


def build_parser(up_to: str = "") -> Parser:
    """Commands after `up_to` may be left out, for the benchmark's "Launch"."""
    parser = Parser(
        prog="koperta",
        usage="koperta [PATH...]\n       koperta COMMAND ...",
        description=command_help.overview(),
        epilog="`koperta COMMAND --help` tells more. To look around, try `koperta demo`.",
    )
    add(parser, "--version", "show the version and exit", action=arguments.ShowVersion, nargs=0)
    # argparse cannot group commands, so the description lists them.
    group = parser.add_subparsers(prog="koperta", metavar="COMMAND", help=SUPPRESS)
    parser.commands = {}

    def command(name: str, handler: str) -> Parser:
        description, epilog = command_help.description(name), command_help.epilog(name)
        sub = parser.commands[name] = group.add_parser(name, description=description, epilog=epilog)
        sub.set_defaults(handler=handler)
        return sub

    for declare in (_screens, _reading, _deciding, _agents_work, _asking, _setting_up):
        declare(command)
        if up_to in parser.commands:
            break
    return parser


def _screens(command: AddCommand) -> None:
    sub = command("watch", "screens:watch")
    _add_places(sub)
    add(sub, "--read-only", "look on, and write nothing")
    _add_signing(sub)
    add(sub, "--theme NAME", _THEME)

    sub = command("serve", "serve:serve")
    _add_places(sub)
    _add_listening(sub, PORT)
    _add_signing(sub)

    sub = command("demo", "screens:demo")
    text = "start with one orchestrator's run (the default), or with a board of several agents"
    add(sub, "--scene", text, choices=["harness", "agents"], default="harness")
    add(sub, "--dir DIR", "keep the demo's files in this new or empty folder", type=Path)
    add(sub, "--speed N", "run N times faster", type=arguments.speed, default=1.0)
    add(sub, "--theme NAME", _THEME)
    text = "serve both scenes as a page, as `serve` does"
    add_constant(sub, "--web", text, "handler", "serve:demo")
    _add_listening(sub, DEMO_PORT)

    sub = command("replay", "screens:replay")
    add(sub, "path PATH", _PATH, type=Path)
    add(sub, "--speed N", "N times real time (default: 32)", type=arguments.speed, default=32.0)
    add(sub, "--theme NAME", _THEME)


def _reading(command: AddCommand) -> None:
    sub = command("status", "status:status")
    add(sub, "path PATH", _PATH_OR_URL, type=arguments.path_or_url, nargs="?")
    add(sub, "--all", _ALL)
    add(sub, "--json", "print JSON")

    sub = command("log", "log:log")
    add(sub, "path PATH", _PATH_OR_URL, type=arguments.path_or_url)
    add(sub, "-f --follow", "go on as messages arrive")
    add(sub, "--json", "print whole envelopes as JSON Lines")
    text = "as in the app: words and field:pattern, negated by ! or -"
    add(sub, "--filter QUERY", text, action="append", default=[])

    add(command("report", "log:report"), "path PATH", _PATH, type=Path)

    sub = command("check", "status:check")
    add(sub, "path PATH", _PATH, type=Path)
    text = f"{_SIGNERS}: also find each reply that lacks a good signature"
    add(sub, "--signers FILE", text, type=Path)
    add(sub, "--json", "print JSON")


def _deciding(command: AddCommand) -> None:
    sub = command("reply", "reply:reply")
    add(sub, "path PATH", _PATH_OR_URL, type=arguments.path_or_url)
    add(sub, "msg_id MSG_ID", "the prompt's id, as `status` shows it")
    choice = sub.add_mutually_exclusive_group()
    add_constant(choice, "--approve", "approve it", "decision", "approved")
    add_constant(choice, "--reject", "reject it, with the reason in -m", "decision", "rejected")
    add_constant(choice, "--ack", "acknowledge a notice", "decision", "acknowledged")
    add_constant(choice, "--abort", "ask for its stage to stop", "decision", "aborted")
    add(choice, "--answer TEXT", "answer a question")
    text = "fill a form's field, named by its number or its question; may be repeated"
    add(sub, "--value FIELD=TEXT", text, action="append", default=[])
    add(sub, "-m --message NOTE", "a note or a reason", default="")
    add(sub, "--edit TEXT", "approve this command or plan instead; - reads it")
    add(sub, "--mode MODE", "approve with one of the modes that the asker offers")
    add(sub, "--always", "add a rule that allows this tool call")
    add(sub, "--allow", "what --always allows; default: call", choices=("call", "prefix", "edits"))
    text = "where --always holds; default: project"
    add(sub, "--for", text, dest="scope", choices=("project", "conversation"))
    _add_signing(sub)

    sub = command("tell", "steer:tell")
    add(sub, "path PATH", _ONE_RUN, type=arguments.path_or_url)
    add(sub, "text TEXT", "what to tell it")
    add(sub, "--stage NAME", "who gets it (default: whoever leads the run)", default="")
    _add_signing(sub)

    sub = command("abort", "steer:abort")
    add(sub, "path PATH", _ONE_RUN, type=arguments.path_or_url)
    add(sub, "--stage NAME", "which to stop (default: the only one at work)", default="")
    add(sub, "-m --message REASON", "why, for it to read", default="")
    _add_signing(sub)

    sub = command("auto", "auto:auto")
    add(sub, "path PATH", _PATH, type=Path)
    add(sub, "--rules FILE", "the rules to apply (default: your own rules.toml)", type=Path)


def _agents_work(command: AddCommand) -> None:
    sub = command("start", "control:start")
    sub.usage = "koperta start AGENT TASK [--dir DIR] [--no-worktree] [-- CLIENT ARGS]"
    add(sub, "agent", "which client to start", choices=agent_names())
    add(sub, "task TASK", "what it is to do")
    _add_project(sub)
    add(sub, "--no-worktree", "work in that folder, on its present branch")

    for name in ("attach", "interrupt", "resume", "merge", "discard"):
        sub = command(name, f"control:{name}")
        add(sub, "path RUN", _CONVERSATION, type=Path)
        if name in ("merge", "discard"):
            add(sub, "-y --yes", "do it without asking")

    sub = command("undo", "undo:undo")
    add(sub, "path PATH", "a run, or its project", type=user_path)
    choice = sub.add_mutually_exclusive_group()
    add(choice, "--to CHECKPOINT", "undo all since this number, stage, turnN or start")
    add(choice, "--redo", "take the last undo back")
    add(choice, "--list", "only list the checkpoints")
    add(sub, "--yes", "do not ask after showing the diff")

    sub = command("commit", "undo:commit")
    add(sub, "path PATH", "a run, or its project", type=user_path)
    add(sub, "-m --message TEXT", "the commit's message", required=True)

    sub = command("prune", "prune:prune")
    add(sub, "path PATH", "a project (default: .)", type=Path, nargs="?")
    add(sub, "--all", _ALL)
    text = "only those unchanged for this long (default: 1)"
    add(sub, "--older-than DAYS", text, type=arguments.days, default=1.0)
    choice = sub.add_mutually_exclusive_group()
    add(choice, "-y --yes", "remove them without asking")
    add(choice, "-n --dry-run", "only list them")


def _asking(command: AddCommand) -> None:
    sub = command("ask", "asking:ask")
    add(sub, "path PATH", _PATH, type=Path)
    add(sub, "text TEXT", "what the user reads", nargs="?")
    add(sub, "--text-file FILE", _TEXT_FILE, type=Path)
    add(sub, "--payload-file FILE", _PAYLOAD_FILE, type=Path)
    choice = sub.add_mutually_exclusive_group(required=True)
    add_constant(choice, "--approval", "ask for a yes or a no", "kind", "approval")
    add_constant(choice, "--input", "ask for an answer", "kind", "input")
    add_constant(choice, "--notice", "ask for an acknowledgement", "kind", "ack")
    text = "a document to show; - reads one"
    add(sub, "--file FILE", text, action="append", default=[], type=Path)
    text = "a choice, with --input; may be repeated"
    add(sub, "--option OPTION", text, action="append", default=[])
    add(sub, "--command COMMAND", "with --approval: ask to run this here, for the purpose in TEXT")
    add(sub, "--editable", "let the user edit the command or the one --file")
    add(sub, "--key K", "name the question, so that asking it again collects its answer")
    add(sub, "--from STAGE", "who asks (default: agent)", dest="sender", default="agent")
    _add_waiting(sub)

    sub = command("wait", "wait:wait")
    add(sub, "path PATH", _PATH, type=Path)
    add(sub, "msg_id MSG_ID", "the prompt (default: that file's, or the newest)", nargs="?")
    _add_waiting(sub)

    sub = command("send", "send:send_envelope")
    add(sub, "path PATH", _PATH, type=Path)
    add(sub, "--from NAME", "the orchestrator or a stage", dest="sender", required=True)
    add(sub, "--to NAME", "the recipient (default: the orchestrator)", dest="recipient")
    add(sub, "--action ACTION", "such as stage.start, user.approval or user.notice", required=True)
    choice = sub.add_mutually_exclusive_group()
    add(choice, "--text TEXT", "what the user reads", default="")
    add(choice, "--text-file FILE", _TEXT_FILE, type=Path)
    choice = sub.add_mutually_exclusive_group()
    add(choice, "--payload JSON", "an object; - reads it from standard input", default="{}")
    add(choice, "--payload-file FILE", _PAYLOAD_FILE, type=Path)
    statuses = ("blocked", "in_progress", "done", "failed", "needs_user")
    add(sub, "--status", "the status (default: what fits the action)", choices=statuses)
    types = ("request", "event", "dispatch", "response")
    add(sub, "--type", "the type (default: what fits the action)", choices=types)
    add(sub, "--ack", "whether the user must see the text", action=BooleanOptionalAction)
    add(sub, "--corr ID", "the id or the file of the message that this follows from")
    add(sub, "--id ID", "the message's own id (default: as the harness makes them, such as e2-007)")

    sub = command("hook", "hook:hook")
    sub.usage_exit = 1  # The agents take 2 for a refusal of the tool.
    add(sub, "program", "the agent, which runs this itself", choices=agent_names())
    choice = sub.add_mutually_exclusive_group()
    text = "record any event, and pass its prompts to koperta if that is running"
    add_constant(choice, "--connected", text, "mode", "connected")
    text = "stay in the background, to wake the agent with a message"
    add_constant(choice, "--listen", text, "mode", "listen")
    text = "give up after S seconds (default: 570)"
    add(sub, "--timeout S", text, type=arguments.seconds, default=570)

    command("schema", "send:schema")


def _setting_up(command: AddCommand) -> None:
    sub = command("init", "init:init")
    targets = ["harness", *agent_names()]
    add(sub, "target", "what to connect (default: say what to run)", nargs="?", choices=targets)
    text = "the language of the harness's instructions (default: as before, or en)"
    add(sub, "--lang", text, choices=["en", "pl"])
    choice = sub.add_mutually_exclusive_group()
    add(choice, "--write", "add the hooks, and for the harness its instructions")
    add(choice, "--remove", "take them out again")
    add(choice, "--output FILE", "write to this file instead of printing", type=Path)
    add(sub, "--user", "use your own settings, which hold in every project")
    _add_project(sub)

    _add_project(command("doctor", "doctor:doctor"))

    sub = command("relay", "relay:relay")
    add(sub, "url URL", "the server: redis://, rediss:// or unix://", type=arguments.server_url)
    add(sub, "paths PATH", "a project or a run", type=Path, nargs="+")
    text = f"{_SIGNERS}: who may reply. Without it the relay only shows"
    add(sub, "--signers FILE", text, type=Path)
    add(sub, "--name NAME", "what this machine is called (default: its host name)")
    text = "seconds for which the runs stay on the server after the relay (default: a day)"
    add(sub, "--keep S", text, type=arguments.time_span, default=DAY_S)

    choice = command("devices", "devices:devices").add_mutually_exclusive_group()
    add(choice, "--revoke NAME", "lock this device out")
    add(choice, "--revoke-all", "lock them all out")

    sub = command("completion", "completion:completion")
    add(sub, "shell", "your shell", choices=["bash", "zsh", "fish", "powershell"])


def _add_places(sub: Parser) -> None:
    add(sub, "paths PATH", f"{_PATH_OR_URL} (default: .)", type=arguments.path_or_url, nargs="*")
    add(sub, "--all", _ALL)


def _add_project(sub: Parser) -> None:
    add(sub, "--dir DIR", "the project (default: .)", type=Path, default=Path())


def _add_signing(sub: Parser) -> None:
    text = "sign with this OpenSSH key, as a relay demands"
    add(sub, "--sign KEY", text, type=arguments.key_file)
    text = f"wait this many seconds for a relay (default: {RELAY_TIMEOUT_S:g})"
    add(sub, "--timeout S", text, type=arguments.time_span, default=RELAY_TIMEOUT_S)


def _add_listening(sub: Parser, usual_port: int) -> None:
    add(sub, "--host H", "listen here, with TLS unless it is loopback (the default)")
    add(sub, "--port N", f"0 takes any free one (default: {usual_port})", type=arguments.port)
    add(sub, "--cert F", "your certificate, as PEM (default: make one)", type=Path)
    add(sub, "--key F", "its private key", type=Path)
    add(sub, "--public-url U", "where a proxy in front of it is reached")


def _add_waiting(sub: Parser) -> None:
    text = "print the whole reply (default), or only its answer, its note or the edited text"
    add(sub, "--print", text, choices=["json", "answer", "note", "edited"], default="json")
    add(sub, "--timeout S", "give up after S seconds (default: never)", type=arguments.seconds)
