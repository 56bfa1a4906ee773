import pytest
from support.runs import approval, dispatch, question, report, summary, test_request, user_reply

from koperta.adapters.harness.quirks import HarnessQuirks
from koperta.run.findings import find_faults

DONE = report("etap2", "stage.done", "done")


def codes(*envelopes):
    return [
        f.code
        for f in find_faults(
            [summary(data, str(n)) for n, data in enumerate(envelopes)], HarnessQuirks
        )
    ]


def without(data, *fields):
    return {key: value for key, value in data.items() if key not in fields}


@pytest.mark.parametrize(
    ("envelopes", "expected"),
    [
        ([without(approval(), "payload")], ["missing-field"]),
        ([without(approval(), "type")], ["missing-field"]),
        ([report("a", kind="response")], ["status-mismatch"]),
        ([report("a", kind="dispatch")], ["type-mismatch"]),
        ([report("a", "stage.resume")], ["action-mismatch"]),
        ([dispatch("a", "test.add")], ["action-mismatch"]),
        ([report("a", to="b")], ["bypass"]),
        ([test_request(), dispatch("etap3", "task.execute", corr="t1")], ["test-routing"]),
        ([report("a", corr="nothing")], ["unknown-corr-id"]),
        ([report("a", msg_id="me", corr="me")], ["unknown-corr-id"]),
        ([report("a", msg_id="x"), report("b", msg_id="x")], ["shared-id"]),
        ([test_request(), DONE], ["open-request"]),
        ([question(), DONE], ["open-request"]),
        ([approval(), user_reply("q1", "rejected"), DONE], ["after-rejection"]),
        ([approval(), user_reply("q1", "rejected"), dispatch("etap3")], ["after-rejection"]),
        ([approval(), report("etap2")], ["before-approval"]),
        ([approval(), dispatch("etap3")], ["before-approval"]),
    ],
)
def test_each_fault_has_its_code(envelopes, expected):
    assert codes(*envelopes) == expected


@pytest.mark.parametrize(
    "envelopes",
    [
        [without(approval(), "requires_user_ack")],
        [without(approval(), "type", "requires_user_ack", "user_message")],
        [approval(), dispatch("etap2", "stage.resume"), DONE],
        [approval(), dispatch("etap3", corr="q1")],
        [
            approval(),
            user_reply("q1", "rejected"),
            report("etap2"),
            approval(),
            user_reply("q1", "approved"),
            DONE,
        ],
        [
            approval(),
            user_reply("q1", "rejected"),
            dispatch("etap2", "stage.abort"),
            dispatch("etap3"),
        ],
        [approval(sender="deploy"), dispatch("docs"), report("docs", "stage.done", "done")],
        [report("etap2"), DONE],
    ],
)
def test_healthy_runs_have_no_findings(envelopes):
    assert codes(*envelopes) == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("002-etap2-user.approval.json", []),
        ("002-etap2-userApproval.json", []),
        ("002-my-notes.json", []),
        ("002-etap1-user.approval.json", ["file-name"]),
        ("002-etap2-stage.done.json", ["file-name"]),
    ],
)
def test_a_file_name_must_agree_with_its_content(name, expected):
    assert [
        finding.code for finding in find_faults([summary(approval(), name)], HarnessQuirks)
    ] == expected
