"""The bounds of a rule for a whole kind of call: nothing marked, and nothing beyond the project.

All of this reads the disk, so it comes last, when a rule would otherwise fit.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from koperta import home
from koperta.adapters.coding.agent import all_agents
from koperta.marks import OUTSIDE_SANDBOX, marks_of
from koperta.marks.places import Places
from koperta.protocol.prompts import ToolCall
from koperta.rules.command_line import Command, Word
from koperta.rules.own_code import OwnCode
from koperta.rules.programs import operands, switch_in
from koperta.rules.site import Site, is_spelt_alike
from koperta.settings_file import settings_path
from koperta.system.paths import native_path, path_within

_MOST_MATCHES = 500
_THEN = ("&&", ";", "\n")
_TAKE_PATTERNS = ("echo", "grep", "rg")  # To these, `/api/users` is most likely no path.
_AGENT_SETTINGS = (".claude", ".codex", ".mcp.json", "CLAUDE.md", "AGENTS.md")
_GIT_SETTINGS = (".git/hooks", ".git/config")
_GIT_FOLDER = re.compile(r"(?:^|[/\\=:])(?:\.git[. ]*|git~\d)(?:[/\\:]|$)", re.IGNORECASE)
_IN_ENVIRONMENT = re.compile(r"/(?:bin|Scripts)/[\w.-]+$")
# A name is odd if it is hidden, if Windows reads it as another, or if a shell would make a flag
# or a second path of it. A file named HEAD makes git take its folder for a repository.
_ODD_NAME = re.compile(r"^[\s.~-]|[. ]$|[:\\*?]|~\d|\s[-.]|^head$", re.IGNORECASE)


class Bounds:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._root = Path(site.root)
        self._own_code = OwnCode(self._root)
        self._places = Places(self._root, site.folder)

    def hold_for_commands(self, call: ToolCall, commands: Sequence[Command]) -> bool:
        """Leaving the sandbox is not judged here, since a rule can allow that by name."""
        if not self._is_open(self._site.folder):
            return False
        if any(mark != OUTSIDE_SANDBOX for mark in self._marks(call)):
            return False
        folder = self._site.folder
        outer = [command for command in commands if not command.is_substituted]
        for command in commands:
            if not all(self._allows(word, folder) for word in _words_to_judge(command)):
                return False
            paths = () if command.texts[0] in _TAKE_PATTERNS else operands(command, 1)
            if any(self._word_leads_out(command, word, folder) for word in paths):
                return False
            if command.texts[0].lower() == "cd":
                # Only then is it sure in which folder each of the other commands runs.
                is_first = command is outer[0] and all(c.before in _THEN for c in outer[1:2])
                folder = _after_cd(command, folder)
                if not (is_first and self._is_open(folder)):
                    return False
        return True

    def hold_for_edit(self, call: ToolCall) -> bool:
        changes = call.file_changes
        is_only_an_edit = not call.command and set(call.arguments) <= set(call.covered)
        if not (changes and is_only_an_edit) or any(change.folder_unknown for change in changes):
            return False
        if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(self._root):
            return False  # The user's whole home is no project.
        paths = (path for c in changes for path in (c.path, c.moved_to) if path is not None)
        return not self._marks(call) and all(map(self._is_ordinary_file, paths))

    def _marks(self, call: ToolCall) -> Sequence[object]:
        return marks_of(call.model_copy(update={"folder": self._site.folder}), self._root)

    def _is_ordinary_file(self, written: str) -> bool:
        if not (self._site.folder + written).isprintable() or written.startswith("~"):
            return False
        if normalize("NFKC", written).casefold() != normalize("NFC", written).lower():
            return False  # macOS takes a long s for an s, and so one name for another.
        path = Path(os.path.normpath(os.path.join(self._site.folder, written)))
        real = os.path.realpath(os.path.join(self._site.folder, written))
        if not (is_spelt_alike(real, str(path)) and self._is_open(real)):
            return False
        if any(map(_ODD_NAME.search, path.relative_to(self._root).parts)):
            return False
        try:
            # A file with a second name may be a setting, or lie outside, under that one.
            return path.is_file() and path.stat().st_nlink == 1 if path.exists() else True
        except (OSError, ValueError):
            return False

    def _allows(self, word: Word, folder: str) -> bool:
        if word.substituted:
            return True
        if not word.is_pattern:
            return not self._is_protected(word.text, folder)
        if "**" in word.text or re.search(r"(?:^|/)\.[^/]*[*?\[]", word.text):
            return False
        # Shells differ in what brackets match, and a star matches all that any of them does.
        pattern = re.sub(r"\[.*\]", lambda found: re.sub(r"[^/]+", "*", found[0]), word.text)
        found = list(islice(glob.iglob(pattern, root_dir=folder), _MOST_MATCHES + 1))
        return len(found) <= _MOST_MATCHES and not any(
            name.startswith(("-", "@")) or self._is_protected_or_marked(name, folder)
            for name in (*found, word.text.lstrip("-"))
        )

    def _word_leads_out(self, command: Command, word: Word, folder: str) -> bool:
        """A `/name:value` switch is judged by its value, unless there is such a path."""
        switch = switch_in(command, word)
        if switch is None or os.path.lexists("/" + word.text.split("/")[1]):
            return self._leads_out(word.text, folder)
        return any(
            self._leads_out(part, folder) or self._is_protected_or_marked(part, folder)
            for part in (switch[1], *re.split("[=;,]", switch[1]))
        )

    def _is_protected_or_marked(self, text: str, folder: str) -> bool:
        return self._is_protected(text, folder) or any(self._places.marks(text, folder))

    def _leads_out(self, text: str, folder: str) -> bool:
        """The marks pass over a word that may as well be prose, such as one with a space in it."""
        path = Path(folder, native_path(text))
        return text != "/dev/null" and path_within(path, self._root) is None

    def _is_protected(self, text: str, folder: str) -> bool:
        """Whether a word, taken as a path, leads to a setting by a name that no mark knows."""
        if _GIT_FOLDER.search(text):
            return True
        try:
            path = Path(os.path.realpath(os.path.join(folder, text.rpartition("=")[2])))
        except (OSError, ValueError):
            return True
        is_setting = any(path.is_relative_to(place) for place in self._settings)
        return is_setting or self._own_code.holds(path)

    def _is_open(self, real: str) -> bool:
        """Whether a real path is in the project, and neither in a setting nor in git's own data."""
        path = Path(real)
        if not (real.isprintable() and path.is_relative_to(self._root)):
            return False
        inside = path.relative_to(self._root)
        is_in_repository = any(
            os.path.isfile(self._root / folder / "HEAD") for folder in (inside, *inside.parents)
        )
        return not (is_in_repository or self._is_protected(str(inside), self._site.root))

    @cached_property
    def _settings(self) -> list[Path]:
        """Where in the project the settings really lie, as each may be a link to a plain name."""
        places = (Path(os.path.realpath(place)) for place in _settings_of(self._root))
        return [place for place in places if self._root in place.parents]


