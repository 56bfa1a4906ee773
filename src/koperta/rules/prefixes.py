"""Which prefix an Always offers for a command: the fewest words that still name one job."""

import re
from collections.abc import Sequence

from koperta.adapters.coding.agent import all_agents
from koperta.marks.programs import INTERPRETER, program_name
from koperta.marks.wrappers import RUNS_A_SCRIPT
from koperta.masking import masked
from koperta.rules.calls import names
from koperta.rules.command_line import Command
from koperta.rules.programs import ONLY_PRINT, innermost_program

_DO_ONE_JOB = ONLY_PRINT | names(
    "black cd ctest eslint find flake8 isort jest mkdir mocha mypy phpunit prettier py.test pylint "
    "pyright pytest rg rspec rubocop shellcheck sleep sort stat touch tree tsc uniq unittest "
    "vitest which get-childitem get-content select-object select-string"
)
# The first word after these is no verb: it is code, a host, or a file that they may overwrite.
_DO_ANYTHING = names(
    "at chmod chown cp crontab curl dd ed emacs ex expect ftp gdb koperta less ln lua "
    "man mv mysql nc nvim open osascript patch psql rsync scp screen socat sqlite3 tar tclsh tee "
    "tmux unzip vi vim wget xdg-open zip cprofile pdb runpy timeit trace "
    "copy copy-item move move-item set-content add-content "
    "out-file invoke-webrequest iwr invoke-restmethod irm invoke-item ii"
) | {agent.executable for agent in all_agents()}
_GIT_VERBS = names(
    "add blame branch checkout commit describe diff fetch grep log ls-files merge merge-base pull "
    "push rev-parse shortlog show stash status switch tag"
)
# What follows these verbs is a package, a command or a setting, of the agent's choosing.
_OPEN_VERBS = names(
    "add alias api apply call config console create dlx env eval exec explore extension get i init "
    "install link plugin repl run run-script set shell ssh start up update upgrade x"
)
_GROUPS = names("compose container image mod pip tool workspace")
_GROUP_THEIR_VERBS = names("aws az gcloud gh")
_RUNNER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|rye|pixi|npm|pnpm|yarn|bun) run|(?:bundle|pnpm) exec"
    r"|npx|bunx|(?:python[\d.]*|py) -m| )*"
)
_VERB = re.compile(r"[a-z][a-z0-9]*(?:[:_-][a-z0-9]+)*")
_SCRIPT = re.compile(r"(?!/)[\w./-]+(?:\.(?:py|js|mjs|ts|rb|pl|php|sh|ps1)|/activate)")
_PLAIN_WORD = re.compile(r"[\w./:+-]{1,60}")


def prefix_for(command: Command) -> str:
    """Empty if every prefix of the command would allow far more than it seems to."""
    texts = command.texts
    start = innermost_program(texts)
    if start is None:
        return ""
    runner = " ".join([program_name(texts[0]), *texts[1:start]]) if start else ""
    if not _RUNNER.fullmatch(runner):
        return ""
    is_package_script = bool(re.fullmatch(r"(?:npm|pnpm|yarn|bun) run", runner))
    length = _length(texts[start:], is_package_script)
    words = texts[: start + length] if length else ()
    prefix = " ".join(words)
    return prefix if all(map(_PLAIN_WORD.fullmatch, words)) and masked(prefix) == prefix else ""


def _length(texts: Sequence[str], is_package_script: bool) -> int:
    """How many words name the job, from the program on. It is 0 if none do."""
    program, verb = program_name(texts[0]), "".join(texts[1:2])
    if program in _DO_ANYTHING:
        return 0
    if program in RUNS_A_SCRIPT or INTERPRETER.fullmatch(program):
        length = _length(texts[1:], False) if _SCRIPT.fullmatch(verb) else 0
        return length and length + 1
    if program in _DO_ONE_JOB or is_package_script:
        return 1
    if program == "git":
        return 2 if verb in _GIT_VERBS else 0
    length = 3 if program in _GROUP_THEIR_VERBS or verb in _GROUPS else 2
    verbs = texts[1:length]
    if len(verbs) == length - 1 and all(map(_VERB.fullmatch, verbs)):
        return length if _OPEN_VERBS.isdisjoint(verbs) else 0
    return 1 if _SCRIPT.fullmatch(texts[0]) and len(texts) == 1 else 0
