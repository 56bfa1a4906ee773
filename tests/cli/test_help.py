"""`--help` lists every command under who uses it, and its examples are real calls."""

import shlex

import pytest

from koperta.cli.command_help import COMMANDS
from koperta.cli.parser import build_parser, parse


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_the_overview_has_each_command_once_under_its_users():
    parser = build_parser()
    overview = parser.format_help()
    for name in parser.commands:
        assert overview.count(f"\n  {name} ") == 1
    for_agents = overview.partition("for agents and scripts:")[2].partition("\n\n")[0]
    assert "  ask " in for_agents
    assert "  reply " not in for_agents


def test_all_help_fits_80_columns_and_explains_every_argument():
    parser = build_parser()
    for command in (parser, *parser.commands.values()):
        assert max(map(len, command.format_help().splitlines())) <= 80
        assert [action.dest for action in command._actions if not action.help] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_examples_are_calls_that_it_takes(name):
    handler = build_parser().commands[name].get_default("handler")
    for example in COMMANDS[name].examples:
        assert parse([name, *shlex.split(example)]).handler == handler
