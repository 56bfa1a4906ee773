import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from support.runs import approval, encoded, report, summary

from koperta import Envelope
from koperta.adapters.harness.quirks import HarnessQuirks
from koperta.protocol import payload
from koperta.protocol.answer import read_result
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.message import read_message
from koperta.protocol.prompts import read_prompt
from koperta.protocol.vocabulary import FIELDS
from koperta.run.findings import find_faults
from koperta.run.state import RunState
from koperta.text import search_form, visible
from koperta.ui.render.data import data_rows
from koperta.ui.render.rows import fitted

PAYLOAD_KEYS = [
    *("iteracje", "biezaca", "zaplanowane", "wejscie", "stan_iteracji", "iteracja"),
    *("quality_gate", "testy", "build", "przeszlo", "status", "pliki", "wynik"),
    *("questions", "options", "literaly", "result", "decision", "koperta"),
    *("tool", "tool_input", "call", "command", "modes", "edits", "values", "comments", "pid"),
]
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(PAYLOAD_KEYS) | st.text(max_size=3), inner, max_size=4)
    ),
    max_leaves=10,
)


@settings(max_examples=300)
@given(anything, st.dictionaries(st.sampled_from(FIELDS), anything), st.booleans())
def test_any_json_gives_an_envelope_or_a_reason(whole, fields, is_users):
    base = approval(sender="user" if is_users else "etap2", payload=whole)
    for value in (whole, base | fields):
        try:
            message = read_message(json.dumps(value).encode(), "file", "file")
        except NotAnEnvelope as reason:
            assert str(reason)
            continue
        RunState().apply(message)
        assert all(finding.why for finding in find_faults([message], HarnessQuirks))
        body = payload.object_at(value, "payload")
        assert all(question.text for question in payload.questions(body, "?"))
        assert all(map(str.strip, payload.documents(body)))
        if message.asks:
            assert read_prompt(message).kind is message.asks
        if message.verdict:
            assert read_result(message).decision is message.verdict.decision
        assert all(fitted(row, 20) for row in data_rows(value.get("payload"), 20))
        with suppress(ValidationError):
            assert Envelope.model_validate(value).sender == message.sender.name


@given(st.binary(max_size=40))
def test_any_bytes_give_a_reason(raw):
    with pytest.raises(NotAnEnvelope, match=r"\w"):
        read_message(raw, "file", "file")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encoding_and_layout_change_neither_text_nor_digest(encoding):
    data = approval(text="Zażółć gęślą jaźń")
    saved = json.dumps(dict(reversed(data.items())), indent=4, ensure_ascii=False)
    message = read_message(saved.replace("\n", "\r\n").encode(encoding), "file", "file")
    assert (message.text, message.digest) == ("Zażółć gęślą jaźń", summary(data).digest)


def test_the_digest_is_that_of_compact_sorted_utf8():
    data = {"from": "a", "action": "user.input", "ż": [1, None]}
    assert (
        summary(data).digest == "1af7e7599814092079175202e7ad9ac4c321cdb023f95ff125f3f5862b1e7ea4"
    )


def test_field_names_as_powershell_capitalises_them():
    message = summary({"From": "Etap2", "Action": "User.Approval", "MsgId": "q1"})
    assert (message.id, message.sender.name, message.asks) == ("q1", "etap2", "approval")
    assert message.warnings


@pytest.mark.parametrize(
    ("flag", "asks"), [("true", "ack"), ("tak", "ack"), (1, "ack"), ("False", None), (0, None)]
)
def test_a_flag_is_a_yes_unless_it_is_plainly_a_no(flag, asks):
    assert summary(report("etap1", ack=flag, text="x")).asks == asks


@pytest.mark.parametrize("stamp", ["<data>", None, 5, "0001-01-01; 00-00-00", "9999-12-31T00:00"])
def test_a_useless_time_costs_only_the_time(stamp):
    message = summary(approval(timestamp=stamp))
    assert (message.time, message.warnings, message.asks) == (None, (), "approval")


def test_nesting_is_allowed_up_to_the_limit_exactly():
    def nested(depth):
        return b'{"from":"a","action":"b","payload":' + b"[" * depth + b"]" * depth + b"}"

    assert read_message(nested(99), "file", "file").action == "b"
    with pytest.raises(NotAnEnvelope, match="100 levels"):
        read_message(nested(100), "file", "file")


def test_the_model_reads_version_0_3_and_keeps_unknown_fields():
    old = {"msg_id": "4", "from": "stage1part1", "to": "orchestrator", "action": "userApproval"}
    model = Envelope.model_validate(
        old | {"status": "blocked", "payload": {"reason": "Why"}, "x": 1}
    )
    written = json.loads(encoded(model.to_dict()))
    assert list(written) == [*FIELDS, "x"]
    assert [written[key] for key in ("type", "action", "user_message")] == [
        "request",
        "user.approval",
        "Why",
    ]


def test_questions_with_the_same_text_stay_apart():
    asked = payload.questions({"questions": ["Why?", {"question": "Why?", "options": "one"}]}, "")
    assert [(q.text, len(q.options)) for q in asked] == [("Why?", 0), ("Why? (2)", 1)]


def test_hidden_characters_are_spelt_out():
    assert visible("a\x1b[2J\x9b\u202e\u200b\ud800\r") == "a␛[2J<U+009B><U+202E><U+200B><U+D800>␍"


def test_a_search_ignores_polish_accents():
    assert search_form("Zażółć GĘŚLĄ Jaźń Ł") == "zazolc gesla jazn l"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```json\n{}\n```", "Markdown fence"),
        ("// note\n{}", "no comments"),
        ('{"a": 1,\n}', "comma"),
        ('{"a": "b\nc"}', "must be escaped"),
        ("{}\r{}", "a file of its own"),
    ],
)
def test_the_usual_slips_are_named(text, cause):
    with pytest.raises(NotAnEnvelope, match=cause):
        read_message(text.encode(), "file", "file")


@pytest.mark.parametrize("written", ["orchestrator.", " Orchestrator", "ｏｒｃｈｅｓｔｒａｔｏｒ"])
def test_a_loosely_written_orchestrator_is_no_stage(written):
    message = summary(approval(to=written))
    assert (message.recipient.is_orchestrator, len(message.warnings)) == (True, 1)
