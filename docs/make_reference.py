"""Writes the reference's pages of commands and keys, from what the program itself says of them.

    .venv/bin/python docs/make_reference.py

A test fails while either page is out of date.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from koperta.cli import command_help
from koperta.cli.parser import build_parser
from koperta.ui import keys

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/make_reference.py. Change the program, and run that again. -->"

COMMANDS_INTRO = """\
This is what `koperta COMMAND --help` says. With no command, koperta runs `watch`.
[Command output](command-output.md) has the JSON fields and the finer points."""

KEYS_INTRO = """\
`?` or `F1` shows these in the app. `Tab` moves between panels, `Enter` opens the selected row, and
`ctrl+p` opens the command palette. `^S` is `ctrl+s`.

The name is for `[keys]` in the [settings](../settings.md). `send`, `acknowledge_all` and
`skip_unread` take only `ctrl` and function keys, so that stray typing decides nothing."""


def table(heading: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [heading, ("---",) * len(heading), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def spelling(argument: argparse.Action) -> str:
    """Spell an argument as `--help` does. Argparse's own layout differs between Python versions."""
    value = argument.metavar or "|".join(argument.choices or []) or argument.dest.upper()
    words = [", ".join(argument.option_strings), value if argument.nargs != 0 else ""]
    text = " ".join(str(word) for word in words if word)
    if argument.nargs in ("*", "+"):
        text += "..."
    return f"[{text}]" if argument.nargs in ("?", "*") else text


def command_section(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    entry = command_help.COMMANDS[name]
    examples = (f"koperta {name} {example}".rstrip() for example in entry.examples)
    yield f"## {name}"
    yield command_help.description(name)
    yield "\n".join(["```sh", *examples, "```"])
    if arguments := [argument for argument in parser._actions if argument.dest != "help"]:
        yield table(("Argument", "Means"), ((f"`{spelling(a)}`", a.help or "") for a in arguments))
    if entry.exit_codes:
        codes = " ".join(f"**{code}** {text}." for code, text in entry.exit_codes.items())
        yield f"Exit codes: {codes}"


def commands_page() -> Iterator[str]:
    parsers = build_parser().commands
    yield from ("# Commands", COMMANDS_INTRO)
    yield "\n".join(
        f"- {audience[0].upper()}{audience[1:]}: {', '.join(f'[{n}](#{n})' for n in names)}"
        for audience, names in command_help.GROUPS.items()
    )
    for name in command_help.COMMANDS:
        yield from command_section(name, parsers[name])


def keys_page() -> Iterator[str]:
    keymap = keys.Keymap()
    yield from ("# Keys", KEYS_INTRO)
    for title, group in keys.GROUPS.items():
        rows = (
            (", ".join(f"`{shown}`" for shown in keymap.keys(name)), key.help, f"`{name}`")
            for name, key in group.items()
        )
        yield from (f"## {title}", table(("Key", "Does", "Name"), rows))


def pages() -> dict[Path, str]:
    blocks = {"commands.md": commands_page(), "keys.md": keys_page()}
    return {REFERENCE / name: "\n\n".join([NOTICE, *page]) + "\n" for name, page in blocks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
