"""Programs that run other programs: which of their words are the inner command or script."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from koperta.marks.script import Word

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "su"})
WINDOWS_SHELLS = frozenset({"pwsh", "powershell", "cmd"})
RUNS_A_SCRIPT = SHELLS | WINDOWS_SHELLS | {"source", "."}
POWERSHELL_EVALUATORS = frozenset({"iex", "invoke-expression"})


class _Wrapper(NamedTuple):
    valued_flags: str = ""
    """Its flags that take the next word as their value."""
    operands: int = 0
    """How many plain words of its own come before the inner command."""
    takes_script: bool = False
    """Whether it joins the remaining words, and gives them to a shell."""


_PLAIN_WRAPPERS = (
    "nohup command builtin setsid busybox unbuffer caffeinate coproc noglob gsudo run0 chronic "
    "cross-env fakeroot proxychains proxychains4 torsocks firejail unshare valgrind winpty corepack"
)
_PACKAGE_FLAGS = "-p -w --package --workspace --from --with --python --spec"
_WRAPPERS = {
    **dict.fromkeys(_PLAIN_WRAPPERS.split(), _Wrapper()),
    **dict.fromkeys(("npx", "pnpx", "bunx", "uvx"), _Wrapper(_PACKAGE_FLAGS)),
    **dict.fromkeys(("dotenv", "env-cmd"), _Wrapper("-e -f -c -v --file")),
    **dict.fromkeys(("gosu", "su-exec", "chrt", "envdir"), _Wrapper(operands=1)),
    "runuser": _Wrapper("-u -g --user"),
    "nsenter": _Wrapper("-t --target"),
    "systemd-run": _Wrapper("-p -u -E --property --unit"),
    "xvfb-run": _Wrapper("-n -s -f -e"),
    "sshpass": _Wrapper("-p -f -d"),
    "sudo": _Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt"),
    "doas": _Wrapper("-u -C"),
    "pkexec": _Wrapper("--user"),
    "env": _Wrapper("-u -C --unset --chdir"),
    "exec": _Wrapper("-a"),
    "time": _Wrapper("-f -o --format --output"),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "strace": _Wrapper("-e -o -p -s"),
    "wsl": _Wrapper("-d -u --distribution --user --cd"),
    "xargs": _Wrapper("-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter --arg-file"),
    "timeout": _Wrapper("-s -k --signal --kill-after", operands=1),
    "flock": _Wrapper("-w -E --timeout", operands=1),
    "chroot": _Wrapper(operands=1),
    "taskset": _Wrapper(operands=1),
    "eval": _Wrapper(takes_script=True),
    "trap": _Wrapper(takes_script=True),
    "watch": _Wrapper("-n --interval", takes_script=True),
    "parallel": _Wrapper("-j -n --jobs", takes_script=True),
    "ssh": _Wrapper("-b -c -D -E -F -i -J -L -l -m -o -p -R -S -W", 1, takes_script=True),
    **dict.fromkeys(("start-process", "saps", "start"), _Wrapper("-Verb -WindowStyle")),
}
_CONTAINER_FLAGS = "-e -u -v -w -p --env --user --volume --workdir --name --network --entrypoint"
_RUNNER = _Wrapper(
    f"{_PACKAGE_FLAGS} -n -e -f -C -F --project --directory --dir --cwd --prefix --filter --name "
    "--env --env-file --environment --extra --group --config --file"
)
_CONTAINER = _Wrapper(f"{_CONTAINER_FLAGS} -f --file --env-file --mount --platform", operands=1)
_RUNNERS = (
    "uv poetry pipenv pdm pipx hatch rye pixi conda mamba micromamba bundle npm pnpm yarn bun "
    "composer asdf pyenv rbenv nodenv nvm fnm volta mise stack cabal opam devbox dotenv dotenvx "
    "doppler op infisical"
)
# Programs that run another only after one of these verbs.
_VERB_WRAPPERS = {
    **{(name, verb): _RUNNER for name in _RUNNERS.split() for verb in ("run", "exec", "dlx", "x")},
    **{
        (program, verb): _CONTAINER
        for program in ("docker", "podman", "nerdctl", "docker-compose")
        for verb in ("run", "exec")
    },
    **dict.fromkeys(
        [("direnv", "exec"), ("rustup", "run"), ("aws-vault", "exec")], _Wrapper(operands=1)
    ),
    ("kubectl", "exec"): _Wrapper("-n -c --namespace --container", operands=1),
    ("python", "-m"): _Wrapper(),
}
# A second verb follows, as in `docker compose exec`.
_VERB_GROUPS = frozenset({"compose", "container", "tool"})
# Their own words are too varied to count, but the inner command follows one of these.
_SEPARATORS = {
    "nix": ("-c", "--command"),
    **dict.fromkeys(("mise", "nvm", "fnm", "aws-vault", "doppler", "op", "kubectl"), ("--",)),
}
_SCRIPT_OPTIONS = {
    "nix-shell": ("--run", "--command"),
    **dict.fromkeys(("npx", "npm", "pnpm"), ("-c", "--call", "--shell-mode")),
}
_FIND_ACTIONS = frozenset({"-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec"})
_ASSIGNMENT = re.compile(r"\w+=")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*|--command")
_WINDOWS_SCRIPT_FLAG = re.compile(r"/{1,2}[ck]|-c(o(m(m(a(nd?)?)?)?)?)?", re.IGNORECASE)


class InnerScript(NamedTuple):
    source: Word
    is_powershell: bool


def inner_calls(program: str, arguments: list[Word]) -> Iterator[list[Word] | InnerScript]:
    """What a program runs in turn: a command that is already split into words, or a script."""
    texts, separators = [argument.text for argument in arguments], _SEPARATORS.get(program, ())
    if program in SHELLS or program in ("flock", "script", "runuser"):
        flag = next((i for i, text in enumerate(texts) if _SCRIPT_FLAG.fullmatch(text)), None)
        if flag is not None:
            script = _after_own_words(_Wrapper("-o -O"), arguments[flag + 1 :])
            yield from _as_script(script[:1], is_powershell=False)
            return
    if program in WINDOWS_SHELLS:
        flag = next((i for i, text in enumerate(texts) if _WINDOWS_SCRIPT_FLAG.fullmatch(text)), -1)
        script = arguments[flag + 1 :] if flag >= 0 else _after_own_words(_Wrapper(), arguments)
        yield from _as_script(script, is_powershell=True)
    elif program in POWERSHELL_EVALUATORS:
        yield from _as_script(_after_own_words(_Wrapper(), arguments), is_powershell=True)
    elif program in ("find", "fd"):
        yield from _find_actions(arguments)
    elif script := _script_option(program, arguments):
        yield from _as_script(script, is_powershell=False)
    elif inner := _after_any(separators, arguments) or _after_verb(program, arguments):
        yield inner
    elif (wrapper := _WRAPPERS.get(program)) and (program, texts[:1]) != ("command", ["-v"]):
        inner = _after_own_words(wrapper, arguments)
        if wrapper.takes_script or (program == "env" and "-S" in texts):
            yield from _as_script(inner, is_powershell=False)
        else:
            yield inner


def _after_any(separators: tuple[str, ...], arguments: list[Word]) -> list[Word]:
    found = (place for place, argument in enumerate(arguments) if argument.text in separators)
    return arguments[next(found, len(arguments)) + 1 :]


def _script_option(program: str, arguments: list[Word]) -> list[Word]:
    """The script in `npx -c SCRIPT`. In `npx jest -c FILE` the option is the inner program's."""
    rest = _after_any(_SCRIPT_OPTIONS.get(program, ()), arguments)
    before = _after_own_words(_RUNNER, arguments[: len(arguments) - len(rest)])
    is_own = all(
        word.text.startswith("-") or (program, word.text) in _VERB_WRAPPERS for word in before
    )
    return _after_verb(program, rest) or rest if is_own or program == "nix-shell" else []


