"""The list of all keys."""

from collections.abc import Iterator

from rich.text import Text

from koperta.inbox.inbox import Inbox
from koperta.run.units import State
from koperta.settings_file import settings_path
from koperta.ui.keys import GROUPS, MAIN, REPLAY, Keymap
from koperta.ui.render.rows import BLANK, Row, padded, prose, row
from koperta.ui.render.words import STATES
from koperta.ui.widgets.view import View


class HelpView(View):
    def __init__(self, inbox: Inbox, first_group: str) -> None:
        """`first_group` is the title of the keys for the place that the user has come from."""
        super().__init__(inbox, "Help", [])  # Its rows are quick to make, and never change.
        self._pane.show(_rows(self.app.keymap, first_group, is_replay=inbox.player is not None))


def _rows(keymap: Keymap, first: str, is_replay: bool) -> Iterator[Row]:
    def entry(keys: str, text: str) -> Row:
        return row("  ", padded((keys, "info.strong"), 12), text, hang=14)

    for title in sorted(
        GROUPS, key=lambda title: (title != first, (title == MAIN) != (first == MAIN))
    ):
        if title == REPLAY and not is_replay:
            continue
        yield row((title, "accent.strong"))
        for action, key in GROUPS[title].items():
            yield entry(" ".join(keymap.keys(action)), key.help)
        yield BLANK
    yield row(("Everywhere", "accent.strong"))
    yield entry("Tab", "Move between panels and fields")
    yield entry("↑ ↓ j k", "Move; also PgUp, PgDn, Home and End. End follows new messages again")
    yield entry("Enter", "Open a prompt, a run or a message; filter by a stage; pick a choice")
    yield entry("Esc", "Go back: out of a view or a filter, or from a run to the board")
    yield entry("^P", "The command palette, with the themes")
    yield BLANK
    yield row(("Filter", "accent.strong"))
    yield entry("zazolc", "Words, in payloads too, whatever their case and accents")
    yield entry("from:etap2", "Fields: from, to, stage, action, status, type, id, corr")
    yield entry("-id:orc-*", "- negates, * stands for anything, a comma means or")
    yield BLANK
    yield row(Text("  ").join(Text(*STATES[state].label) for state in State), hang=0)
    yield BLANK
    yield from prose(f"Settings: {settings_path()}", "muted")
