"""The keys that the row under a page offers, the likeliest first."""

from textual.widget import Widget
from textual.widgets import TextArea

from koperta.review.pages.page import DiffPage
from koperta.text import one_line
from koperta.ui.keys import Keymap
from koperta.ui.reader.contents import Contents
from koperta.ui.reader.document_view import DocumentView
from koperta.ui.widgets.bar import BarItem, hint, plain_hint

_NEXT_BASE = {
    "start": "Diff vs the start",
    "run": "Diff whole run",
    "brought": "What was pulled",
    "commit": "Diff vs last commit",
    "branch": "Diff whole branch",
    "reviewed": "Diff vs last review",
}


def form_hints(keymap: Keymap, focused: Widget | None) -> list[BarItem]:
    if isinstance(focused, TextArea):
        first = [plain_hint("Enter", "Go on"), plain_hint("^J", "New line")]
    elif focused and focused.id == "last-step":
        return [hint(keymap, "send", "Send this"), plain_hint("↑", "Change an answer")]
    else:
        first = [plain_hint("1-9 Space", "Pick, or just type"), plain_hint("Enter", "Go on")]
    return [*first, plain_hint("Tab", "Next question")]


def page_hints(
    keymap: Keymap, contents: Contents, view: DocumentView, usable: set[str]
) -> list[BarItem]:
    """`usable` has the reader's actions that would do something now."""
    page, files = contents.page, contents.files
    labels = {"comment": "Edit" if view.comment else ""}
    actions = ["comment", "delete_comment"] if view.comment else ["comment"]
    if page and files and contents.is_in_files:
        labels["viewed"] = "Unmark" if contents.is_viewed(page) else "Mark viewed"
        following = files.sets[(files.shown + 1) % len(files.sets)].comparison
        labels["base"] = _NEXT_BASE.get(following.base) or f"Diff {one_line(following.title, 20)}"
        labels["white_space"] = "Show spaces" if files.ignores_white_space else ""
        actions += ["viewed", "next_hunk", "files", *["base"] * (len(files.sets) > 1)]
    else:
        actions += ["select", "block", "outline", "search"]
    if isinstance(page, DiffPage):
        labels["whole_file"] = "Unfold" if page.is_folded else "Changes only" * page.is_whole
        labels["sides"] = "One side" if page.lines.has_two_sides else ""
        actions.insert(0 if page.is_folded else len(actions), "whole_file")
        actions += ["white_space", "open_line", "sides", "search", "next_unviewed", "select"]
    if page and not page.name:  # It holds koperta's own words, as that nothing has changed.
        actions = [action for action in actions if action == "base"]
    if "next_match" in usable:
        actions.insert(1, "next_match")
    hints = [
        hint(keymap, action, labels.get(action, ""), target="")
        for action in dict.fromkeys(actions)
        if action in usable
    ]
    gap = [plain_hint("Enter", "Show more")] if view.is_on_gap else []
    return [*gap, *hints, hint(keymap, "raw")]
