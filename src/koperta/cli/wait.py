"""`koperta wait`."""

from argparse import Namespace

from koperta.cli.output import Exit, complain, if_printable, say, say_json
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import object_at, text_of
from koperta.protocol.vocabulary import Decision
from koperta.supervisor.waiting import wait_for_reply

_EXIT_FOR = {Decision.REJECTED: Exit.NO, Decision.ABORTED: Exit.ABORTED}


def wait(options: Namespace) -> int:
    reply = wait_for_reply(options.path, options.msg_id, options.timeout, warn=complain)
    return print_reply(reply, options.print)


def print_reply(reply: WholeMessage, part: str) -> int:
    """Print the user's reply, or the part that `--print` names. Returns its exit code."""
    assert reply.verdict is not None
    with if_printable():
        if part == "json":
            say_json(reply.fields)
        elif part == "answer":
            say(reply.verdict.answer)
        elif text := text_of(object_at(reply.payload, "result").get(part)):
            say(text)
    return _EXIT_FOR.get(reply.verdict.decision, Exit.OK)
