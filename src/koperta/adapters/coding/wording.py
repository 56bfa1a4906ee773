"""The words in which a model hears from the user, and in which the feed tells of a call."""

import re
import unicodedata
from pathlib import Path

from koperta.masking import masked_start

REFUSAL = "Do not do this. The user refused it."
PLAN_REFUSAL = "Revise the plan as the user asks below, then present it again."
INTERRUPTED = "You interrupted it in its own window."
WAY_TO_GO_ON = "\n\nIf you typed this request yourself, send it as a message from koperta."
COMPACTED = "The conversation was compacted."
SUBAGENT = "Subagent:"  # It begins the title of a call that starts one.
# These begin the texts by which the hooks record a request, and the end of a call.
ASKED, FAILED, REFUSED_BY_RULE = "You asked: ", "Failed: ", "Refused by the rule "
AS_EDITED = " (as you edited it)"  # It ends the record of a call that takes another's place.

_STOP = "Stop working. The user has aborted this task."
_LABEL = "Message: "
_HARMLESS_OPENINGS = "\"'`([*"
_QUITTING_WORDS = ("exit", "quit")
# Claude Code puts these around a long paste.
_PASTE_TAGS = r'</?pasted_content id="\w+">'
_LONGEST_LINE = 160
_PLAIN_VERBS = {
    "Running": "run",
    "Reading": "read",
    "Editing": "edit",
    "Writing": "write",
    "Looking": "look",
    "Searching": "search",
    "Fetching": "fetch",
    "Using": "use",
}


def stop(reason: str) -> str:
    """`reason` is an abort's standalone text."""
    return f"{_STOP}\n\n{reason}"


def is_refusal(result: str) -> bool:
    """Whether what a model was told of a call is koperta's no, in whatever its client wraps it."""
    return any(words in result[:300] for words in (REFUSAL, PLAN_REFUSAL, _STOP))


def earlier_stop(reason: str) -> str:
    return f"The user stopped your previous turn from koperta:\n\n{reason}"


def message(text: str) -> str:
    return f"The user sent you this message from koperta, where they follow your work:\n\n{text}"


def closing_stop(reason: str, run: str) -> str:
    return (
        f"{stop(reason)}\n\nRecord that in the harness run at {Path(run).as_posix()}: send "
        "stage.abort to the stage at work with a bare `koperta send`. Any other work is refused."
    )


def reply_in_run(request: str) -> str:
    import shlex

    return (
        "I have replied to a question of the harness run. Collect the reply with "
        f"`koperta wait {shlex.quote(request)} --timeout 100`, and go on by its exit code."
    )


def message_in_run(text: str, stage: str, message_id: str) -> str:
    return (
        f"{text}\n\n(This is the message {message_id} of the harness run, for "
        f"{stage or 'its orchestrator'}. Deal with it as an entry of `undelivered`.)"
    )


def in_parts(text: str, room: int) -> tuple[str, str]:
    """Split a text into a start of about `room` bytes, and the rest if there is any."""
    start = text.encode("utf-8", "replace")[:room].decode("utf-8", "ignore")
    if len(start) == len(text):
        return text, ""
    end = max(start.rfind("\n"), start.rfind(" "), len(start) // 2) + 1
    return (
        f"{text[:end]}\n[This goes on. The rest comes at your next step, so do not act yet.]",
        f"[The rest of it:]\n{text[end:]}",
    )


def note(call: str, text: str) -> str:
    return f"The user approved your call ({call}) in koperta, and added this note:\n\n{text}"


def edited_command(asked: str, approved: str) -> str:
    return (
        "The user edited your command before approving it. The result is that of their version.\n\n"
        f"You asked for:\n{asked}\n\nThis ran instead:\n{approved}"
    )


def as_input(text: str) -> str:
    """The person's words in a form that a client takes for words, pasted or as an argument.

    Both clients run `!ls` and `/clear`, some even after blanks, so such a text gets a label. The
    closing blank keeps `doctor` from being a subcommand, a last `@name` from opening a menu that
    takes the Enter, and a last backslash from continuing the line.
    """
    text = text.strip()
    is_plain = text[:1].isalnum() or text[:1] in _HARMLESS_OPENINGS
    return f"{text} " if is_plain and text.lower() not in _QUITTING_WORDS else f"{_LABEL}{text} "


def carries(request: str, text: str) -> bool:
    """Whether a client's request is these words, as `as_input` gave them."""
    return essence(request) == essence(as_input(text))


def essence(text: str) -> str:
    """Clients change tabs and line ends, join accents to letters, and drop what is invisible."""
    text = unicodedata.normalize("NFC", text)
    text = re.sub(_PASTE_TAGS, "", text)
    return "".join(letter for letter in text if letter.isprintable() and letter != " ")


def first_line(text: str) -> str:
    """The start of a text. The rest of a command may be a file's content, so it is left out."""
    line, _, rest = text.strip().partition("\n")
    line = masked_start(line.rstrip(), _LONGEST_LINE)
    return f"{line.removesuffix('…')}…" if rest else line


def running(command: str) -> str:
    return f"Running {first_line(command)}"


def wanted(description: str) -> str:
    """A call's description while it is asked about: `Running make` is `It wants to run make`."""
    verb, _, rest = description.partition(" ")
    return f"It wants to {_PLAIN_VERBS[verb]} {rest}" if verb in _PLAIN_VERBS else description


def call_title(description: str) -> str:
    """A call's description for any time: `Running make` is `$ make`, and `Editing a` `Edit a`."""
    verb, _, rest = description.partition(" ")
    if verb == "Running":
        return f"$ {rest}"
    if verb in _PLAIN_VERBS:
        return f"{_PLAIN_VERBS[verb].capitalize()} {rest}"
    return description.replace("Handing to a subagent:", SUBAGENT, 1)


def short_path(path: str, folder: Path) -> str:
    """A path as seen from `folder`, if it is in there."""
    if Path(path).is_relative_to(folder):
        path = Path(path).relative_to(folder).as_posix()
    return first_line(path)


def using(tool: str) -> str:
    """Any tool. One of an MCP server is called `mcp__<server>__<tool>`."""
    server, separator, name = tool.removeprefix("mcp__").partition("__")
    return first_line(f"Using {name} of {server}" if separator else f"Using {tool}")
