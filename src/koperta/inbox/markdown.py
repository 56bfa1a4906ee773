"""Markdown as plain words, for a row that has no room to render it in."""

import re

from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import object_at
from koperta.review.pages.emphasis import EMPHASIS

_CHARACTERS_READ = 4000  # No row shows as many characters.
_FENCE = re.compile(r"\s*(?:```|~~~)[^`]*")
_RULE = re.compile(r"[\s|:]*[-=*_]{3}[-=*_\s|:]*")
_LEAD = re.compile(r" {0,3}(?:#{1,6} +|(?:> ?)+)")
_BULLET = re.compile(r"^(\s*)[-*+] ")
_LINK = re.compile(r"(?<![\w\]])!?\[([^\[\]]+)\]\(([^()\s]+)\)")
_SLANT = re.compile(r"(?<![^\s(])([*_])([^\W_](?:[^*_]*[^\s*_])?)\1(?![^\s.,;:!?)])")
_CALLS = ("tool.", "agent.waiting")


def is_markdown(message: Message) -> bool:
    """Tell whether its words are prose. In a command, a backtick or a star means something else."""
    if isinstance(message, WholeMessage):
        is_edit = message.verdict and "edited" in object_at(message.payload, "result")
        return not (message.is_tool_call or is_edit)
    return not message.action.startswith(_CALLS)


def plain_words(text: str) -> str:
    """Take the marks out, line for line. Code stays as it is, and a link keeps its target."""
    lines, is_code = [], False
    for line in text[:_CHARACTERS_READ].split("\n"):
        if _FENCE.fullmatch(line):
            is_code = not is_code
        elif is_code:
            lines.append(line)
        elif not _RULE.fullmatch(line):
            lines.append(_plain_line(line))
    return "\n".join(lines) + text[_CHARACTERS_READ : 2 * _CHARACTERS_READ]


def without_links_and_slants(line: str) -> str:
    """Take out the inline marks that a review leaves in sight, outside code."""
    parts = re.split(r"(`[^`]+`)", line)
    parts[::2] = [_SLANT.sub(r"\2", _LINK.sub(r"\1 (\2)", part)) for part in parts[::2]]
    return "".join(parts)


def _plain_line(line: str) -> str:
    if lead := _LEAD.match(line):
        line = line[lead.end() :]
    if line.startswith("|") and line.rstrip().endswith("|"):
        line = " · ".join(cell.strip() for cell in line.strip().strip("|").split("|"))
    return _without_emphasis(without_links_and_slants(_BULLET.sub(r"\1• ", line)))


def _without_emphasis(line: str) -> str:
    return EMPHASIS.sub(lambda match: match[1] or _without_emphasis(match[2]), line)
