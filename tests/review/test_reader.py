"""Reading changes in the app."""

import shutil
import sys

import pytest
from support.app import opened
from support.commands import ROOT
from support.git import commit, needs_git
from support.runs import approval, dispatch

from koperta.review.model import Change
from koperta.review.saved.viewed import ViewedMarks

pytestmark = needs_git
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs any byte in a name")
WIDE = (160, 50)


def steps(name, edited=()):
    return "".join(f"{name}{n}({'2' if n in edited else '1'});\n" for n in range(100))


@pytest.fixture
def changed(run):
    """Three files have changed: one in a commit, and one that is not declared."""
    for name in ("tax", "vat", "login"):
        run.document(f"src/{name}.cs", steps(name))
    run.add(dispatch("etap2", payload={"koperta": {"commit": commit(run.project)}}))
    run.document("src/tax.cs", steps("tax", (10, 80)))
    commit(run.project)
    run.document("src/vat.cs", steps("vat", (50,)))
    run.document("src/login.cs", steps("login", (5,)))
    return run


@pytest.fixture
def asked(changed):
    changed.add(approval(payload={"zmienione_pliki": ["src/tax.cs", "src/vat.cs"]}))
    return changed


async def test_a_result_names_its_base_and_what_was_not_declared(asked):
    async with opened(asked.path) as app:
        await app.sees(
            "3 files +4 −4 since the stage began", "1 change not declared by the agent: login.cs"
        )
        await app.press("B")
        await app.sees("2 files +2 −2 since the last commit", "vat50(2)")


