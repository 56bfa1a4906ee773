import pytest
from support.runs import approval, envelope, summary, user_reply

from koperta import Envelope, KopertaError
from koperta.protocol.answer import Answer, read_result
from koperta.protocol.file_changes import FileChange, Replacement
from koperta.protocol.payload import Option, Question
from koperta.protocol.prompts import (
    Approval,
    Form,
    Notice,
    ToolCall,
    read_prompt,
)
from koperta.protocol.replies import user_fields
from koperta.protocol.vocabulary import FIELDS

WHICH = Question("Which?", (Option("A", "first", "a\nb"), Option("A", "second"), Option("B")))
EDIT = FileChange(path="a.py", replacements=(Replacement(old="1", new="2"),))
CALL = ToolCall(text="Run it?", tool="Bash", command="make", edits="command")
PLAN = Approval(text="Plan?", modes=(Option("ask first"),))


def request_for(prompt):
    return summary(envelope("build", "", "", "q1") | prompt.envelope_fields())


@pytest.mark.parametrize(
    "prompt",
    [
        Notice(text="Look."),
        Form(text="Two things.", questions=(WHICH,), takes_notes=False),
        PLAN,
        CALL,
        ToolCall(text="Edit?", tool="Edit", arguments={"x": 1}, file_changes=(EDIT,)),
    ],
)
def test_a_prompt_is_read_as_it_was_written(prompt):
    assert read_prompt(request_for(prompt)) == prompt


@pytest.mark.parametrize(
    ("prompt", "answer", "cause"),
    [
        (Notice(text="x"), {"decision": "approved"}, "a notice, which cannot be approved"),
        (Form(text="x"), {"decision": "answered", "text": " "}, "empty"),
        (PLAN, {"decision": "rejected"}, "needs a reason"),
        (PLAN, {"decision": "approved", "edited": "y"}, "takes no edits"),
        (PLAN, {"decision": "approved", "mode": "other"}, "offers: ask first"),
        (CALL, {"decision": "approved", "edited": " "}, "command is empty"),
        (CALL, {"decision": "rejected", "edited": "y"}, "only with an approval"),
        (Approval(text="x", takes_notes=False), {"decision": "approved", "text": "y"}, "a note"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(prompt, answer, cause):
    with pytest.raises(KopertaError, match=cause):
        prompt.check(Answer(**answer))


def test_an_edit_and_a_note_reach_both_the_result_and_the_text():
    answer = Answer(decision="approved", text="Careful.", edited="make -n")
    body = user_fields(request_for(CALL), answer, "me")["payload"]
    assert body["result"]["edited"] == "make -n"
    assert body["result"]["note"] == "Careful."
    assert body["user_answer"] == (
        "Approved with an edit. Careful.\n\nUse this version instead:\nmake -n"
    )


def test_options_with_one_label_give_different_answers():
    assert [WHICH.answer_for(option) for option in WHICH.options] == [
        "A (first)",
        "A (second)",
        "B",
    ]


def test_a_call_that_is_described_wrongly_hides_nothing():
    own = {"call": {"command": 5, "covered": ["secret"]}}
    payload = {"tool": "Bash", "tool_input": {"secret": "rm"}, "koperta": own}
    call = read_prompt(summary(approval(payload=payload)))
    assert call.arguments == {"secret": "rm", "koperta.call": own["call"]}
    assert call.covered == ()


def test_a_faulty_field_of_a_result_costs_only_itself():
    reply = user_reply("q1", "approved", comments="none", values={"How many?": 3}, note="Fine.")
    result = read_result(summary(reply))
    assert result.comments == ()
    assert result.values == {"How many?": "3"}
    assert result.note == "Fine."


def test_the_model_has_the_protocols_fields():
    assert tuple(field.alias or name for name, field in Envelope.model_fields.items()) == FIELDS
