"""An "always" is offered only if its rule can be kept, and that rule is told in full."""

import pytest
from support.commands import posix_only
from support.rules import offers

from koperta.rules.wording import rule_in_words


@pytest.mark.parametrize("command", [" ", "echo " + "x" * 20_000, "echo \ud800"], ids=range(3))
def test_none_is_offered_for_a_command_that_no_rule_can_hold(tmp_path, command):
    assert offers(tmp_path, command) == ()


@posix_only
def test_none_is_offered_in_a_project_whose_name_is_not_utf_8(tmp_path):
    assert offers(tmp_path / "caf\udce9", "make test") == ()


def test_the_words_of_a_rule_give_its_whole_reach(tmp_path):
    choices = offers(tmp_path, "make test", folder=str(tmp_path / "src"))
    (rule,) = next(choice.rules for choice in choices if choice.key == "call/project")
    assert dict(rule_in_words(rule, {})) == {
        "command": "make test",
        "tool": "Bash",
        "agent": "claude-code",
        "project": f"{tmp_path.resolve()}, and its worktrees",
        "folder": "src in the project",
    }
