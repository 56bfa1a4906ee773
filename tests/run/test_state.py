import pytest
from support.runs import (
    approval,
    dispatch,
    envelope,
    folded,
    notice,
    open_ids,
    question,
    report,
    states,
    summary,
    test_request,
    user_reply,
)

from koperta.run.alarms import alarms_of
from koperta.run.message_threads import thread_of
from koperta.run.query import Query, searchable

ABORT = envelope("user", "stage.aborted", "failed", "usr-x", payload={"stage": "etap2"})


@pytest.mark.parametrize(
    ("later", "still_open"),
    [
        (user_reply("q1", "approved"), []),
        (user_reply("q1", "approved", request_sha256=summary(approval()).digest), []),
        (user_reply("q1", "approved", request_sha256="0" * 64), ["q1"]),
        (user_reply("q1", "acknowledged", "user.ack"), ["q1"]),
        (user_reply("q1", "maybe"), ["q1"]),
        (dispatch("etap1", corr="q1"), []),
        (dispatch("etap2", "stage.resume"), []),
        (dispatch("etap2", "stage.resume", corr="other"), ["q1"]),
        (dispatch("etap1"), ["q1"]),
        (report("etap2", corr="q1"), ["q1"]),
        (report("etap2", status="done"), ["q1"]),
        (report("etap2", "user.withdrawn", "done", corr="q1"), []),
        (question("q2", corr="q1"), ["q2"]),
        (question("q2"), ["q1", "q2"]),
        (report("etap2", "stage.done", "done"), []),
        (dispatch("etap2", "stage.abort", corr="other"), []),
        (ABORT, ["q1"]),
    ],
)
def test_what_closes_an_approval(later, still_open):
    assert open_ids(folded(approval(), later)) == still_open


def test_a_notice_outlives_its_stage_but_not_an_abort():
    before = [notice(), dispatch("etap1"), report("etap1", "stage.done", "done")]
    assert open_ids(folded(*before)) == ["n1"]
    assert open_ids(folded(*before, dispatch("etap1", "stage.abort"))) == []


def test_a_yes_with_status_failed_is_a_no():
    state = folded(approval(), user_reply("q1", "approved", status="failed"))
    assert [r.verdict.decision for r in state.prompts.replies.values()] == ["rejected"]


def test_the_first_of_two_replies_counts():
    state = folded(approval(), user_reply("q1", "rejected"), user_reply("q1", "approved"))
    assert [reply.is_void for reply in state.prompts.replies.values()] == [False, True]


def test_a_reply_finds_its_request_when_another_sender_shares_the_id():
    first = approval(sender="etap1")
    reply = user_reply("q1", "approved", request_sha256=summary(first).digest)
    assert list(folded(first, approval(), reply).prompts.open) == [("etap2", "q1")]


@pytest.mark.parametrize("corr", ["q1", "usr-q1", None])
def test_a_reply_is_undelivered_until_the_orchestrator_reacts(corr):
    asked = [approval(), user_reply("q1", "approved"), dispatch("etap1")]
    assert len(folded(*asked).prompts.undelivered) == 1
    assert states(folded(*asked))["etap2"] == "blocked"
    state = folded(*asked, dispatch("etap2", "stage.resume", corr=corr))
    assert (state.prompts.undelivered, states(state)["etap2"]) == ({}, "running")


def test_an_abort_is_only_requested_until_the_orchestrator_reacts():
    state = folded(dispatch("etap2"), ABORT)
    assert states(state) == {"etap2": "running"}
    assert "requested" in alarms_of(state)[0].title
    for action, outcome in (("stage.abort", "aborted"), ("stage.resume", "running")):
        state = folded(dispatch("etap2"), ABORT, dispatch("etap2", action))
        assert (states(state)["etap2"], state.prompts.aborts) == (outcome, {})


def test_an_abort_spares_finished_steps():
    steps = [report("a.one", "step.done", "done"), dispatch("a.two", "step.start")]
    state = folded(*steps, dispatch("a", "stage.abort"))
    assert states(state) == {"a": "aborted", "a.one": "done", "a.two": "aborted"}


