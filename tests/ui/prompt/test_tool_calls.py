"""The prompt for a tool call: all of it is shown, and no yes goes out before it has been."""

import pytest
from support.app import opened
from support.rules import rule, tool_call
from support.runs import approval, question

from koperta.approval.call_sheet import call_sheet
from koperta.home import rules_path
from koperta.protocol.file_changes import FileChange, Replacement
from koperta.protocol.prompts import ToolCall
from koperta.review.model import Material
from koperta.review.saved.drafts import all_drafts

LONG = "".join(f"line {n}\n" for n in range(100))


def call(**fields):
    asked = ToolCall(**{"text": "May I?", "tool": "Bash"} | fields).envelope_fields()
    return approval(text=asked["user_message"], payload=asked["payload"])


def write(content, path="a.txt"):
    return call(tool="Write", file_changes=[FileChange(path=path, content=content)])


def result_of(run):
    (reply,) = run.replies()
    return reply["payload"]["result"]


async def test_a_command_shows_with_its_purpose_marks_folder_and_arguments(run):
    arguments = {"timeout": 5, "config": {"hidden": "no"}}
    command = "git push --force\xa0# ok \\\r\nid"
    run.add(call(command=command, purpose="Ship it", folder="backend", arguments=arguments))
    async with opened(run.path) as app:
        await app.sees("Tool call: Bash", "Ship it", "in folder  backend", '{"hidden": "no"}')
        await app.sees("1 git push --force<U+00A0># ok \\␍", "2 id")
        await app.press("r", "ctrl+s")
    assert result_of(run)["decision"] == "rejected"


async def test_a_mark_is_shown_and_a_note_goes_with_the_yes(run):
    run.add(call(command="sudo make install"))
    async with opened(run.path) as app:
        await app.sees("! sudo")
        await app.press("a", *"go", "ctrl+s")
    assert result_of(run)["note"] == "go"


async def test_an_edit_opens_at_its_change_and_is_bound_to_the_file(run):
    run.document("a.txt", LONG)
    change = FileChange(path="a.txt", replacements=[Replacement(old="line 70\n", new="LINE\n")])
    run.add(call(tool="Edit", file_changes=[change]))
    async with opened(run.path) as app:
        await app.sees("- line 70", "71 + LINE")
        await app.press("a")
        run.document("a.txt", "first\n" + LONG)
        await app.press("ctrl+s")
        await app.sees("Changed while open: a.txt", "72 + LINE")
        assert run.replies() == []
        await app.press("a", "ctrl+s")
    assert list(result_of(run)["documents"]) == ["a.txt"]


@pytest.mark.parametrize(
    "asked",
    [call(command="true&&" * 300 + "END"), call(arguments={"a": "x\n" * 22, "b": "END"})],
    ids=["one long line", "last argument"],
)
async def test_the_send_key_leads_to_what_was_never_drawn(run, asked):
    run.add(asked)
    async with opened(run.path) as app:
        await app.sees("unread")
        await app.press("a", "ctrl+s")
        await app.sees("Not sent", "END")
        assert run.replies() == []
        await app.press("ctrl+s")
    assert "unread" not in result_of(run)


async def test_jumping_to_the_end_does_not_count_the_middle_and_a_command_cannot_be_skipped(run):
    run.add(call(command=LONG))
    async with opened(run.path) as app:
        await app.sees("unread")
        await app.press("end")
        await app.sees("line 99")
        await app.press("a", "ctrl+o", "ctrl+s")
        await app.sees("Not sent", "line 25")
    assert run.replies() == []


async def test_a_line_drawn_after_the_key_was_pressed_does_not_count_for_it(run):
    run.add(call(command="x\n" * 22 + "END"))
    async with opened(run.path) as app:
        await app.sees("unread")
        early = app.keys("a", "ctrl+s")
        await app.press("end")
        await app.no_longer_sees("unread")
        await app.deliver(*early)
    assert run.replies() == []


async def test_a_long_file_may_be_confirmed_unread_and_the_reply_says_so(run):
    run.add(write(LONG))
    async with opened(run.path) as app:
        await app.sees("85 lines unread")
        await app.press("a", "ctrl+o", "ctrl+s")
    assert result_of(run)["unread"] == {"a.txt": 85}


async def test_an_edited_command_is_what_the_yes_sends(run):
    run.add(call(command="make deploy", edits="command"))
    async with opened(run.path) as app:
        await app.sees("e Edit the command")
        await app.press("e", *" -n")
        await app.sees("Send approval + edit", "make deploy -n")
        await app.press("ctrl+s")
    assert result_of(run)["edited"] == "make deploy -n"


