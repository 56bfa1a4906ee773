"""`koperta completion`: shell scripts made from the parser, so that they cannot fall behind it."""

from argparse import Namespace

from koperta.cli.output import Exit, say
from koperta.cli.parser import build_parser

Words = dict[str, list[str]]  # by command: its flags and fixed choices


def completion(options: Namespace) -> int:
    words = {
        name: [
            word
            for action in parser._actions
            for word in action.option_strings or action.choices or ()
            if word.startswith("--") or not word.startswith("-")
        ]
        for name, parser in build_parser().commands.items()
    }
    writers = {"bash": _bash, "zsh": _zsh, "fish": _fish, "powershell": _powershell}
    say(writers[options.shell](words))
    return Exit.OK


def _cases(words: Words) -> str:
    cases = {**words, "*": words["watch"]}
    return "\n".join(f"      {name}) words='{' '.join(own)}' ;;" for name, own in cases.items())


def _bash(words: Words) -> str:
    return f"""\
_koperta() {{
  local words='{" ".join(words)}'
  if ((COMP_CWORD > 1)); then
    case ${{COMP_WORDS[1]}} in
{_cases(words)}
    esac
  fi
  local word=${{COMP_WORDS[COMP_CWORD]}}
  COMPREPLY=($(compgen -W "$words" -X "$([[ $word == -* ]] || echo '-*')" -- "$word"))
}}
complete -o default -F _koperta koperta"""


def _zsh(words: Words) -> str:
    return f"""\
_koperta() {{
  local command=$words[2] position=$CURRENT
  () {{
    local words='{" ".join(words)}'
    ((position > 2)) && case $command in
{_cases(words)}
    esac
    reply=(${{=words}})
  }}
  compadd -- $reply
  _files
}}
compdef _koperta koperta"""


def _fish(words: Words) -> str:
    lines = [f"complete -c koperta -n __fish_use_subcommand -a '{' '.join(words)}'"]
    lines += [
        f"complete -c koperta -n '__fish_seen_subcommand_from {name}' "
        + (f"-l {word[2:]}" if word.startswith("--") else f"-a {word}")
        for name, own in words.items()
        for word in own
    ]
    return "\n".join(lines)


def _powershell(words: Words) -> str:
    table = "\n".join(f"    '{name}' = '{' '.join(own)}'" for name, own in words.items())
    return f"""\
Register-ArgumentCompleter -Native -CommandName koperta -ScriptBlock {{
  param($word, $ast)
  $table = @{{
{table}
  }}
  $command = "$($ast.CommandElements[1])"
  $words = if ($table[$command] -and $command -ne $word) {{
    $table[$command].Split(' ')
  }} else {{ $table.Keys }}
  $words | Where-Object {{ $_.StartsWith($word) }} | Sort-Object
}}"""
