"""What well-known programs do that deserves a second look, judged by their name and arguments."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from koperta.adapters.coding.agent import all_agents
from koperta.marks.mark import Risk

Finding = tuple[Risk, str]

_DELETERS = frozenset(
    {"rm", "rmdir", "unlink", "shred", "srm", "truncate", "wipefs", "mkfs", "dropdb", "rimraf"}
    | {"trash", "trash-put", "del", "erase", "rd", "ri", "remove-item", "remove-itemproperty"}
    | {"clear-content", "clc", "clear-disk", "format-volume", "clear-recyclebin", "delete"}
)
_ELEVATORS = frozenset({"sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runas", "gsudo"})
# Programs that delete when one of their first arguments is such a verb.
_MANAGERS = frozenset(
    {"docker", "podman", "docker-compose", "kubectl", "oc", "helm", "terraform", "tofu", "pulumi"}
    | {"aws", "az", "gcloud", "gsutil", "gh", "rclone", "svn", "hg", "reg"}
)
_DELETING_VERB = re.compile(r"rm[ib]?|rb|remove|delete(-.*)?|destroy|prune|purge|terminate-.*")
_DATABASES = frozenset({"psql", "mysql", "mariadb", "sqlite3", "sqlcmd", "redis-cli", "mongosh"})
_DELETING_QUERY = re.compile(
    r"\b(drop\s+(table|database|schema)|delete\s+from|truncate|flush(all|db)|dropDatabase)\b", re.I
)
_DELETING_CODE = re.compile(r"\b(rmtree|os\.remove|unlink(Sync)?|rm(dir)?Sync|rmdir|rm_rf)\b")
# Programs that delete when this is the whole of one argument.
_DELETING_ARGUMENT = {
    **dict.fromkeys(("rsync", "tar"), "--(del|remove-).*"),
    **dict.fromkeys(("mv", "cp"), "/dev/null"),
    "find": "-delete",
    "robocopy": "(?i)/mir|/purge",
    "dd": "of=.*",
    "crontab": "-r",
}
INTERPRETER = re.compile(r"python[\d.]*|py|node|perl|ruby|php")
_SECRET_READERS = re.compile(
    r"(printenv|env|set)$|gh auth token|security find-\S+-password|(pass|gopass) show|op read"
    r"|vault (kv get|read)|gcloud (auth print-|secrets)|aws secretsmanager|az keyvault secret"
    r"|kubectl (get|describe) secret|git credential|get-secret|(get-childitem|gci|dir|ls) env:$"
)
_AGENT_SET_UP = re.compile(
    rf"({'|'.join(agent.executable for agent in all_agents())}) "
    r"((config|mcp|plugin)\b|.*--dangerously)"
)
_KOPERTA_DECIDES = frozenset({"reply", "auto", "tell", "abort", "init", "prune", "relay"})
_GIT_OPTIONS_WITH_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace"})


def program_name(word: str) -> str:
    """The name by which a program is known: `rm` for `/bin/rm` and for `RM.EXE`."""
    name = re.split(r"[/\\]", word)[-1].lower()
    # A package's version goes too.
    return re.sub(r"\.(exe|cmd|bat|com)$|(?<=\w)@[\w.^~-]+$", "", name)


def findings(
    program: str, arguments: Sequence[str], given_input: str, is_file: Callable[[str], bool]
) -> Iterator[Finding]:
    """What one invocation does. Programs that it starts in turn are judged by themselves."""
    line = " ".join([program, *arguments])
    plain = [argument for argument in arguments if not argument.startswith("-")]
    if program in _ELEVATORS or re.search(r" -verb:? ?runas\b", line, re.IGNORECASE):
        yield Risk.SUDO, f"{program} runs it with another user's rights"
    if _deletes(program, arguments, plain, f"{line}\n{given_input}"):
        yield Risk.DELETES, line
    if program == "git":
        yield from ((label, line) for label in _git_labels(arguments, is_file))
    if _SECRET_READERS.match(line.lower()):
        yield Risk.SECRETS, f"{line} can print secrets"
    if _AGENT_SET_UP.match(line):
        yield Risk.AGENT_SETTINGS, line
    if program == "koperta" and _KOPERTA_DECIDES.intersection(plain[:1]):
        yield Risk.KOPERTA_SETTINGS, f"koperta {plain[0]} acts in your name"


def _deletes(program: str, arguments: Sequence[str], plain: list[str], text: str) -> bool:
    if program in _MANAGERS:
        drops_volumes = "down" in plain and has_flag(arguments, "v", "--volumes")
        return drops_volumes or any(map(_DELETING_VERB.fullmatch, plain[:5]))
    if program in _DATABASES:
        return bool(_DELETING_QUERY.search(text))
    if INTERPRETER.fullmatch(program):
        return bool(_DELETING_CODE.search(text))
    if pattern := _DELETING_ARGUMENT.get(program):
        return any(re.fullmatch(pattern, argument, re.DOTALL) for argument in arguments)
    if program == "curl":
        return bool(re.search(r" (-X|--request)[ =]?DELETE\b", text))
    return program.partition(".")[0] in _DELETERS and not program.endswith((".sh", ".py"))


def git_verb_at(arguments: Sequence[str]) -> int:
    """Where the verb stands, after git's own options."""
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        start += 2 if arguments[start] in _GIT_OPTIONS_WITH_VALUE else 1
    return start