async def test_the_next_change_leads_through_every_file(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        await app.press("}", "}")
        await app.sees("vat50(2)", "file 2 of 3")
        await app.press("{", "c", *"Why?", "escape")
        await app.sees("tax80(2)", "Why?", "file 1 of 3")


async def test_context_opens_by_the_gap_or_whole(asked):
    async with opened(asked.path) as app:
        await app.click("63 unchanged lines")
        await app.sees("23 unchanged lines", "tax33(1)")
        await app.press("enter")
        await app.no_longer_sees("23 unchanged lines")
        await app.press("z", "g")
        await app.sees("tax0(1)")


async def test_a_wide_screen_lists_the_files_and_can_show_two_sides(asked):
    async with opened(asked.path, size=WIDE) as app:
        await app.sees("Not declared by the agent")
        await app.click("login.cs")
        await app.sees("login5(2)")
        await app.press("|")
        await app.until(lambda: any("5(1)" in r and "5(2)" in r for r in app.text.split("\n")))


async def test_a_small_screen_says_why_it_shows_one_side(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        assert "Two sides" not in app.text
        await app.press("|")
        await app.sees("too narrow for two sides")


async def test_a_small_screen_chooses_from_the_list(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        await app.press("f", "j", "j", "enter")
        await app.sees("login5(2)")
        assert app.app.screen.query_one("#reader").contents.unopened == ["src/vat.cs"]


async def test_a_search_goes_through_every_file_and_escape_ends_it_first(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        await app.press("/", *"login5(", "enter")
        await app.sees("login5(2)", "match 1 of 2")
        await app.press("escape")
        await app.no_longer_sees("match 1 of 2")
        await app.sees("login5(2)")


async def test_viewed_marks_survive_a_restart_until_the_file_changes(asked):
    async with opened(asked.path, size=WIDE) as app:
        await app.sees("0 of 3 viewed")
        await app.press("space", "space")
        await app.sees("2 of 3 viewed", "login5(2)")
    asked.document("src/vat.cs", steps("vat", (51,)))
    async with opened(asked.path, size=WIDE) as app:
        await app.sees("1 of 3 viewed", "✔ tax.cs")
        await app.press("J")
        await app.sees("vat51(2)")


def test_stored_viewed_marks_open(home):
    shutil.copytree(ROOT / "tests" / "stored" / "format-1", home, dirs_exist_ok=True)
    assert ViewedMarks("run").has(Change("src/vat.cs", "changed", digest="ab" * 32, mode=0o100644))


async def test_a_table_wraps_within_its_cells_and_front_matter_stays(run):
    rows = f"| 1 | {'long words ' * 12} | Low |\n| 2 | New | High |\n"
    run.document("plan.md", "---\n# by a hook\n---\n| Step | Change | Risk |\n|-|-|-|\n" + rows)
    run.add(approval(text="See plan.md"))
    async with opened(run.path) as app:
        await app.sees("# by a hook", "High")
        lines = app.text.split("\n")
    assert len({r.index(word) for r in lines for word in ("Risk", "Low", "High") if word in r}) == 1
    assert sum(line.count("words") for line in lines) == 12


@linux_only
async def test_files_with_odd_names_can_be_read_and_approved(run):
    commit(run.project)
    for name in ("[b]old", "two\nlines", "\x1b[2J", "-rf", "\udcff.cs"):
        run.document(name, "x\n")
    run.add(approval(payload={"rodzaj": "wynik"}))
    async with opened(run.path, size=WIDE) as app:
        await app.sees("[b]old", "two␊lines", "␛[2J", "<U+DCFF>.cs")
        await app.press(*"]]]]", "a", "ctrl+s")
        await app.until(run.replies)
    assert len(run.replies()[0]["payload"]["result"]["documents"]) == 5


async def test_scrolling_leads_from_one_file_into_the_next_and_back(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        await app.press("pagedown", "pagedown")
        await app.sees("vat50(2)", "PgDn Next file: src/login.cs")
        await app.press("g", "up")
        await app.sees("tax80(2)", "file 1 of 3")


async def test_a_comment_on_a_removed_line_stands_under_it(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        await app.press("c", *"Why?", "escape")
        await app.sees("Why?")
        assert app.text.index("tax10(1)") < app.text.index("Why?") < app.text.index("tax10(2)")


async def test_a_table_of_many_columns_keeps_them(run):
    run.document("plan.md", "|head" * 12 + "|\n" + "|-" * 12 + "|\n" + "|some value" * 12 + "|\n")
    run.add(approval(text="See plan.md"))
    async with opened(run.path) as app:
        await app.sees("value│value")
        head, cells = (next(r for r in app.text.split("\n") if w in r) for w in ("head", "some"))
    assert head.rindex("head") == cells.rindex("some")


async def test_a_long_text_gives_its_rows_to_the_changes_until_it_is_wanted(changed):
    text = "".join(f"Point {n}.\n" for n in range(5))
    changed.add(approval(text=text, payload={"rodzaj": "wynik"}))
    async with opened(changed.path) as app:
        await app.sees("Point 4.", "B Diff vs last commit")
        await app.press("]")
        await app.sees("Point 0.", "4 more lines")
        await app.press("tab")
        await app.sees("Point 4.")
        await app.press("a")
        await app.sees("4 more lines", "1 file not opened")


async def test_the_count_of_files_is_that_of_the_list_and_says_which_did_not_change(changed):
    changed.add(approval(payload={"zmienione_pliki": ["src/tax.cs", "src/gone.cs"]}))
    async with opened(changed.path, size=WIDE) as app:
        await app.sees("4 files (1 missing) +4 −4", "file 1 of 4", "gone.cs missing")


async def test_an_unopened_file_is_not_mistaken_for_its_namesake(changed):
    changed.document("tests/tax.cs", "skip();\n")
    changed.add(approval(payload={"zmienione_pliki": ["src/tax.cs"]}))
    async with opened(changed.path) as app:
        await app.sees("tax10(2)")
        await app.press("a")
        await app.sees("3 files not opened  login.cs, vat.cs, tests/tax.cs")


async def test_a_reader_that_has_been_replaced_ignores_a_late_update(asked):
    async with opened(asked.path) as app:
        await app.sees("tax10(2)")
        replaced = app.app.screen.query_one("#reader")
        asked.document("src/tax.cs", steps("tax", (20,)))
        await app.press("a", "ctrl+s")
        await app.sees("Changed while open")
        await app.until(lambda: not replaced.is_attached)
        app.app.screen.call_after_refresh(replaced.sync)  # as a resize just before leaves behind
        await app.pilot.pause()
        await app.press("escape")
        await app.sees("Waiting for you")
