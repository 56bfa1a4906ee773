"""A form works as people type."""

import pytest
from support.app import opened
from support.runs import question

ASKED = [
    {"question": "Database?", "options": ["Postgres", "SQLite"]},
    {"question": "Colour?", "options": ["Red", "Green"]},
]


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        (["2", "enter", "2", "2", "enter", "enter"], ["SQLite", "Green"]),
        (["tab", "down", "enter"], ["Green"]),
        (["1", "3", *"Oracle", "enter", "down", "down", *"2 reds", "tab"], ["Oracle", "2 reds"]),
        ([*"14 days", "ctrl+j", "x", "enter", "enter"], ["14 days\nx", "Red"]),
        ([*"Oracle", "up", "enter", "tab"], ["SQLite"]),
    ],
)
async def test_the_last_step_shows_what_is_sent(run, keys, values):
    run.add(question(payload={"questions": ASKED}))
    async with opened(run.path) as app:
        await app.sees("3 ( )   in your own words")
        await app.press(*keys)
        await app.sees("Send this")
        lines = "\n".join(values).split("\n")
        await app.until(
            lambda: all(line in app.text.partition("will be sent")[2] for line in lines)
        )
        assert not run.replies()
        await app.press("ctrl+s")
        await app.until(run.replies)
    assert list(run.replies()[0]["payload"]["result"]["values"].values()) == values
