"""Every key, once. Bindings, help, the key bars, the palette and the settings all read this."""

from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding, BindingType
from textual.keys import Keys, key_to_character


class Key(NamedTuple):
    keys: str
    label: str
    help: str


MAIN, REPLAY, PROMPT, READER = "Main screen", "Replay", "In a prompt", "In a document"
REVIEW = "In a review with no prompt"

GROUPS: dict[str, dict[str, Key]] = {
    MAIN: {
        "prompt": Key("p", "Prompt", "Open the next prompt"),
        "message": Key("m", "Message", "Send the run a message"),
        "review": Key("R", "Review", "Review what the run has changed, and send comments"),
        "abort_stage": Key("x", "Stop", "Ask for a stage or an agent to stop"),
        "new_agent": Key("N", "New", "Start a coding agent on a task"),
        # Were this a letter, the rest of a stray sentence would land in the agent's own dialog.
        "window": Key("ctrl+t", "Window", "Go to the agent's own window in tmux"),
        "rename": Key("T,f2", "Rename", "Give a conversation a name"),
        "filter": Key("/", "Filter", "Search the run; on the board, search all runs"),
        "overview": Key("o", "Board", "Go to the board of all runs, and back"),
        "news": Key("n", "News", "What has finished, failed or been decided since you left"),
        "timeline": Key("t", "Timeline", "Who worked, was blocked or waited for you, and when"),
        "thread": Key("c", "Thread", "What led to the selected message, and what followed"),
        "decisions": Key("d", "Decisions", "Who decided what, when, and on which version"),
        "problems": Key("e", "Problems", "Unreadable files and faults against the protocol"),
        "drafts": Key("w", "Drafts", "What you have typed and not sent"),
        "rules": Key("L", "Rules", "Your rules, with what each has decided; remove one"),
        "raw": Key("s", "Raw", "Switch to the raw JSON or source, and back"),
        "copy": Key("y", "Copy", "Copy the selected message, decision or draft"),
        "unseen": Key("u", "Unseen", "Go to the first message that you have not seen"),
        "next_run": Key("]", "Next run", "Show the next run"),
        "previous_run": Key("[", "Previous run", "Show the previous run"),
        "dismiss_banner": Key("b", "Dismiss", "Dismiss a failure or a turn, or else the news"),
        "help": Key("?,f1", "Help", "Show the keys"),
        "quit": Key("q,ctrl+c", "Quit", "Quit; drafts are kept"),
    },
    PROMPT: {
        "approve": Key("a", "Approve", "Choose to approve, with a note if you like"),
        "reject": Key("r", "Reject", "Choose to reject, with a reason or comments"),
        "always": Key("A", "Always", "Choose to approve such calls from now on"),
        "edit": Key("e", "Edit", "Edit the command or the plan, to approve your version"),
        "unread": Key("u", "Unread", "Go to the first line of a tool call that was never shown"),
        "skip_unread": Key("ctrl+o", "Skip", "Confirm that a long change may be approved unread"),
        "abort": Key(
            "x,f8", "Stop", "Choose to stop the stage or the agent; again to take that back"
        ),
        "send": Key("ctrl+s", "Send", "Send. No other key sends a decision or an answer"),
        "acknowledge": Key("enter", "Acknowledge", "Acknowledge a notice"),
        "acknowledge_all": Key("ctrl+a", "All notices", "Acknowledge every open notice"),
        "later": Key("escape,ctrl+c", "Later", "Leave it for later; the draft is kept"),
        "editor": Key("ctrl+g", "Editor", "Edit the current field in $VISUAL or $EDITOR"),
    },
    READER: {
        "next_page": Key("],right,ctrl+n", "Next tab", "Show the next tab or file"),
        "previous_page": Key("[,left", "Previous tab", "Show the previous tab or file"),
        "comment": Key("c", "Comment", "Comment on the line or selection, or edit a comment"),
        "select": Key("v", "Select", "Start or drop a selection; shift+arrows and dragging too"),
        "block": Key("b", "Paragraph", "Select the paragraph, list item, table or hunk"),
        "delete_comment": Key("delete", "Delete", "Delete the comment under the cursor"),
        "outline": Key("o", "Outline", "Jump by headings"),
        "search": Key("/", "Search", "Search the document"),
        "next_match": Key("n", "Next", "Go to the next match"),
        "previous_match": Key("N", "Previous", "Go to the previous match"),
        "files": Key("f", "Files", "Choose from the list of documents and changed files"),
        "viewed": Key("space", "Viewed", "Mark the file as viewed and go on; again to unmark it"),
        "next_unviewed": Key("J", "Next unviewed", "Go to the next file not marked as viewed"),
        "next_hunk": Key("}", "Next change", "Go to the next change, in any file, or heading"),
        "previous_hunk": Key("{", "Previous change", "Go to the previous change or heading"),
        "base": Key("B", "Base", "Compare with the start, a turn, a commit or your last review"),
        "whole_file": Key("z", "Whole file", "Show all of a changed file, or only its changes"),
        "sides": Key("|", "Two sides", "Show the old and the new side by side, if there is room"),
        "white_space": Key("w", "Ignore spaces", "Ignore changes of white space, or show them"),
        "open_line": Key("E", "Editor", "Open the file at this line in $VISUAL or $EDITOR"),
    },
    REVIEW: {
        "merge": Key("M", "Merge", "Merge the agent's branch into where it began"),
        "discard": Key("D", "Discard", "Remove its worktree, branch and window"),
        "undo_file": Key("u", "Undo file", "Put this file back as it was at the base"),
        "undo": Key("U", "Undo", "Put back what the last turn or stage changed"),
        "redo": Key("Y", "Redo", "Take the last undo back"),
        "commit": Key("C", "Commit", "Commit this run's changes, and nobody else's"),
    },
    REPLAY: {
        "pause": Key("space", "Pause", "Pause, or play on"),
        "step": Key("right", "Step", "One message on"),
        "step_back": Key("left", "Back", "One message back"),
        "faster": Key("plus,=", "Faster", "Double the speed"),
        "slower": Key("-", "Slower", "Halve the speed"),
    },
}
KEYS = {name: key for group in GROUPS.values() for name, key in group.items()}
_NAMED_KEYS = {key.value for key in Keys}
_SHORT = {"escape": "Esc", "left": "←", "right": "→", "delete": "Del", "plus": "+"}
# In a terminal these are Tab and Enter under other names.
_TYPED_CONTROLS = ("ctrl+i", "ctrl+j", "ctrl+m")
_ALSO_IN_A_REVIEW = ("send", "later", "message", "review", "editor", "raw", "help")
_RESERVED = ("ctrl+c", "ctrl+p", "ctrl+q")


