"""What git ignores never reaches the server."""

import subprocess

import pytest
from support.commands import eventually
from support.git import needs_git
from support.rules import tool_call
from support.runs import approval

from koperta.protocol.answer import Answer
from koperta.relay.withholding import fit_to_publish
from koperta.supervisor.supervisor import Supervisor

pytestmark = needs_git
EDIT = {"path": "local.ini", "replacements": [{"old": "debug", "new": "quiet"}]}


@pytest.fixture
def shop(run):
    subprocess.run(["git", "init", "-q", run.project], check=True)
    (run.project / ".gitignore").write_text(f"local.ini\n.env\n{run.path.name}/\n")
    for name in ("local.ini", ".env", run.path / ".env"):
        (run.project / name).write_text("debug\nhunter2\n")
    return run


def published(run):
    followed, prompt = Supervisor.read(run.path).queue[0]
    whole = followed.review_material(prompt.request)
    assert "hunter2" in whole.to_json()
    return fit_to_publish(followed, prompt.request, whole)


@pytest.mark.parametrize(
    "asked",
    [
        approval(payload={"documents": ["local.ini", ".env"]}),
        approval(payload={"files_changed": ["local.ini"]}),
        approval(payload={"questions": [{"question": "Why?", "location": "local.ini:2"}]}),
        tool_call(command=None, file_changes=[EDIT]),
        tool_call(command=None, file_changes=[{"path": ".env", "deleted": True}]),
    ],
)
def test_an_ignored_file_is_left_out_and_that_is_said(shop, asked):
    shop.add(asked)
    material = published(shop)
    assert "hunter2" not in material.to_json()
    assert "is ignored by git" in material.to_json()
    assert not {"local.ini", ".env"} & set(material.digests)


def test_an_edit_of_it_still_shows_what_the_call_says(shop):
    shop.add(tool_call(command=None, file_changes=[EDIT]))
    (passage,) = published(shop).proposed[0].passages
    assert (passage.before, passage.after) == ("debug", "quiet")


def test_with_no_repository_a_file_of_secrets_stays(run):
    (run.project / ".env").write_text("hunter2")
    run.add(approval(payload={"documents": [".env"]}))
    assert "hunter2" not in published(run).to_json()


def test_a_plan_in_an_ignored_run_is_published_and_can_be_approved(
    shop, server, start_relay, far_side
):
    shop.document("plan.md", "Round up.")
    shop.add(approval(payload={"documents": ["plan.md", "local.ini"]}))
    start_relay(shop.project)
    (key,) = eventually(lambda: server.command("KEYS", "*:review:*"))
    assert b"hunter2" not in server.command("GET", key)
    far = far_side()
    shown = far.run.review_material(far.request())
    assert [document.text for document in shown.documents] == ["Round up.", ""]
    far.run.send(far.request(), Answer(decision="approved"), shown=shown)
    assert shop.replies()[0]["payload"]["result"]["decision"] == "approved"
