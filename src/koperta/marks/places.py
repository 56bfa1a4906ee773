"""Marks for a path: where it really leads, and whether secrets or settings live there."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath

from koperta import home
from koperta.adapters.coding.agent import CodingAgent, all_agents
from koperta.marks.mark import Mark, Risk, Span
from koperta.system.paths import native_path

MAX_PATH_LENGTH = 1024

_HOME = re.compile(
    r"(?:\$HOME|\$\{HOME(?::?[-?][^}]*)?\}|\$env:(?:USERPROFILE|HOME)|%USERPROFILE%)(?=$|[/\\])",
    re.IGNORECASE,
)
_WORKING_FOLDER = re.compile(r"(?:\$PWD|\$\{PWD\}|\$\(pwd\))(?=$|/)")
# Other machines, other users' homes, and the system's folders by their variables.
_ELSEWHERE = re.compile(
    r"[/\\]{2}\w|~\w|HK(?:LM|CU):|(?:\$\{?|\$env:|%)"
    r"(?:(?:LOCAL)?APPDATA|TE?MP(?:DIR)?|WINDIR|SYSTEMROOT|PROGRAM(?:FILES|DATA)|XDG_\w+)\b",
    re.IGNORECASE,
)
_NO_FILE = re.compile(r"/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|fd/\d+)")


def _settings_pattern(agent: CodingAgent) -> str:
    folder = re.escape(agent.settings_file.parent.as_posix())
    but_work = "".join(f"(?!/{name}/)" for name in agent.work_folders)
    files = (f"|/{re.escape(name)}$" for name in (*agent.other_settings, *agent.local_settings))
    return f"/{folder}{but_work}(?:/|$){''.join(files)}".lower()


# Each is sought in a path in lower case, with `/` before it and between its parts.
_KNOWN_PLACES = {
    Risk.SECRETS: re.compile(
        r"/(?:\.ssh|\.aws|\.gnupg|\.kube|\.azure|gcloud|\.password-store|\.?secrets)(?:/|$)"
        r"|/(?:\.env(?:rc|\.(?!example$|sample$|template$|dist$)[^/]*)?"
        r"|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials|\.vault-token"
        r"|id_(?:rsa|dsa|ecdsa|ed25519)|\.?(?:credentials|secrets?)\.(?:json|ya?ml|toml|xml|txt|ini)"
        r"|credentials|\.docker/config\.json|gh/hosts\.yml|etc/g?shadow"
        r"|proc/[^/]+/environ)$"
        r"|[^/]\.(?:env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$"
        + "".join(f"|/{re.escape(name)}$" for agent in all_agents() for name in agent.secret_files)
    ),
    Risk.AGENT_SETTINGS: re.compile(
        "|".join([r"/\.(?:gemini|cursor)(?:/|$)", *map(_settings_pattern, all_agents())])
    ),
    Risk.KOPERTA_SETTINGS: re.compile(
        r"/\.koperta(?:/|$)|/koperta/(?:rules|settings)\.toml$|/\.config/koperta(?:/|$)"
        r"|[$:{%]koperta_home\b"
    ),
    Risk.GIT_SETTINGS: re.compile(r"/\.git/(?:hooks(?:/|$)|config$)|/\.gitconfig$"),
}
# What a pattern such as `.en*` is tried against.
_TELLING_NAMES = [".env", ".ssh", ".aws", ".netrc", "id_rsa", ".koperta"]
_TELLING_NAMES += [agent.settings_file.parts[0] for agent in all_agents()]


class Places:
    """Judges paths against one project.

    With no project the call was made on another machine, so this one's disk is not consulted.
    """

    def __init__(self, project: Path | None, folder: str) -> None:
        self._is_local = project is not None
        self.start = os.path.join(project or "", folder)
        """The folder in which the call is made."""
        self._root = self._real(str(project or folder))
        self._own_folders = [
            self._real(str(own)) for own in (home.config_folder(), home.state_folder())
        ]

    def marks(self, path: str, folder: str, span: Span | None = None) -> Iterator[Mark]:
        """Marks for `path`, as a program that runs in `folder` would find it."""
        if not path or "\0" in path or _NO_FILE.fullmatch(path):
            return
        if len(path) > MAX_PATH_LENGTH:
            yield Mark(Risk.UNCHECKED, f"a path of {len(path):,} characters", span)
            return
        written = self._joined(path, folder)
        is_elsewhere = _is_elsewhere(path) or _is_elsewhere(written)
        real = path if is_elsewhere else self._real(written)
        is_inside = not is_elsewhere and self._is_inside(real)
        detail = path if real == path or is_inside else f"{path} is {real}"
        if is_inside and self._follows_link(written, real):
            detail = f"{path} is {self.from_root(real)}"
            yield Mark(Risk.LINK, detail, span)
        if not is_inside:
            yield Mark(Risk.OUTSIDE, detail, span)
        for label in self._known_places(written, real):
            yield Mark(label, detail, span)

    def could_be_path(self, word: str, folder: str) -> bool:
        """Whether to judge a word that may as well be a pattern, an address or a sentence."""
        if len(word) > MAX_PATH_LENGTH or "\n" in word or "\0" in word:
            return False
        if re.match(r"(?!file:)\w{2,}://", word):
            return False
        if _is_elsewhere(word) or not self._is_local:
            return True
        if word.startswith("/"):  # `/api/users` and `/^x/d` are not paths, but `/etc/new` is.
            top = word.lstrip("/").partition("/")[0]
            is_drive = native_path(word).drive != ""  # Git Bash writes a drive as a folder.
            return (
                is_drive
                or "*" in top
                or os.path.lexists(f"/{top}")
                or top in ("etc", "tmp", "usr", "var")
            )
        return " " not in word or "/" in word.partition(" ")[0] or self._exists(word, folder)

    def is_file(self, word: str, folder: str) -> bool:
        """Whether a word that may as well be a branch's name means a file or a folder."""
        if len(word) > MAX_PATH_LENGTH or "\0" in word:
            return False
        if not self._is_local:
            return bool(re.search(r"\.[A-Za-z]{2,5}$", word))
        return self._exists(word, folder)

    def after_cd(self, path: str, folder: str) -> str:
        """The working folder after `cd path`. A `cd` that would fail leaves it as it is."""
        target = self._joined(path, folder)
        if _is_elsewhere(target) or (self._is_local and not os.path.isdir(target)):
            return folder
        return os.path.normpath(target)

    def local_path(self, word: str, folder: str) -> str:
        """Where a word really leads, if that is in the project and on this machine."""
        if not self._is_local or len(word) > MAX_PATH_LENGTH or "\0" in word:
            return ""
        joined = self._joined(word, folder)
        if _is_elsewhere(word) or _is_elsewhere(joined):
            return ""
        return real if self._is_inside(real := self._real(joined)) else ""

    def from_root(self, path: str) -> str:
        return Path(path).relative_to(self._root).as_posix() if self._is_inside(path) else path

    def _exists(self, path: str, folder: str) -> bool:
        joined = self._joined(path, folder)
        return not _is_elsewhere(joined) and os.path.lexists(joined)

    def _joined(self, path: str, folder: str) -> str:
        path = _WORKING_FOLDER.sub(".", _HOME.sub("~", path.removeprefix("file://")), count=1)
        if path == "~" or path.startswith(("~/", "~\\")):
            path = (os.path.expanduser("~") if self._is_local else "/~") + path[1:]
        return os.path.join(
            folder, native_path(path) if self._is_local and path[:1] == "/" else path
        )

    def _real(self, path: str) -> str:
        can_look = self._is_local and "\0" not in path and not _is_elsewhere(path)
        try:
            return os.path.realpath(path) if can_look else os.path.normpath(path)
        except (OSError, ValueError):  # This system cannot hold the name.
            return os.path.normpath(path)

    def _is_inside(self, real: str) -> bool:
        return Path(real).is_relative_to(self._root) and ".." not in Path(real).parts

    def _follows_link(self, written: str, real: str) -> bool:
        """Whether a link inside the project is followed. One on the way to the project is not."""
        plain = os.path.normpath(written)
        # Windows drops the dots at a name's end if the rest exists, so `./...` is no link there.
        spellings = (plain, os.path.abspath(plain)) if self._is_local else (plain,)
        return self._is_inside(plain) and Path(real) not in map(Path, spellings)

    def _known_places(self, written: str, real: str) -> Iterator[Risk]:
        names = [self.from_root(os.path.normpath(written)), self.from_root(real)]
        spellings = ["/" + name.replace("\\", "/").lower() for name in names]
        for part in spellings[0].split("/"):
            if re.match(r"[^*?\[]{2,}[*?\[]", part) and part.count("*") < 4:
                spellings += [f"/{name}" for name in _TELLING_NAMES if fnmatchcase(name, part)]
        is_own = any(Path(real).is_relative_to(own) for own in self._own_folders)
        for label, pattern in _KNOWN_PLACES.items():
            if any(map(pattern.search, spellings)) or (is_own and label is Risk.KOPERTA_SETTINGS):
                yield label


def is_named_like_a_secret(name: str) -> bool:
    """Whether a path, with forward slashes, is that of a file in which keys are usually kept."""
    return bool(_KNOWN_PLACES[Risk.SECRETS].search(f"/{name.lower()}"))


def settings_label(name: str) -> str:
    """Say whose settings a path with forward slashes holds, if anyone's."""
    labels = (Risk.GIT_SETTINGS, Risk.AGENT_SETTINGS, Risk.KOPERTA_SETTINGS)
    return next((r.value for r in labels if _KNOWN_PLACES[r].search(f"/{name.lower()}")), "")


def _is_elsewhere(path: str) -> bool:
    """Whether a path is outside any project, and must not be looked up: that may open a share."""
    has_foreign_drive = PureWindowsPath(path[:3]).is_absolute() and not os.path.isabs(path)
    return has_foreign_drive or bool(_ELSEWHERE.match(path))