def bindings(*names: str) -> list[BindingType]:
    """Each runs the action of its own name, and can be rebound under that name."""
    return [Binding(KEYS[name].keys, name, show=False, id=name) for name in names]


def shown_key(key: str) -> str:
    if key in _SHORT or len(key) == 1:
        return _SHORT.get(key, key)
    return f"^{key[5:].upper()}" if key.startswith("ctrl+") and len(key) == 6 else key.title()


class Keymap:
    """Which keys each action has, with the user's own bindings applied."""

    def __init__(self) -> None:
        self.rebound: Mapping[str, str] = {}

    def names(self, action: str) -> list[str]:
        """List an action's keys as Textual names them."""
        return self.rebound.get(action, KEYS[action].keys).split(",")

    def keys(self, action: str) -> list[str]:
        """List the same keys as the screens show them."""
        return list(map(shown_key, self.names(action)))

    def key(self, action: str) -> str:
        return self.keys(action)[0]


def binding_fault(name: str, keys: str, keymap: Mapping[str, str]) -> str:
    """Why the user's settings may not bind this action to these keys; empty if they may."""
    if name not in KEYS:
        return "there is no such action"
    group = next(title for title, members in GROUPS.items() if name in members)
    together = (MAIN, REPLAY) if group in (MAIN, REPLAY) else (PROMPT, READER)
    others = {o for title in together for o in GROUPS[title]} | {"raw", "help"}
    if group == REVIEW:
        others = {*GROUPS[REVIEW], *GROUPS[READER], *_ALSO_IN_A_REVIEW}
    for key in keys.split(","):
        if key not in _NAMED_KEYS and not key_to_character(key):
            return f"{key!r} is not the name of a key"
        is_chord = key.startswith("ctrl+") or (key[0] == "f" and key[1:].isdigit())
        if name in ("send", "acknowledge_all", "skip_unread") and (
            not is_chord or key in _TYPED_CONTROLS
        ):
            return "it takes a ctrl or function key, so that stray typing decides nothing"
        if key in _RESERVED and name not in ("quit", "later"):
            return f"{key} is koperta's own"
        for other in sorted(others - {name}):
            if key in keymap.get(other, KEYS[other].keys).split(","):
                return f"{key} is taken by {other}"
    return ""
