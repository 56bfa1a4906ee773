"""A comment stays on its own line."""

import pytest

from koperta.protocol.comments import Comment
from koperta.review.anchors import anchored, moved

TEXT = "def a():\n    x()\n    return 0\ndef b():\n    y()\n    return 0\n"


def on_line(number, text=TEXT):
    quote = f" {text.splitlines()[number - 1]}"
    return anchored(Comment("a.py", number, number, quote, "Why?"), text)


@pytest.mark.parametrize("added", [1, 3, 4, 1000])
@pytest.mark.parametrize("number", [3, 6])
def test_it_keeps_to_the_right_one_of_two_identical_lines(number, added):
    comment = moved(on_line(number), "# new\n" * added + TEXT)
    assert (comment.first, comment.last, comment.is_gone) == (number + added,) * 2 + (False,)


def test_it_does_so_far_into_a_long_file_and_through_several_versions():
    text = "".join(f"case {n}:\n    break\n" for n in range(2000))
    comment = moved(on_line(3000, text), text := "x\n" * 500 + text)
    assert moved(comment, text.replace("case 1490:\n", "")).first == 3499


def test_a_line_that_is_gone_is_said_to_be_and_never_swapped_for_its_twin():
    comment = moved(on_line(3), TEXT.replace("    return 0\n", "", 1))
    assert str(comment) == (
        "a.py, near line 3, where this stood and is now gone:\n>      return 0\nWhy?"
    )
    assert moved(comment, TEXT) == on_line(3)


def test_a_line_that_was_moved_far_is_followed():
    lines = [f"line {n}\n" for n in range(20)]
    comment = moved(on_line(2, "".join(lines)), "".join([lines[0], *lines[2:], lines[1]]))
    assert (comment.first, comment.is_gone) == (20, False)


def test_a_comment_on_a_removed_line_is_not_gone_with_the_line_after_it():
    comment = anchored(Comment("a.py", 2, 2, "-    old()", "Why?"), TEXT)
    assert not moved(comment, TEXT.replace("x()", "z()")).is_gone


def test_a_draft_with_no_checksums_goes_by_its_quote():
    assert moved(Comment("a.py", 2, 2, "+    x()", "Why?"), "\n" + TEXT).first == 3