def _after_verb(program: str, arguments: list[Word]) -> list[Word]:
    """The inner command of a program such as `pnpm -C web dlx`, whose options may come first."""
    if not (arguments and arguments[0].text == "-m"):
        arguments = _after_own_words(_RUNNER, arguments)
    if arguments and arguments[0].text in _VERB_GROUPS:
        arguments = _after_own_words(_RUNNER, arguments[1:])
    program = "python" if re.fullmatch(r"python[\d.]*|py", program) else program
    wrapper = _VERB_WRAPPERS.get((program, arguments[0].text)) if arguments else None
    return _after_own_words(wrapper, arguments[1:]) if wrapper else []


def _after_own_words(wrapper: _Wrapper, arguments: list[Word]) -> list[Word]:
    valued_flags, operands_left = wrapper.valued_flags.split(), wrapper.operands
    position = 0
    while position < len(arguments):
        text = arguments[position].text
        # In `-Eu root`, the last letter takes the value.
        if text in valued_flags or (
            re.fullmatch(r"-\w{2,3}", text) and f"-{text[-1]}" in valued_flags
        ):
            position += 1
        elif not text.startswith("-") and not (_ASSIGNMENT.match(text) and " " not in text):
            if not operands_left:
                break
            operands_left -= 1
        position += 1
    return arguments[position:]


def _as_script(words: list[Word], is_powershell: bool) -> Iterator[InnerScript]:
    if words:
        span = words[0].span[0], words[-1].span[1]
        yield InnerScript(Word(" ".join(word.text for word in words), span), is_powershell)


def _find_actions(arguments: list[Word]) -> Iterator[list[Word]]:
    action: list[Word] | None = None
    for argument in arguments:
        if action is None:
            action = [] if argument.text in _FIND_ACTIONS else None
        elif argument.text in (";", "+"):
            yield action
            action = None
        else:
            action.append(argument)
    if action:
        yield action