def _settings_of(root: Path) -> Iterator[Path]:
    yield from (root / name for name in _AGENT_SETTINGS + _GIT_SETTINGS)
    yield from (home.config_folder(), home.state_folder(), home.signers_path())
    yield from (home.rules_path(), settings_path(), Path(os.path.expanduser("~/.gitconfig")))
    for agent in all_agents():
        yield from (*agent.settings_files(root), agent.user_settings().parent)


def _words_to_judge(command: Command) -> list[Word]:
    """To run a program of koperta's environment, or to activate that, changes nothing in it."""
    words = operands(command, 0)
    is_sourced = command.texts[0] in ("source", ".") and len(words) > 1
    program = words[1] if is_sourced else words[0]
    return [w for w in words if w is not program or not _IN_ENVIRONMENT.search(w.text)]


def _after_cd(command: Command, folder: str) -> str:
    """The folder that a plain `cd` leads to. Empty if it may lead anywhere else, or fail."""
    if len(command.words) != 2:
        return ""
    word = command.words[1]
    target = os.path.normpath(os.path.join(folder, word.text))
    is_plain = not (word.is_pattern or word.substituted or word.text.startswith(("-", "+")))
    is_there = os.path.isdir(target) and os.access(target, os.X_OK)
    is_there = is_there and is_spelt_alike(os.path.realpath(target), target)
    return target if is_plain and is_there else ""
