"""Telling a client's empty input box from all else, on lines as the real clients draw them."""

import pytest

from koperta.adapters.coding.program import load_program
from koperta.adapters.coding.wording import as_input, carries
from koperta.system.tmux import Screen

RULE = "\x1b[38;5;244m────────────\x1b[39m"
CLAUDE, CODEX = "❯\xa0", "\x1b[1m›\x1b[0m "
CURSOR, FAINT, GREY, PLAIN = "\x1b[7m", "\x1b[0;2m", "\x1b[0;38;5;248m", "\x1b[0m"


def typed(agent, lines, column=2, row=0, border=RULE):
    screen = Screen(["● Fixed.", border, *lines, border, "  footer"], column, 2 + row, True)
    return load_program(agent).typed_text(screen)


@pytest.mark.parametrize(
    ("lines", "column", "expected"),
    [
        ([f"{CLAUDE}{CURSOR}"], 2, ""),
        ([f"{CLAUDE}{CURSOR}r{FAINT}un the tests{PLAIN}"], 2, ""),
        ([f"{CLAUDE}half{CURSOR}"], 6, "half"),
        ([f"{CLAUDE}{CURSOR}h{PLAIN}alf"], 2, "half"),
        ([f"{CLAUDE}{CURSOR}h{PLAIN}"], 2, "h"),
        ([CLAUDE], 4, " "),
        ([CLAUDE, "  second"], 2, "\nsecond"),
        ([f"{CLAUDE}{CURSOR}M{FAINT}essage @Explore…"], 2, None),
        ([f"!\xa0{CURSOR}"], 2, None),
        ([f"❯ {CURSOR}d{GREY}escribe a task for a new session"], 2, None),
        (["  Do you want to proceed?", "  ❯ 1. Yes"], 2, None),
    ],
)
def test_claude_code(lines, column, expected):
    assert typed("claude-code", lines, column) == expected


@pytest.mark.parametrize("border", [RULE, "\x1b[48;5;236m"], ids=["ruled", "shaded"])
@pytest.mark.parametrize(
    ("lines", "column", "row", "expected"),
    [
        ([f"{CODEX}{FAINT}Ask Codex to do anything{PLAIN}"], 2, 0, ""),
        ([f"{CODEX}half"], 2, 0, "half"),
        ([f"{CODEX}one", "", "  two"], 5, 2, "one\n\ntwo"),
        (["!"], 2, 0, None),
        ([f"{CODEX}1. Review hooks", "  2. Trust all"], 1, 1, None),
    ],
)
def test_codex(border, lines, column, row, expected):
    assert typed("codex", lines, column, row, border) == expected


@pytest.mark.parametrize("text", ["!rm -r .", " /clear", "\u200b!ls", "#note", "-p", "exit", ":q"])
def test_what_a_client_would_run_gets_a_label(text):
    assert as_input(text) == f"Message: {text.strip()} "


def test_a_request_carries_a_message_only_if_it_is_the_whole_of_it():
    pasted = '\n\n<pasted_content id="4f02">\none    two\nthree\n</pasted_content id="4f02">\n'
    assert carries(pasted, "one\ttwo\r\nthree")
    assert carries("Message: !ls", "!ls")
    assert carries("caf\xe9", "cafe\u0301")
    assert not carries("yesterday", "yes")
