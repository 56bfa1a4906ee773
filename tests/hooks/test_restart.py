"""A coding agent's question while koperta is closed and opened again."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import eventually
from support.conversations import bash

from koperta.store import watchers
from koperta.store.watchers import watching


def decision(hook):
    return hook.result()["hookSpecificOutput"]["decision"]["behavior"]


def test_a_question_that_comes_during_a_restart_waits_for_it(client, project, monkeypatch):
    monkeypatch.setattr(watchers, "RESTART_S", 60)
    client.request()
    with watching([project]):
        pass
    hook = client.ask(**bash("make"))
    with watching([project]):
        client.reply("approved")
        assert decision(hook) == "allow"


@pytest.fixture
def unwatched_question(claude, window):
    claude.request()
    window("waiting")
    claude.fire("PreToolUse", **bash("make"))
    with ThreadPoolExecutor() as threads:
        hook = threads.submit(claude.handle, claude.event("PermissionRequest", **bash("make")))
        eventually(lambda: claude.run.own_window_question)
        yield hook
        claude.signals.append(15)


def test_a_question_in_claude_codes_window_comes_to_a_koperta_that_opens_later(
    claude, unwatched_question, project
):
    with watching([project]):
        eventually(claude.prompts)
    claude.reply("approved")  # The prompt has outlasted that app too.
    assert decision(unwatched_question) == "allow"
    assert claude.run.overall == "running"


def test_a_question_that_was_answered_in_the_window_does_not_come(
    claude, unwatched_question, window, project
):
    window("busy")
    with watching([project]):
        claude.fire("PostToolUse", **bash("make"))
        assert unwatched_question.result() is None
    assert not claude.run.state.prompts.all
