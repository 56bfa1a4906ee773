"""Types at a client's input box, and looks at the screen before each step."""

import unicodedata

from koperta.control.client import Client, wait_until
from koperta.errors import KopertaError
from koperta.system.tmux import Pane

_DRAWING_S = 3
_CLEARING_S = 1


class NotTyped(KopertaError):
    """Nothing was sent. The text is a clause that says why."""


def obstacle(client: Client, pane: Pane) -> str:
    """Why nothing can be typed now, as a clause. Empty if the box is there, and empty."""
    screen = pane.screen()
    typed = client.program.typed_text(screen)
    if not screen.takes_keys:
        return "its pane is being scrolled, or shares its keys with others"
    if typed is None:
        return "its window shows a dialog or another view"
    return "something is half typed in its window" if typed else ""


def submit(client: Client, pane: Pane, text: str) -> None:
    """Paste the text into the empty box, and press Enter once it is seen there alone."""
    if any(letter < " " or "\x7f" <= letter <= "\x9f" for letter in "".join(text.split())):
        raise NotTyped("it holds control characters, which a terminal takes for keys")
    if why := obstacle(client, pane):
        raise NotTyped(why)
    _require_keys(client, pane)
    pane.paste(text)
    if not wait_until(lambda: _holds(client, pane, text), _DRAWING_S):
        raise NotTyped("its window did not show the paste, which may still lie in its input line")
    press(client, pane, "Enter")
    # Claude Code uses up one Enter on taking invisible characters out of a paste.
    if not wait_until(lambda: not _holds(client, pane, text), _CLEARING_S):
        press(client, pane, "Enter")


def press(client: Client, pane: Pane, key: str) -> None:
    _require_keys(client, pane)
    pane.press(key)


def _require_keys(client: Client, pane: Pane) -> None:
    """The client may have quit since the pane was found, and a shell would run what it gets."""
    if not client.has_keys_of(pane):
        raise NotTyped(f"{client.agent.title} has left its pane")


def _holds(client: Client, pane: Pane, text: str) -> bool:
    """Whether the box has this text and no other. Of a tall one, only the end is in sight."""
    screen = pane.screen()
    typed = (client.program.typed_text(screen) or "").strip() if screen.takes_keys else ""
    if client.program.folded_paste.fullmatch(typed):
        return True
    seen = _letters(typed)
    return bool(typed) and _letters(text).endswith(seen) and bool(seen or not _letters(text))


def _letters(text: str) -> str:
    """Wrapping, tabs, accents and wide signs are drawn in too many ways to be compared."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text)))