async def test_an_edit_leaves_hidden_characters_as_they_were_even_through_a_draft(run):
    command = "echo '\x1b[1m␛\xa0' # a\rrm b\u2028rm c\r\nls"
    run.add(call(command=command, edits="command"))
    async with opened(run.path) as app:
        await app.sees("e Edit the command")
        await app.press("e", *" -")
        await app.sees("Send approval + edit", "echo '␛[1m<U+241B><U+00A0>' # a␍rm b<U+2028>rm c␍")
        await app.press("escape", "escape", "p")
        await app.sees("Your version", "ls -")
        await app.press("tab", "e", "l", "ctrl+s")
    assert result_of(run)["edited"] == command + " -l"


async def test_an_edit_is_kept_as_a_draft_when_the_call_is_rejected(run):
    run.add(call(command="make", edits="command"))
    async with opened(run.path) as app:
        await app.sees("Edit")
        await app.press("e", *" -n", "escape", "r", "ctrl+s")
    assert "edited" not in result_of(run)
    assert [draft.edited for draft in all_drafts()] == ["make -n"]


async def test_always_approves_and_saves_a_rule_but_no_edit_is_offered_unasked(run):
    run.add(tool_call(command="make test"))
    async with opened(run.path) as app:
        await app.sees("A Always")
        assert "Edit" not in app.text
        await app.press("A")
        await app.sees("Send approval + always")
        await app.press("ctrl+s")
        await app.sees("Allowed from now on: make test …")
    assert 'prefix = "make test"' in rules_path().read_text("utf-8")


async def test_a_long_choice_of_always_wraps_under_its_own_words(run):
    run.add(tool_call(command="make test"))
    async with opened(run.path, size=(36, 24)) as app:
        await app.sees("make test")
        await app.press("A")
        await app.sees("1 (●) ", "2 ( ) ")
        rows = app.text.split("\n")
        first = next(y for y, row in enumerate(rows) if "1 (●) " in row)
        indent = rows[first].index("(●) ") + 4
        assert not rows[first + 1][:indent].strip("│ ")
        assert rows[first + 1][indent] != " "


async def test_a_countdown_shows_and_a_key_stops_it(run):
    text = rule("late", when="action:user.approval", decide="reject", text="No.", after=600)
    rules_path().write_text(text, "utf-8")
    run.add(approval(timestamp=None))
    async with opened(run.path) as app:
        await app.sees("the rule late will reject this", "It will say: No.")
        await app.press("r")
        await app.sees("The countdown has stopped")
        assert "will reject" not in app.text


async def test_a_refused_call_is_no_review_of_the_plan_around_it(run):
    run.add(approval("p1", "First plan?", payload={"plan": "One"}), tool_call())
    async with opened(run.path) as app:
        await app.sees("First plan?", "Choose:")
        await app.press("r", *"vague", "ctrl+s")
        await app.sees("$ make test")
        await app.press("r", *"slow", "ctrl+s")
        run.add(approval("p2", "Second plan?", payload={"plan": "Two"}))
        await app.sees("Second plan?", "Your last review", "Rejected. vague")


async def test_an_argument_cannot_pass_for_the_folder(run):
    run.add(call(tool="Fetch", arguments={"in folder": "/safe"}))
    async with opened(run.path) as app:
        await app.sees('"in folder"  /safe')


async def test_a_purpose_that_opens_the_text_is_shown_once(run):
    run.add(call(text="Tidy up\n\nIt wants to run:\n\nls", command="ls", purpose="Tidy up"))
    async with opened(run.path) as app:
        await app.sees("It wants to run:", "why  Tidy up")
        assert app.text.count("Tidy up") == 1


def test_the_last_of_very_many_arguments_is_still_shown():
    arguments = {f"k{number}": number for number in range(300)} | {"last": "HIDDEN"}
    sheet = call_sheet(ToolCall(text="Go?", tool="Fetch", arguments=arguments), Material(), {})
    assert "HIDDEN" in "".join(
        text for index in range(len(sheet)) for text, _ in sheet.line(index).spans
    )


async def test_a_short_form_keeps_its_send_button_near_on_a_large_screen(run):
    options = [{"label": "Side", "preview": "LEFT\nRIGHT"}, {"label": "Top"}]
    run.add(question(payload={"questions": [{"question": "Layout?", "options": options}]}))
    async with opened(run.path, size=(160, 50)) as app:
        await app.sees("Layout?", "Preview of Side", "RIGHT", "in your own words")
        (_, top), (_, bottom) = await app.place("Layout?"), await app.place("Send answer")
    assert bottom - top < 20
