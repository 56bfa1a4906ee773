"""Marks a search through a folder that would print from a file of secrets, as `grep -r KEY .` may.

Most projects have such a file, and most searches find nothing in it. So the file is read, and a
search is marked only if it may match there.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from getopt import GetoptError, gnu_getopt
from itertools import islice
from typing import NamedTuple

from koperta.marks.mark import Risk
from koperta.marks.places import Places, is_named_like_a_secret
from koperta.marks.programs import Finding, git_verb_at, has_flag
from koperta.system import files

MAX_FILES = 200_000
_LARGEST_SECRET_BYTES = 2**20
# These hold other people's code, with sample keys and modules that are named `secrets`.
_NOT_THE_USERS = frozenset({".git", "node_modules", "site-packages", "__pycache__"})
# With just these options, a search prints only around the lines that match. They are in the
# notation of `getopt`, and any other option is taken to print every line.
_SHARED_OPTIONS = (
    "after-context= before-context= context= count files-with-matches fixed-strings ignore-case "
    "line-number line-regexp max-count= no-filename no-messages only-matching quiet regexp= "
    "with-filename word-regexp"
)
_GREP_OPTIONS = (
    "A:B:C:EFGHILPRTZabce:hilm:noqrswx",
    f"{_SHARED_OPTIONS} binary-files= exclude= exclude-dir= extended-regexp include= recursive",
)
_RG_OPTIONS = (
    ".A:B:C:FHILM:NPST:Uace:g:ilm:nopqst:uwx",
    f"{_SHARED_OPTIONS} files glob= heading hidden no-heading no-ignore smart-case sort= type=",
)
_COLOUR_OR_CONTEXT = re.compile(r"--colou?r(=\w+)?|-\d+")
# Every match holds the plain characters at the start of one of the pattern's alternatives.
_PLAIN_START = re.compile(r"(?:\^|\\[b<.])*((?:[\w =:/@,'\"-](?![*?+{]|\\[?+{]))*)")


class _Search(NamedTuple):
    """By default it prints every line of every file."""

    operands: Sequence[str]
    needed: Sequence[str] = ("",)
    """A file that holds none of these texts has no match."""
    ignores_case: bool = False
    options: Sequence[tuple[str, str]] = ()
    skips_hidden: bool = False
    follows_links: bool = True

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    def enters(self, name: str) -> bool:
        is_excluded = _fits_any(name, self.values("--exclude-dir"))
        return not (is_excluded or name in _NOT_THE_USERS or self._skips(name))

    def reads(self, name: str) -> bool:
        """As in grep, the last filter that fits decides. If none fits, the first says no to it."""
        filters = [option for option in self.options if option[0] in ("--include", "--exclude")]
        fitting = [kind for kind, pattern in filters if _fits_any(name, [pattern])]
        if fitting:
            return fitting[-1] == "--include"
        return not (filters and filters[0][0] == "--include") and not self._skips(name)

    def may_match(self, text: str) -> bool:
        if self.ignores_case:
            return any(needed.casefold() in text.casefold() for needed in self.needed)
        return any(needed in text for needed in self.needed)

    def _skips(self, name: str) -> bool:
        is_hidden = self.skips_hidden and name.startswith(".")
        return is_hidden and not _fits_any(name, self.values("-g", "--glob"))


class Searches:
    """Judges the searches of one command, which share one limit."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._files_left = MAX_FILES

    def findings(self, program: str, arguments: Sequence[str], folder: str) -> Iterator[Finding]:
        if (search := _search_of(program, arguments)) is None:
            return
        for path in self._files_read(search, folder):
            names = (self._places.from_root(p) for p in (path, _behind_link(path)))
            if any(map(is_named_like_a_secret, names)) and _would_print(search, path):
                yield Risk.SECRETS, f"{program} may print from {self._places.from_root(path)}"
                return
        if self._files_left < 0:
            yield Risk.UNCHECKED, f"{program} searches more than {MAX_FILES:,} files"

    def _files_read(self, search: _Search, folder: str) -> Iterator[str]:
        for top in self._folders_named(search.operands, folder):
            for here, folders, names in os.walk(top, followlinks=search.follows_links):
                self._files_left -= len(folders) + len(names)
                if self._files_left < 0:
                    return
                folders[:] = filter(search.enters, folders)
                yield from (os.path.join(here, name) for name in names if search.reads(name))

    def _folders_named(self, operands: Sequence[str], folder: str) -> Iterator[str]:
        """A folder outside the project has a mark already, and so has a secret that is named."""
        for operand in operands or ["."]:
            word = "." if re.search(r"[$`]", operand) else operand  # It may stand for any folder.
            if real := self._places.local_path(word, folder):
                found = islice(glob.iglob(word, root_dir=folder), MAX_FILES)
                paths = {real, *(self._places.local_path(name, folder) for name in found)}
                yield from filter(os.path.isdir, sorted(paths))


