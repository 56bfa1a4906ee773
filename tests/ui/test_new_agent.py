from support.app import opened
from support.runs import dispatch

from koperta.control import starting
from koperta.errors import KopertaError
from koperta.review.saved.drafts import all_drafts


async def test_a_start_that_fails_says_why_keeps_the_task_and_can_be_tried_again(run, monkeypatch):
    tasks = []

    def fail(agent, task, project, in_worktree):
        tasks.append(task)
        raise KopertaError(f"Attempt {len(tasks)} failed.")

    monkeypatch.setattr(
        starting, "ways_to_start", lambda _: [starting.Way("claude", "Claude", False)]
    )
    monkeypatch.setattr(starting, "start", fail)
    run.add(dispatch("etap1"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("N", *"Fix it", "ctrl+s")
        await app.sees("Attempt 1 failed.", "Fix it")
        await app.press("!", "ctrl+s")
        await app.sees("Attempt 2 failed.")
    assert tasks == ["Fix it", "Fix it!"]
    assert [draft.note for draft in all_drafts()] == ["Fix it!"]
