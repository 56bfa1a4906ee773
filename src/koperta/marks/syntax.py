"""Parses a command with tree-sitter-bash, within limits, and finds what to highlight in it."""

import re
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# The parser cannot be interrupted, and its recovery from an error is quadratic in the number of
# pipes, here-documents and arrays. So the input is bounded instead.
MAX_CHARACTERS = 100_000
MAX_COSTLY_OPERATORS = 600
MAX_NODES = 10_000
_COSTLY_OPERATOR = re.compile(r"\||<<|=\(|\$\{")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")

_POWERSHELL_TOKEN = re.compile(
    r"""(?P<string>"[^"]*"|'[^']*')"""
    r"|(?P<bracket>[$@]?[({]|[)}])"
    r"|(?P<noise>\[[\w.]+\]::|\$\w+ *=(?!=)|(?<![&>])&(?!&)|`\r?\n|`)"
)

Style = Literal["program", "flag", "string", "variable", "operator", "keyword", "comment"]
_STYLES: dict[str, Style] = {
    "command_name": "program",
    "comment": "comment",
    **dict.fromkeys(("string", "raw_string", "ansi_c_string", "heredoc_body"), "string"),
    **dict.fromkeys(("simple_expansion", "expansion", "variable_name"), "variable"),
    **dict.fromkeys(("heredoc_start", "heredoc_end", "file_descriptor"), "operator"),
}


class SyntaxTree:
    """A parsed command, and the text of its nodes."""

    def __init__(self, command: str, is_powershell: bool = False) -> None:
        self.text = _within_limits(command)
        """The part of the command that was parsed, in bash's spelling."""
        if is_powershell:
            self.text = _POWERSHELL_TOKEN.sub(_as_bash, self.text.replace("\\", "/"))
        self.root = _parsed(self.text)
        if self.root.descendant_count > MAX_NODES:
            cursor = self.root.walk()
            cursor.goto_descendant(MAX_NODES)
            self.text = self.text[: (cursor.node or self.root).start_byte]
            self.root = _parsed(self.text)

    def source(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]


def command_spans(command: str) -> list[tuple[int, int, Style]]:
    """The start, end and style of each stretch to highlight. A later one may lie in an earlier."""
    tree, spans = SyntaxTree(command), []
    pending = [tree.root]
    while pending:
        node = pending.pop()
        if (style := _style_of(node, tree)) and node.start_byte < node.end_byte:
            spans.append((*node.byte_range, style))
        pending += reversed(node.children)
    return spans


def _style_of(node: Node, tree: SyntaxTree) -> Style | None:
    if node.type == "word":
        return "flag" if tree.source(node).startswith("-") else None
    if node.is_named:
        return _STYLES.get(node.type)
    if node.type in ('"', "$", "="):
        return None
    return "keyword" if node.type.isalpha() else "operator"


def _parsed(text: str) -> Node:
    # The grammar's scanner crashes the process on some characters beyond ASCII, as in `{😀`.
    # None of them means anything to a shell, and with one byte each, offsets are the text's.
    source = _BEYOND_ASCII.sub("x", text).encode("ascii")
    return Parser(Language(tree_sitter_bash.language())).parse(source).root_node


def _within_limits(command: str) -> str:
    command = command[:MAX_CHARACTERS]
    for count, operator in enumerate(_COSTLY_OPERATOR.finditer(command)):
        if count == MAX_COSTLY_OPERATORS:
            return command[: operator.start()]
    return command


def _as_bash(token: re.Match[str]) -> str:
    """Respell a piece of PowerShell, at the same length, so that bash's grammar finds its commands.

    Each block and bracket starts a new command, and so does the right side of an assignment.
    """
    if token["string"]:
        return token[0].replace("`", " ")
    return ("\n" if token["bracket"] else " ") * len(token[0])