def _search_of(program: str, arguments: Sequence[str]) -> _Search | None:
    """None unless the program reads the files in a folder. Git's own data is not judged."""
    everything = _Search([".", *arguments])
    if program == "git":
        verb, *rest = arguments[git_verb_at(arguments) :] or [""]
        if verb not in ("grep", "diff") or not has_flag(rest, "", "--no-index", "--untracked"):
            return None
        return everything if verb == "grep" else _Search(rest)
    if program == "diff":
        return _Search(arguments)
    if program in ("ag", "ack", "rgrep"):
        return everything
    if program == "rg":
        return _parsed(arguments, *_RG_OPTIONS, is_rg=True) or everything
    recursive = ("--recursive", "--dereference-recursive", "--directories")
    if program in ("grep", "egrep", "fgrep") and has_flag(arguments, "rRd", *recursive):
        return _parsed(arguments, *_GREP_OPTIONS, is_rg=False) or everything
    return None


def _parsed(arguments: Sequence[str], letters: str, names: str, is_rg: bool) -> _Search | None:
    words = [word for word in arguments if not _COLOUR_OR_CONTEXT.fullmatch(word)]
    try:
        options, operands = gnu_getopt(words, letters, names.split())
    except GetoptError:
        return None
    flags = {name for name, _ in options}
    patterns = [value for name, value in options if name in ("-e", "--regexp")]
    if not patterns:
        patterns, operands = operands[:1], operands[1:]
    starts = (_PLAIN_START.match(part) for p in patterns for part in re.split(r"[|\n]", p))
    any_case = {"-i", "-S", "--ignore-case", "--smart-case"}
    return _Search(
        operands,
        needed=[] if "--files" in flags else [start[1] if start else "" for start in starts],
        ignores_case=bool(flags & any_case) or any("(?" in pattern for pattern in patterns),
        options=options,
        skips_hidden=is_rg and flags.isdisjoint({"-.", "-u", "--hidden"}),
        follows_links=("-L" if is_rg else "-R") in flags,
    )


def _would_print(search: _Search, path: str) -> bool:
    try:
        text = files.read_regular(path, _LARGEST_SECRET_BYTES)[0].decode("utf-8", "replace")
    except files.TooLarge:
        return True
    except OSError:
        return False
    is_certificate = "BEGIN CERTIFICATE" in text and "PRIVATE KEY" not in text
    return not is_certificate and search.may_match(text)


def _behind_link(path: str) -> str:
    return os.path.realpath(path) if os.path.islink(path) else path


def _fits_any(name: str, patterns: Sequence[str]) -> bool:
    """The shell makes several options of `--include=*.{js,ts}`."""
    for pattern in patterns:
        start, _, rest = pattern.removeprefix("**/").partition("{")
        choices, _, end = rest.partition("}")
        if any(fnmatchcase(name, start + choice + end) for choice in choices.split(",")):
            return True
    return False