def test_a_failed_step_shows_in_its_stage_until_the_retry():
    failed = [dispatch("a.one", "step.start"), report("a.one", "step.done", "failed")]
    assert states(folded(*failed))["a"] == "failed"
    assert [alarm.title for alarm in alarms_of(folded(*failed))] == ["a.one failed"]
    retried = folded(*failed, dispatch("a.one", "step.start"))
    assert (states(retried)["a"], alarms_of(retried)) == ("running", [])


def test_a_critical_error_stays_an_alarm_after_a_retry():
    state = folded(report("a", "error.critical", "failed"), dispatch("a"))
    assert [alarm.title for alarm in alarms_of(state)] == ["Critical error in a"]


def test_a_stage_of_finished_steps_is_done_once_another_starts():
    step = report("a.one", "step.done", "done")
    assert states(folded(step))["a"] == "running"
    assert states(folded(step, dispatch("b")))["a"] == "done"


def test_a_test_request_is_followed_there_and_back():
    story = [
        report("etap1", "stage.done", "done"),
        test_request(),
        dispatch("etap1.step2", "task.execute", "task", corr="t1"),
        report("etap1.step2", "task.execute", "done", kind="response", corr="task"),
        dispatch("etap2", "stage.resume", corr="t1"),
    ]
    stages = [folded(*story[:count]).stages for count in (2, 3, 4, 5)]
    assert [(str(s["etap1"].state), s["etap2"].remark) for s in stages] == [
        ("done", "needs the tests changed; waits to be routed"),
        ("running", "waits for etap1.step2 to change the tests"),
        ("done", "tests changed by etap1.step2; waits to resume"),
        ("done", ""),
    ]


def test_time_is_split_into_working_blocked_and_waiting():
    state = folded(
        dispatch("etap2", at="09-00-00"),
        approval(at="09-01-00"),
        user_reply("q1", "approved") | {"timestamp": "2026-10-05; 09-06-00"},
        dispatch("etap2", "stage.resume", at="09-06-10"),
    )
    totals = state.stages["etap2"].totals(state.stages.clock + 30)
    assert totals == {"running": 90, "blocked": 10, "needs_user": 300}


def test_silence_is_judged_against_the_runs_own_pace():
    def silence(*times):
        state = folded(*(report("a", at=time) for time in times))
        return state.unusual_silence(state.stages["a"], state.stages.clock + 600, 300)

    assert silence("09-00-00", "09-00-10", "09-00-20") == 600
    assert silence("09-00-00", "09-10-00", "09-20-00") is None


def test_a_thread_forks_and_knows_its_delays():
    state = folded(
        test_request(at="09-00-00"),
        dispatch("etap1", "task.execute", "task", corr="t1", at="09-00-05"),
        report("etap3"),
        report("etap1", msg_id="did", corr="task", at="09-01-05"),
        dispatch("etap2", "stage.resume", "go", corr="t1", at="09-02-00"),
    )
    links = thread_of(state.ids.latest["did"], state.messages)
    assert [(link.message.id, link.branches, link.delay) for link in links] == [
        ("t1", (), None),
        ("task", (True,), 5),
        ("did", (True,), 60),
        ("go", (False,), 120),
    ]


@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ("zazolc", True),
        ('"gesla jazn"', True),
        ('"jazn gesla', False),
        ("from:etap2 action:test.* status:blocked", True),
        ("FROM:Etap2.krok", True),
        ("from:etap", False),
        ("-from:etap2", False),
        ("!status:failed,done", True),
        ("stage:etap2 -zazolc", False),
        ("from: -", True),
        ("İd:x", False),
        ("-ſtage:x", True),
        ("C:\\sklep", True),
    ],
)
def test_the_filter(query, matches):
    data = test_request(payload={"deep": [{"why": "Zażółć gęślą jaźń C:\\sklep"}]}) | {
        "from": "etap2.krok"
    }
    assert Query(query).matches(summary(data), lambda m: searchable(m, data)) is matches


def test_a_late_withdrawal_does_not_restart_a_finished_stage():
    withdrawn = report("etap2", "user.withdrawn", "done", corr="q1")
    state = folded(dispatch("etap2"), approval(), report("etap2", "stage.done", "done"), withdrawn)
    assert states(state) == {"etap2": "done"}


def test_a_passing_question_does_not_end_a_stage_that_is_between_steps():
    state = folded(report("a.one", "step.done", "done"), approval(sender="agent"))
    assert states(state)["a"] == "running"
