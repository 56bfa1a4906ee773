"""A prompt's buttons. Those on the left only choose; the one that sends says what it will send."""

from rich.text import Text

from koperta.approval.open_prompt import OpenPrompt
from koperta.approval.sending import notices_in
from koperta.inbox.inbox import Inbox
from koperta.protocol.vocabulary import YES, Decision, PromptKind
from koperta.ui.keys import Keymap
from koperta.ui.widgets.bar import BarItem, hint, plain_hint
from koperta.ui.widgets.dialog import button

_LONGEST_SUGGESTION = 46
_SENT_AS = {
    Decision.APPROVED: "approval",
    Decision.REJECTED: "rejection",
    Decision.ANSWERED: "answer",
    Decision.ABORTED: "stop",
}


def buttons(
    keymap: Keymap, inbox: Inbox, prompt: OpenPrompt, is_typing: bool, is_commenting: bool
) -> tuple[list[BarItem], list[BarItem]]:
    """Return the left and the right side of the bar."""
    decision = prompt.decision
    if prompt.is_read_only:
        return [plain_hint("Read-only:", "nothing can be sent")], button(keymap, "later", "Close")
    if is_commenting:
        return [BarItem(Text.assemble((" A comment is sent with your decision.", "muted")))], []
    right = button(keymap, "later")
    if prompt.is_sending:
        right += [BarItem(Text.assemble(("  Sending… ", "info.strong")))]
    elif decision is Decision.ACKNOWLEDGED:
        if (count := len(notices_in(inbox.queue))) > 1:
            right += button(keymap, "acknowledge_all", f"All {count} notices")
        right += button(keymap, "acknowledge", style="ok.filled")
    elif decision:
        style = "ok.filled" if decision in YES else "bad.filled"
        right += button(keymap, "send", _send_label(prompt, decision), style)
    else:
        right += button(keymap, "send", "Send", style="muted")
    return _choices(keymap, prompt, is_typing), [*right, BarItem(Text(" "))]


def _choices(keymap: Keymap, prompt: OpenPrompt, is_typing: bool) -> list[BarItem]:
    decision, kind = prompt.decision, prompt.record.kind

    def choice(action: str, meant: Decision, key: str = "") -> list[BarItem]:
        style = f"{'ok' if meant in YES else 'bad'}.filled" if decision is meant else "button"
        return button(keymap, action, style=style, key="●" if decision is meant else key)

    bar_items = [BarItem(Text.assemble((" Choose:", "muted")))] if decision is None else []
    if kind is PromptKind.APPROVAL:
        mute = "○" if is_typing else ""  # In a field, these letters are just letters.
        bar_items += choice("approve", Decision.APPROVED, mute)
        bar_items += choice("reject", Decision.REJECTED, mute)
    no_letters = is_typing or kind is PromptKind.INPUT
    bar_items += choice("abort", Decision.ABORTED, keymap.keys("abort")[-1 if no_letters else 0])
    if decision is None:
        bar_items.append(BarItem(Text.assemble((" then send", "muted"))))
    return bar_items


def _send_label(prompt: OpenPrompt, decision: Decision) -> str:
    parts = [f"Send {_SENT_AS[decision]}"]
    if decision is Decision.APPROVED:
        parts += ["edit"] * (prompt.edited is not None) + ["always"] * bool(prompt.always)
    if prompt.draft.comments:
        parts.append(f"✎ {len(prompt.draft.comments)}")
    return " + ".join(parts)


def suggestion(prompt: OpenPrompt) -> str:
    """Return what the hint for Always says that it would allow, if there is room for that."""
    suggested = prompt.always_choices[0].short_label
    # While lines are unread, the other side of the bar needs the room.
    is_crowded = prompt.seen.is_painted and prompt.seen.unread()
    return suggested if len(suggested) <= _LONGEST_SUGGESTION and not is_crowded else ""


def extras(keymap: Keymap, prompt: OpenPrompt) -> list[BarItem]:
    """Return the other ways to say yes that this prompt offers."""
    bar_items = []
    if prompt.always_choices:
        suggested = suggestion(prompt)
        bar_items.append(hint(keymap, "always", suggested and f"Always: {suggested}"))
    if prompt.version.editable and not prompt.is_read_only:
        bar_items.append(hint(keymap, "edit", f"Edit the {prompt.version.editable}"))
    return bar_items
