"""Reads a syntax tree as the programs that a command would run, with their words unquoted."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from koperta.marks.mark import Span
from koperta.marks.syntax import SyntaxTree

_WORDS = frozenset({"word", "string", "raw_string", "ansi_c_string", "concatenation"})
_SUBSHELLS = frozenset({"subshell", "command_substitution", "process_substitution"})
# A redirection or a pipe after one of these belongs to the last command in it.
_CHAINS = frozenset({"list", "pipeline", "redirected_statement", "negated_command"})
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\([$`"\\\n])')
_C_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", re.DOTALL)
_BACKQUOTED = re.compile(r"(?<!\\)`([^`]+)`")


class Word(NamedTuple):
    text: str
    """Without quotes and escapes. Variables and substitutions stay as they were written."""
    span: Span


@dataclass
class Invocation:
    """One program with its arguments; or, with no words, only files that the shell touches."""

    words: list[Word]
    subshell: tuple[int, ...]
    """The subshells that it is nested in, outermost first. A `cd` ends with its subshell."""
    is_piped_into: bool = False
    given_input: Word | None = None
    """A here-document or a here-string."""
    redirected: list[Word] = field(default_factory=list)
    """Files that the shell opens for it."""
    values: list[Word] = field(default_factory=list)
    """Words that may be paths, though no program gets them: in assignments, loops and tests."""


class _Context(NamedTuple):
    subshell: tuple[int, ...] = ()
    is_piped_into: bool = False
    redirections: tuple[Node, ...] = ()
    is_in_word: bool = False


class Script:
    """All the invocations in a command, in the order in which they are written."""

    def __init__(self, tree: SyntaxTree) -> None:
        self._tree = tree
        self.invocations: list[Invocation] = []
        self.unparsed: list[Span] = []
        self.backquoted: list[Word] = []
        """Commands in a here-document's backquotes, which the grammar takes for plain text."""
        pending = [(tree.root, _Context())]
        while pending:
            node, context = pending.pop()
            self._read(node, context)
            pending += reversed(self._children(node, context))

    def _read(self, node: Node, context: _Context) -> None:
        if node.is_error or node.is_missing:
            self.unparsed.append(node.byte_range)
        if node.type == "command":
            self.invocations.append(self._invocation(node, context))
        elif node.type == "file_redirect":
            target = [self._word(part) for part in node.children_by_field_name("destination")[:1]]
            self.invocations.append(Invocation([], context.subshell, redirected=target))
        elif node.type == "heredoc_redirect":
            self._read_backquotes(node)
        elif node.type in _WORDS and not context.is_in_word:
            self.invocations.append(Invocation([], context.subshell, values=[self._word(node)]))

    def _children(self, node: Node, context: _Context) -> list[tuple[Node, _Context]]:
        children = node.named_children if not node.has_error else node.children
        inner = context._replace(redirections=())
        if node.type in _SUBSHELLS:
            is_piped_into = context.is_piped_into or self._tree.source(node).startswith(">(")
            inner = _Context((*context.subshell, node.start_byte), is_piped_into)
        elif node.type in _WORDS or node.type in ("command", "file_redirect"):
            inner = inner._replace(is_in_word=True)
        elif node.type == "variable_assignment":
            inner = inner._replace(is_in_word=False)
        contexts = [inner] * len(children)
        if node.type == "pipeline":
            contexts = [
                inner._replace(is_piped_into=inner.is_piped_into or child != node.children[0])
                for child in children
            ]
        if node.type == "redirected_statement" and children:
            redirections = (*context.redirections, *children[1:])
            contexts[0] = inner._replace(redirections=redirections)
        elif node.type in _CHAINS and children:
            contexts[-1] = contexts[-1]._replace(redirections=context.redirections)
        return list(zip(children, contexts, strict=True))

    def _invocation(self, command: Node, context: _Context) -> Invocation:
        names = command.children_by_field_name("name")
        parts = [part for name in names for part in name.named_children]
        parts += command.children_by_field_name("argument")
        invocation = Invocation([], context.subshell, context.is_piped_into)
        for redirection in (*command.children_by_field_name("redirect"), *context.redirections):
            # The grammar files the arguments that follow a redirection under that redirection.
            parts += redirection.children_by_field_name("destination")[1:]
            parts += redirection.children_by_field_name("argument")
            for child in redirection.named_children:
                if child.type == "heredoc_body" or redirection.type == "herestring_redirect":
                    invocation.given_input = self._word(child)
                elif child.type == "process_substitution":
                    invocation.is_piped_into |= self._tree.source(child).startswith("<(")
        for part in parts:
            self._add_word(invocation.words, self._word(part))
        return invocation

    def _add_word(self, words: list[Word], word: Word) -> None:
        """Join a word to the one before if only an escaped line end parts them, as bash does."""
        if words and self._tree.text[words[-1].span[1] : word.span[0]] == "\\\n":
            before = words.pop()
            word = Word(before.text + word.text, (before.span[0], word.span[1]))
        words.append(word)

    def _read_backquotes(self, redirection: Node) -> None:
        parts = {child.type: child for child in redirection.named_children}
        start, body = parts.get("heredoc_start"), parts.get("heredoc_body")
        if start and body and not re.search(r"""['"\\]""", self._tree.source(start)):
            found = _BACKQUOTED.finditer(self._tree.text, *body.byte_range)
            self.backquoted += [Word(match[1], match.span(1)) for match in found]

    def _word(self, node: Node) -> Word:
        parts = node.children if node.type == "concatenation" else [node]
        return Word("".join(map(self._unquoted, parts)), node.byte_range)

    def _unquoted(self, node: Node) -> str:
        source = self._tree.source(node)
        match node.type:
            case "word":
                return _ESCAPE.sub(r"\1", source)
            case "string":
                return _ESCAPE_IN_QUOTES.sub(r"\1", source[1:-1])
            case "raw_string":
                return source[1:-1]
            case "ansi_c_string":
                return _C_ESCAPE.sub(_c_character, source[2:-1])
        return source


def _c_character(escape: re.Match[str]) -> str:
    hexadecimal, octal, letter = escape.groups()
    if letter:
        return {"n": "\n", "t": "\t"}.get(letter, letter)
    return chr(int(hexadecimal, 16) if hexadecimal else int(octal, 8))
