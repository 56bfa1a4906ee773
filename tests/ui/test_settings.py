"""A faulty setting is named with its cause, and costs nothing else."""

import pytest

from koperta.ui.settings import load_settings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[notifications]\nsilence_minutes = "7"', "it is a number above 0"),
        ("[notifications]\nsilence_minutes = true", "it is a number above 0"),
        ('[prompts]\npopup = "false"', "it is true or false"),
        ("[prompts]\npop_up = false", "prompts.pop_up is ignored: there is no such setting"),
        ('[keys]\nsend = ["f2"]', "it is keys in quotes"),
    ],
)
def test_a_faulty_setting_is_named_and_the_others_hold(home, text, cause):
    (home / "settings.toml").write_text(f'theme = "light"\n{text}\n')
    settings = load_settings()
    (fault,) = settings.faults
    assert cause in fault
    assert settings.theme == "light"


def test_a_line_that_is_no_toml_is_quoted(home):
    (home / "settings.toml").write_text("theme = “light”\n", "utf-8")
    assert "line 1, column 9): theme = “light”" in load_settings().faults[0]