def _git_labels(arguments: Sequence[str], is_file: Callable[[str], bool]) -> Iterator[Risk]:
    start = git_verb_at(arguments)
    verb, rest = "".join(arguments[start : start + 1]), arguments[start + 1 :]
    if any(option.startswith("alias.") for option in arguments[:start]):
        yield Risk.UNCHECKED
    if verb == "push" and (
        has_flag(rest, "f", "--force-with-lease", "--mirror")
        or any(argument.startswith("+") for argument in rest)
    ):
        yield Risk.FORCE_PUSH
    folders = [value for option, value in pairwise(arguments[:start]) if option == "-C"]
    if _git_discards(verb, rest) or (
        verb == "checkout"
        and _checks_out_files(rest, lambda word: is_file(posixpath.join("", *folders, word)))
    ):
        yield Risk.DELETES
    if verb == "config" and _writes_git_settings(rest):
        yield Risk.GIT_SETTINGS


def _writes_git_settings(rest: Sequence[str]) -> bool:
    """A name alone reads a setting. Removing one counts, since that can turn the hooks off."""
    words = [argument for argument in rest if not argument.startswith("-")]
    if words[:1] == ["edit"] or has_flag(
        rest, "e", "--edit", "--remove-section", "--unset", "--unset-all"
    ):
        return True
    return len(words) > 1 and rest[0] not in ("get", "list")


def _git_discards(verb: str, rest: Sequence[str]) -> bool:
    match verb:
        case "push":
            names_nothing = any(argument.startswith(":") for argument in rest)
            return names_nothing or has_flag(rest, "d", "--delete", "--prune")
        case "rm" | "prune" | "filter-branch" | "filter-repo":
            return True
        case "clean":
            return not has_flag(rest, "n", "--dry-run")
        case "reset":
            return has_flag(rest, "", "--hard")
        case "checkout" | "switch":
            names_files = "--" in rest or "." in rest
            return names_files or has_flag(rest, "f", "--force", "--discard-changes")
        case "restore":
            return not has_flag(rest, "S", "--staged") or has_flag(rest, "W", "--worktree")
        case "branch" | "tag" | "update-ref":
            return has_flag(rest, "dD", "--delete")
        case "stash" | "worktree" | "reflog":
            return not {"drop", "clear", "remove", "expire", "delete"}.isdisjoint(rest[:1])
    return False


def _checks_out_files(rest: Sequence[str], is_file: Callable[[str], bool]) -> bool:
    """Whether `git checkout` overwrites files, where it could also be going to a branch."""
    if has_flag(rest, "bB", "--orphan"):
        return False
    operands = [argument for argument in rest if not argument.startswith("-")]
    return (
        len(operands) > 1
        or has_flag(rest, "p", "--patch", "--ours", "--theirs", "--pathspec-from-file")
        # No branch's name can look like a pattern or start like a relative path.
        or any(re.search(r"[*?\[]|^[:./]|/$", word) or is_file(word) for word in operands)
    )


def has_flag(arguments: Sequence[str], letters: str, *long_flags: str) -> bool:
    """Whether a flag is given: a letter, also among others, or a long flag, also cut short."""
    for argument in arguments:
        name = argument.partition("=")[0]
        if name.startswith("--"):
            if len(name) > 3 and any(flag.startswith(name) for flag in long_flags):
                return True
        elif name.startswith("-") and not set(letters).isdisjoint(name):
            return True
    return False
