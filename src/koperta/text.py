"""Makes untrusted text safe to show, and easy to search."""

import json
import re
import unicodedata

_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff"
# Characters that take no room or reorder their neighbours, and so could hide text from a reviewer.
_INVISIBLES = (
    r"\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0e\ufeff\uffa0\ufff9-\ufffb"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_CONTROL = re.compile(f"[{_CONTROLS}]")
_HIDDEN = re.compile(f"[{_CONTROLS}{_INVISIBLES}]")
_LINE_END = re.compile(r"\r\n?")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_RAW_IN_JSON = re.compile(r"[\x7f-\x9f\ud800-\udfff]")


def _spelt_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def visible(text: str) -> str:
    """Spell out every character that a terminal would obey or hide. Line ends stay."""
    return _HIDDEN.sub(_spelt_out, text.replace("\r\n", "\n")).expandtabs(4)


def one_line(text: str, limit: int = 400) -> str:
    line = " ".join(visible(text[:limit]).split())
    return line + "…" if len(text) > limit else line


def editable(text: str) -> str:
    """Pasted text as a field may hold it: unchanged but for line ends and control characters."""
    return _CONTROL.sub(_spelt_out, _LINE_END.sub("\n", text))


def folded(text: str) -> str:
    """Drop case and accents, so that `zazolc` finds `Zażółć`."""
    if text.isascii():
        return text.lower()
    # Unicode does not take the stroke of ł for an accent.
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("ł", "l")


def to_json(value: object, indent: int | None = None) -> str:
    """JSON with its letters as they are, that is safe to encode as UTF-8 and to print."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _RAW_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def duration(seconds: float) -> str:
    whole = max(0, int(seconds))
    if whole < 60:
        return f"{whole}s"
    if whole < 600:
        return f"{whole // 60}m{whole % 60:02}s"
    if whole < 3600:
        return f"{whole // 60}m"
    if whole < 172_800:
        return f"{whole // 3600}h{whole // 60 % 60:02}m"
    return f"{whole // 86_400}d"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
