"""What the words after a prefix can make a program do besides its usual job.

No list of this kind is complete, so each errs towards asking. A word that the prefix itself
names is the user's own choice, and is not judged.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from koperta.marks import wrappers
from koperta.marks.programs import INTERPRETER, program_name
from koperta.marks.script import Word as MarkedWord
from koperta.rules.calls import NEVER_BY_PREFIX, names
from koperta.rules.command_line import SUBSTITUTED, Command, Word

# These only read and print, whatever short flags they are given.
ONLY_PRINT = names("basename cat cut df diff dirname du echo grep head ls nproc pwd tail true wc")
# To these, each further word is one more job to run.
_TAKE_TARGETS = names("make gmake just rake task mvn mvnw gradle gradlew ninja invoke")

# A long flag is asked about if a part of its name is one of these, or if it may be short for one.
_TELLING_PARTS = names(
    "amend basetemp cmd command compress config confcutdir coverprofile cpuprofile cwd debug dest "
    "destination dir directory editor env eval exec execdir ext extcmd file fix fls force fprint "
    "fprint0 fprintf gcflags global hook import index-url ini inspect install junitxml ldflags "
    "loader makefile memprofile node ok okdir open out outdir outfile output overlay override "
    "pack pager path pdb pdbcls place plugin plugins pre prefix preload program pyargs receive "
    "registry repo reporter require rootdir rsh runner save script setup shell strategy template "
    "textconv tool toolexec tx upload userconfig vettool write"
) | names("git-dir hostname-bin no-gpg-sign no-sign no-verify-signatures unsafe-paths work-tree")
_HARMLESS_FLAG = re.compile(
    r"(?:no-(?!veri|gp|sig)|show-|exclude|ignore|include)[\w-]*"
    r"|output-format|force-exclude|co|cov|run|text|short"
)
_HARMLESS_PAIR = re.compile(r"pytest -p no:|find -path ")
_USUAL_TELLING_LETTERS = "CcefiOopwx"
_TELLING_LETTERS = {
    **dict.fromkeys(ONLY_PRINT | {"git", "find", "rg", "uniq", "test"}, ""),
    **dict.fromkeys(("pytest", "py.test"), "cop"),
    **dict.fromkeys(("sort", "tree"), "oT"),
    **dict.fromkeys(("make", "gmake"), "CEefIt"),
    "cargo": "CZ",
    "dotnet": "op",
    "fd": "xX",
    "go": "Cco",
    "mkdir": "",
    "mypy": "",
    "unittest": "",
    **dict.fromkeys(("git add", "git fetch", "git mv", "git tag"), "f"),
    "git archive": "o",
    "git branch": "fCM",
    "git checkout": "B",
    "git clone": "cu",
    "git commit": "Fnt",
    "git difftool": "tx",
    "git format-patch": "o",
    "git grep": "Of",
    "git merge": "s",
    "git pull": "fs",
    "git rebase": "isx",
    "git switch": "C",
}
# This finds a file of flags, a name that a glob would turn into a flag, a report's file, a far
# path and an address.
_LEADS_ELSEWHERE = re.compile(r"^@|/-|[=:,](?:/|\.\.)|^ext::|\b(?:html|json|lcov|xml):|\w@[\w.-]+:")
# To any other program, `/name:value` is a path, at which it may well make a file.
_TAKE_SWITCHES = names("cl csc devenv dotnet fsc msbuild mstest nuget vbc vstest.console xbuild")
_SWITCH = re.compile(r"/([A-Za-z][\w-]*):(.+)")
_DASHED_SWITCH = re.compile(r"--?(?:([A-Za-z][\w-]*):|(p|property)=)(.+)", re.IGNORECASE)
_BEFORE_A_PATH = re.compile(r"-o|--[\w-]*(?:output|dir|directory|path|packages)")
_LOADS_CODE = re.compile(r"a|d?l|.*(?:logger|analyzer)", re.IGNORECASE)
# Other properties, such as `PreBuildEvent`, can make a build run any command.
_HARMLESS_PROPERTIES = re.compile(
    r"(?:(?:Configuration|Platform|TargetFramework|RuntimeIdentifier|SelfContained|Deterministic"
    r"|(?:Assembly|File|Package)?Version(?:Prefix|Suffix)?|TreatWarningsAsErrors|WarningLevel"
    r"|NoWarn|Nullable|LangVersion|DebugType|Optimize|ContinuousIntegrationBuild|CollectCoverage"
    r"|CoverletOutputFormat|UseSharedCompilation|RunAnalyzers)=\w[\w .+-]*(?:[;,]|$))+",
    re.IGNORECASE,
)
_MESSAGE_FLAG = re.compile(r"-[aqs]*m|--message|--title|--body")
# What these print is an id or the names of files, and not any text that the agent likes.
_PRINTS_NAMES = re.compile(
    r"pwd|nproc|git (?:merge-base|rev-parse|describe|ls-files|branch --show-current"
    r"|diff(?: --cached| --staged)? --name-only)"
    r"(?: (?:--(?:short|cached|staged|abbrev-ref|tags|show-toplevel)?|[\w*][\w./~^*-]*))*"
)


def innermost_program(texts: Sequence[str]) -> int | None:
    """Where the program stands that does the work, as `pytest` does in `uv run pytest`.

    None if a wrapper is given a script, in which no word stands for a program.
    """
    words = [MarkedWord(text, (place, place)) for place, text in enumerate(texts)]
    start = 0
    while True:
        program = program_name(texts[start])
        calls = [call for call in wrappers.inner_calls(program, words[start + 1 :]) if call]
        if not calls:
            return start
        if len(calls) > 1 or isinstance(calls[0], wrappers.InnerScript):
            return None
        start = calls[0][0].span[0]


def does_only_what_it_says(command: Command, named: int) -> bool:
    """Whether the words after the first `named` leave the command what those words say it is."""
    texts = command.texts
    start = innermost_program(texts)
    if start is None or start >= named:
        return False
    program = program_name(texts[start])
    wrapping = {*map(program_name, texts[1:start])} - {"exec"}  # It is a verb in `bundle exec`.
    if not NEVER_BY_PREFIX.isdisjoint({program_name(texts[0]), *wrapping, program}):
        return False
    if program in wrappers.RUNS_A_SCRIPT and not _is_script(texts[start + 1 : named]):
        return False
    if program == "echo":
        return True
    arguments = texts[start + 1 :]
    letters = _telling_letters(program, arguments)
    return _has_usual_operands(program, arguments, named - start - 1) and all(
        _is_plain(word, program, letters)
        and _is_plain_switch(_any_switch_in(command, word), letters)
        for word, following in pairwise([*operands(command, named), Word("")])
        if not _HARMLESS_PAIR.match(f"{program} {word.text} {following.text}") or " " in word.text
    )


def operands(command: Command, first: int) -> list[Word]:
    """The words from `first` on, but for a message, which is neither a flag nor a path."""
    words, takes_messages = command.words, command.texts[0] in ("git", "gh")
    takes_messages &= command.texts[1:2] in (("commit",), ("tag",), ("stash",), ("pr",), ("issue",))
    kept, is_message = list(words[:1]) if first == 0 else [], False
    for place, word in enumerate(words[1:], 1):
        # In `--author -m --no-verify` the `-m` is a value, so what follows it may be a flag.
        is_prose = not word.text.startswith("-") and word.is_quoted and not word.is_pattern
        if place >= first and not (is_message and is_prose):
            kept.append(word)
        before = words[place - 1].text
        is_value = before.startswith("--") and before not in ("--amend", "--all", "--allow-empty")
        is_message = takes_messages and bool(_MESSAGE_FLAG.fullmatch(word.text)) and not is_value
    return kept


def switch_in(command: Command, word: Word) -> tuple[str, str] | None:
    """The name and the value of a word such as `/p:Configuration=Release`, if it may be a flag."""
    found = _SWITCH.fullmatch(word.text)
    if not found or word.is_pattern or program_name(command.texts[0]) not in _TAKE_SWITCHES:
        return None
    before = (first for first, second in pairwise(command.texts) if second == word.text)
    return None if any(map(_BEFORE_A_PATH.fullmatch, before)) else (found[1], found[2])


def _any_switch_in(command: Command, word: Word) -> tuple[str, str] | None:
    """A build tool takes the same switches after a dash, and a property as a word of its own."""
    if program_name(command.texts[0]) not in _TAKE_SWITCHES:
        return None
    if dashed := _DASHED_SWITCH.fullmatch(word.text):
        return dashed[1] or dashed[2], dashed[3]
    before = (first for first, second in pairwise(command.texts) if second == word.text)
    if any(flag in ("-p", "--property") for flag in before) and "=" in word.text:
        return "p", word.text
    return switch_in(command, word)


def _is_plain_switch(switch: tuple[str, str] | None, telling_letters: str) -> bool:
    if switch is None:
        return True
    name, value = switch
    if name.lower() in ("p", "property", "rp", "restoreproperty"):
        return bool(_HARMLESS_PROPERTIES.fullmatch(value))
    is_telling = name.lower() in telling_letters if len(name) == 1 else _is_telling_flag(name)
    return not (is_telling or _LOADS_CODE.fullmatch(name))


def _is_script(texts: Sequence[str]) -> bool:
    return bool(texts) and not texts[0].startswith(("-", "/dev/"))


def _has_usual_operands(program: str, arguments: Sequence[str], named: int) -> bool:
    rest = arguments[named:]
    plain = [text for text in rest if not text.startswith("-") and not text.isdecimal()]
    if program in _TAKE_TARGETS:
        return not any("=" in text for text in plain) and len(plain) <= (0 if named else 1)
    if program == "git" and not named and "".join(rest[:1]).startswith("-"):
        return False  # Its own options can name any program.
    if program == "git" and "".join(arguments[:1]) in ("fetch", "pull"):
        return not any(text.startswith("+") for text in plain)  # That overwrites a branch.
    if INTERPRETER.fullmatch(program) and not named:
        return _is_script(rest)
    if program == "uniq":
        return len(plain) < 2  # It writes to a second file.
    return program not in ("test", "[") or "-v" not in rest  # That evaluates an array's index.


def _telling_letters(program: str, arguments: Sequence[str]) -> str:
    verb = next((text for text in arguments if not text.startswith("-")), "")
    usual = _TELLING_LETTERS.get(program, _USUAL_TELLING_LETTERS)
    return _TELLING_LETTERS.get(f"{program} {verb}", usual)


def _is_plain(word: Word, program: str, telling_letters: str) -> bool:
    text = word.text
    if word.substituted:
        prints_names = all(_PRINTS_NAMES.fullmatch(" ".join(c.texts)) for c in word.substituted)
        is_whole_word = re.fullmatch(rf"{re.escape(SUBSTITUTED)}(?:\.\.\.?\w+)?", text)
        return prints_names and bool(is_whole_word) and not word.is_pattern
    if _LEADS_ELSEWHERE.search(text):
        return False
    if not text.startswith("-") or text in ("-", "--"):
        return True
    name = re.split("[=:]", text.lstrip("-"))[0]
    if word.is_pattern and re.search(r"[*?\[]", name):
        return False
    if text.startswith("--"):
        return not _is_telling_flag(name)
    # Go, find and PowerShell write long flags with one dash.
    is_long = len(name) > 3 or name == "ok"
    letters = [name] if program == "go" else name  # Other programs join short flags: `-xo`.
    return set(telling_letters).isdisjoint(letters) and not (is_long and _is_telling_flag(name))


def _is_telling_flag(name: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[._]", "-", name).lower()
    if _HARMLESS_FLAG.fullmatch(name):
        return False
    may_be_short_for_one = any(part.startswith(name) for part in _TELLING_PARTS)
    return may_be_short_for_one or not _TELLING_PARTS.isdisjoint(name.split("-"))
