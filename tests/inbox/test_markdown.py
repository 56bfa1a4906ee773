"""Markdown in a row."""

import pytest
from support.runs import approval, report, summary

from koperta.inbox.markdown import plain_words
from koperta.inbox.wording import in_one_row
from koperta.ui.render.markdown import markdown_rows


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("## Plan\n\n- Rename `Fakt`\n> **now**, *please*", "Plan\n\n• Rename Fakt\nnow, please"),
        ("See [the plan](docs/plan.md).", "See the plan (docs/plan.md)."),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "a · b\n1 · 2"),
        ("```sh\n# rm `x`\n```", "# rm `x`"),
        (
            "2*3*4, __init__, *.cs and *.md, a[0](b), `_x_`",
            "2*3*4, __init__, *.cs and *.md, a[0](b), _x_",
        ),
    ],
)
def test_marks_go_and_all_else_stays(text, plain):
    assert plain_words(text) == plain


def test_a_command_is_never_read_as_markdown():
    call = approval(text="echo `id`", payload={"tool": "Bash", "tool_input": {}})
    running = report("claude", "tool.start", text="Running echo `id`")
    assert all("`id`" in in_one_row(summary(envelope)) for envelope in (call, running))
    assert in_one_row(summary(approval(text="Rename `id`?"))) == "Rename id?"


def test_a_whole_text_is_rendered():
    rows = markdown_rows("# Plan\n- **Test** `Fakt`\n```\nx = `y`\n```")
    assert [row.text.plain for row in rows] == ["Plan", "• Test Fakt", "  x = `y`"]
