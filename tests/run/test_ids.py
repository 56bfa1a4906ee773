"""An id belongs to its sender: two stages may both count from 1."""

import pytest
from support.runs import approval, dispatch, folded, report, states, user_reply

from koperta.run.message_threads import thread_of

BOTH_ASK = [approval("1", sender="a"), approval("1", sender="b")]


def askers(state):
    return [prompt.request.sender.name for prompt in state.prompts.open.values()]


@pytest.mark.parametrize(
    ("later", "still_asking"),
    [
        (report("a", "user.withdrawn", "done", corr="1"), ["b"]),
        (report("b", "user.withdrawn", "done", corr="1"), ["a"]),
        (report("c", "user.withdrawn", "done", corr="1"), ["a", "b"]),
        (dispatch("a", "stage.resume", corr="1"), ["b"]),
        (dispatch("a.next", "step.start", corr="1"), ["b"]),
        (report("a", corr="1"), ["a", "b"]),
        (approval("2", sender="a", corr="1"), ["b", "a"]),
        (user_reply("1", "approved"), ["a"]),
    ],
)
def test_a_message_closes_only_the_prompt_that_concerns_it(later, still_asking):
    assert askers(folded(*BOTH_ASK, later)) == still_asking


def test_a_withdrawal_of_an_id_that_only_another_has_closes_nothing():
    withdrawal = report("a", "user.withdrawn", "done", corr="1")
    assert askers(folded(approval("1", sender="b"), withdrawal)) == ["b"]


def test_settling_one_request_leaves_its_namesake_open():
    state = folded(*BOTH_ASK, dispatch("a", "stage.resume", corr="1"))
    assert list(state.open_requests) == [("b", "1")]


def test_a_thread_keeps_to_its_own_sender():
    state = folded(*BOTH_ASK, dispatch("a", "stage.resume", corr="1"))
    first, _, resume = state.messages
    assert [link.message for link in thread_of(resume, state.messages)] == [first, resume]


@pytest.mark.parametrize(("name", "expected"), [("build", "running"), ("etap1", "done")])
def test_only_the_harnesss_stages_end_unsaid_once_they_were_started(name, expected):
    story = [dispatch(name), report(f"{name}.one", "step.done", "done"), dispatch("other")]
    assert states(folded(*story))[name] == expected
