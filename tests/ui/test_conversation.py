"""A conversation's screen, and what its prompts and its row show of it."""

import pytest
from support.app import opened
from support.conversations import bash

from koperta.store.watchers import watching


@pytest.fixture
def agent(converse):
    with watching([], everything=True):
        started = converse("Fix the VAT")
        started.log.request("Fix the VAT")
        yield started


async def test_the_screen_is_the_transcript_and_a_call_opens(agent):
    agent.log.say("## Plan\n\nI **will** run [red]the tests[/red].")
    agent.run_command("pytest -q", "assert 1.23 == 1.24\x1b[2J", code=1)
    async with opened(agent.project) as app:
        await app.sees("I will run [red]the tests[/red].", "✖ $ pytest -q", "exit 1", "context 2%")
        assert not any(word in app.text for word in ("1.23", "##", "Timeline", "Raw", "tool.start"))
        await app.press("enter")
        await app.sees("assert 1.23 == 1.24␛[2J")
        agent.log.say("| Test | Result |\n|-|-|\n| rounding | fails |")
        await app.sees("Test     │ Result", "assert 1.23")
        await app.press("s")
        await app.sees("tool.start")


async def test_a_search_finds_old_output_and_leaves_the_cursor_there(agent):
    agent.log.say("The words before it.")
    agent.run_command("pytest -q", "one\ntwo\nżółw is missing", code=1)
    for number in range(200):
        agent.log.say(f"Step {number}")
    async with opened(agent.project) as app:
        await app.sees("Step 199")
        await app.press("/", *"zolw", "enter")
        await app.sees("1 found", "$ pytest -q", "żółw is missing")
        await app.press("escape")
        await app.sees("The words before it.", "▌✖ $ pytest -q", "Step 0", "End follows")
        agent.log.say("The newest words.")
        await app.press("end")
        await app.sees("The newest words.")
        await app.press("home")
        await app.sees("▌Fix the VAT")


@pytest.mark.parametrize("lines", [1, 7, 10])
async def test_a_prompt_has_what_led_to_it_in_the_rows_that_the_call_leaves(agent, lines):
    agent.run_command("pytest -q", "noise\n" * 30 + "assert 1.23 == 1.24", code=1)
    agent.log.say("It is a long story. " * 40 + "I will run it alone.")
    command = "\n".join(f"make step{number}." for number in range(lines))
    agent.ask(**bash(command))
    async with opened(agent.project) as app:
        await app.sees("Approve", "I will run it alone.", "✖ $ pytest -q", *command.split("\n"))
        await app.press("a")
        await app.sees("Note", "in folder", *command.split("\n"))
        if lines <= 7:
            await app.sees("I will run it alone.", "✖ $ pytest -q", "assert 1.23 == 1.24")
            assert app.text.index("assert 1.23") < app.text.index("make step0.")


async def test_a_turn_is_replied_to_and_renamed_from_the_board(agent, converse):
    other = converse("Tidy the cart")
    async with opened(agent.project) as app:
        await app.sees("Working", "Tidy the cart")
        agent.end_turn("Shall I also rename the column?")
        await app.sees("Needs you", "Your turn  Shall I also rename the column?", "m Reply")
        assert "you left" not in app.text
        await app.press("T")
        await app.sees("Rename · shop")
        await app.press(*"Taxes", "enter")
        await app.sees("for: Taxes")
        await app.press("R")
        await app.sees("Review · Taxes")
        await app.press("escape")
        await app.sees("for: Taxes")
        await app.press("m")
        await app.sees("It said  Shall I also rename the column?")
        await app.press(*"Yes", "ctrl+s")
        await app.no_longer_sees("Needs you")
        other.end_turn("Tidied.")
        await app.sees("Your turn  Tidied.")
        await app.press("home", "enter")
        await app.sees("Conversation with claude", "Tidied.")
        await app.press("escape")
        await app.sees("Runs in shop")
        await app.no_longer_sees("Needs you")
