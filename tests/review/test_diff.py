from hypothesis import given
from hypothesis import strategies as st

from koperta.review.pages import matching
from koperta.review.pages.diff import Difference, DiffLines, difference
from koperta.review.pages.page import DiffPage
from koperta.ui.render.document import styled, two_sided_rows

TEXTS = st.lists(st.sampled_from([*"abcdefg", ""]), max_size=40).map(lambda x: [*x, "end"])


def numbered(count, edited=()):
    return "".join(f"line {n}{' edited' * (n in edited)}\n" for n in range(1, count + 1))


def side(lines, *roles):
    return [line.text for line in lines if line.role in roles]


@given(TEXTS, TEXTS, st.sampled_from([4, 3000]))
def test_a_whole_diff_holds_both_texts(old, new, window):
    usual, matching._WINDOW_LINES = matching._WINDOW_LINES, window
    try:
        lines = DiffLines(Difference("\n".join(old), "\n".join(new)), is_whole=True)
    finally:
        matching._WINDOW_LINES = usual
    assert side(lines, "context", "removed") == old
    assert side(lines, "context", "added") == new


@given(TEXTS, TEXTS, st.booleans())
def test_every_edit_is_shown_under_its_own_number(old, new, has_two_sides):
    lines = DiffLines(Difference("\n".join(old), "\n".join(new)), has_two_sides=has_two_sides)
    removed = side([*lines, *(line.left for line in lines if line.left)], "removed")
    assert len(old) - len(removed) + len(side(lines, "added")) == len(new)
    assert all(new[x.number - 1] == x.text for x in lines if x.role in ("added", "context"))
    assert bool(lines) == (old != new)


def test_repetitive_lines_are_matched():
    old = [f"sensor-{n % 120},ok" for n in range(9000)]
    new = [line if n % 2 else f"sensor-{n},broken" for n, line in enumerate(old)]
    assert difference("\n".join(old), "\n".join(new)).added == 4500


def test_past_the_bound_the_text_is_replaced_whole_and_that_is_said():
    lines = DiffLines(Difference(numbered(50), numbered(50, edited=(2, 49)), most=10))
    assert "Too much has changed" in lines[0].text
    assert lines.added == 48


def test_a_new_function_is_not_cut_where_it_starts_like_the_next():
    old = "a()\n\n@test\ndef two():\n"
    new = "a()\n\n@test\ndef one():\n\n@test\ndef two():\n"
    assert side(difference(old, new), "added") == ["@test", "def one():", ""]


def test_changed_words_are_marked():
    added = difference("round(w * rate, 2);\n", "round(w * rate, 3);\n")[-1]
    text, _ = styled(added)
    assert [text.plain[s.start : s.end] for s in text.spans if s.style == "added.word"] == ["3"]


def test_a_tab_that_became_spaces_can_be_seen():
    assert side(difference("\tcc\n", "    cc\n"), "removed", "added") == ["→   cc", "    cc"]


def test_a_gap_opens_bit_by_bit():
    page = DiffPage("a", Difference(numbered(100), numbered(100, edited=(1, 100))), [])
    assert side(page.lines, "gap") == ["92 unchanged lines"]
    page.open_gap(next(iter(page.lines.gaps)))
    assert side(page.lines, "gap") == ["52 unchanged lines"]


def test_two_sides_stand_beside_each_other():
    (line,) = DiffLines(Difference("old\n", "new\n"), has_two_sides=True)
    assert [row.plain for row in two_sided_rows(line, 21, 1, len)] == ["1 - old   │1 + new   "]


def test_a_very_long_line_is_shown_whole_in_pieces():
    assert "".join(side(difference("", "ab" * 5000), "added")) == "ab" * 5000


def test_the_pieces_of_a_long_line_share_its_number():
    assert [line.number for line in difference("", f"a\n{'b' * 4500}\nc\n")] == [1, 2, 2, 2, 3]


def test_lines_that_were_each_edited_in_place_are_paired_however_short():
    assert matching.paired_lines(["a = 1", "return None"], ["a = 2", "yield None"]) == {0: 0, 1: 1}
