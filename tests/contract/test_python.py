"""The names in `koperta.__all__`, their signatures and the data that they give."""

import dataclasses
import inspect
from operator import attrgetter

import pytest
from support.commands import koperta as command
from support.runs import approval

import koperta
from contract.shapes import TEXT, assert_holds

NAMES = "Aborted Closed Decision Envelope KopertaError Prompt Reply Run Stage TimedOut"


def send(
    self, action, text="", *, type="event", status="in_progress", corr_id=None, payload=None
): ...


SIGNATURES = {
    "Run": lambda path=".", *, name=None: ...,
    "Run.stage": lambda self, name: ...,
    "Stage.step": lambda self, name: ...,
    "Stage.start": lambda self, text="", *, payload=None: ...,
    "Stage.dispatch": lambda self, action, text="", *, corr_id=None, payload=None: ...,
    "Stage.send": send,
    "Stage.progress": lambda self, text="", *, iteration=None, iterations=None, payload=None: ...,
    "Stage.done": lambda self, text="", *, payload=None: ...,
    "Stage.fail": lambda self, text, *, payload=None: ...,
    "Stage.abort": lambda self, text="": ...,
    "Stage.ask_approval": lambda self, text, *, files=(), changed=(), payload=None: ...,
    "Stage.ask_input": lambda self, text, *, options=(), files=(), payload=None: ...,
    "Stage.notify": lambda self, text, *, files=(), payload=None: ...,
    "Prompt.wait": lambda self, timeout=None: ...,
    "Prompt.wait_async": lambda self, timeout=None: ...,
    "Prompt.withdraw": lambda self: ...,
    "Envelope.to_dict": lambda self: ...,
}


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [parameter.replace(annotation=parameter.empty) for parameter in found]


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_is_public(name):
    assert name in koperta.__all__
    assert getattr(koperta, name).__name__ == name


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature_has_gained_only_optional_parameters(name):
    released, actual = parameters(SIGNATURES[name]), parameters(attrgetter(name)(koperta))
    added = [parameter for parameter in actual if parameter not in released]
    assert [parameter for parameter in actual if parameter in released] == released
    assert [parameter for parameter in added if parameter.default is parameter.empty] == []
    positional = [one for one in released if one.kind is one.POSITIONAL_OR_KEYWORD]
    assert actual[: len(positional)] == positional


@pytest.mark.parametrize("name", ["Aborted", "Closed", "TimedOut"])
def test_each_error_is_a_koperta_error(name):
    assert issubclass(getattr(koperta, name), koperta.KopertaError)


@pytest.mark.parametrize("word", ["approved", "rejected", "answered", "acknowledged", "aborted"])
def test_a_decision_equals_its_word(word):
    assert koperta.Decision[word.upper()] == word


def test_a_reply_can_be_made_for_an_orchestrators_own_tests():
    reply = koperta.Reply(decision=koperta.Decision.REJECTED, text="No.", values={}, envelope={})
    assert not reply
    with pytest.raises(dataclasses.FrozenInstanceError):
        reply.text = "Yes."


def test_values_are_text_by_question_and_several_picks_are_joined(run):
    questions = [
        {"question": "Which?", "options": ["A", "B", "C"], "multiple": True},
        {"question": "Why?"},
        {"question": "Left empty?"},
    ]
    prompt = koperta.Run(run.path).stage("plan").ask_input("Say.", payload={"questions": questions})
    command("reply", run.path, prompt.msg_id, "--value=1=A", "--value=1=C", "--value=2=Cheap")
    reply = prompt.wait(timeout=0)
    assert reply
    assert reply.decision is koperta.Decision.ANSWERED
    assert reply.values == {"Which?": "A, C", "Why?": "Cheap"}
    assert reply.text == "Which? A, C\nWhy? Cheap\nLeft empty? (no answer)"
    assert reply.envelope == run.replies()[0]


def test_what_a_stage_writes(tmp_path):
    run = koperta.Run(tmp_path, name="nightly")
    with run.stage("build") as stage, stage.step("link") as step:
        step.progress("Half way", iteration=1, iterations=2)
    assert step.name == "build.link"
    assert run.path == tmp_path.resolve() / ".koperta" / "nightly"
    assert [file.name for file in sorted(run.path.glob("*.json"))] == [
        "001-orchestrator-stage.start.json",
        "002-orchestrator-step.start.json",
        "003-build.link-step.progress.json",
        "004-build.link-step.done.json",
        "005-build-stage.done.json",
    ]


def test_an_envelope_keeps_what_it_does_not_know():
    written = approval(extra=1) | {"action": "own.action"}
    envelope = koperta.Envelope.model_validate(written)
    assert envelope.sender == "etap2"
    assert envelope.to_dict() == written


@pytest.mark.parametrize(
    ("slip", "read"),
    [
        ({"msg_id": 7}, {"msg_id": "7"}),
        ({"requires_user_ack": "true"}, {"requires_user_ack": True}),
        ({"status": "NEEDS_USER"}, {"status": "needs_user"}),
        ({"action": "userApproval"}, {"action": "user.approval"}),
        ({"payload": None}, {"payload": {}}),
        ({"user_message": None}, {"user_message": ""}),
        ({"timestamp": "yesterday"}, {"timestamp": "yesterday"}),
        ({"payload": {"questions": 3}}, {"payload": {"questions": 3}}),
    ],
)
def test_an_envelope_is_read_despite_a_slip(slip, read):
    assert_holds(koperta.Envelope.model_validate(approval() | slip).to_dict(), read)


def test_an_envelope_is_read_with_fields_missing():
    written = {"from": "etap1", "type": "event", "action": "stage.done", "status": "done"}
    assert_holds(
        koperta.Envelope.model_validate(written).to_dict(),
        written | {"msg_id": TEXT, "corr_id": None, "requires_user_ack": False, "payload": {}},
    )
