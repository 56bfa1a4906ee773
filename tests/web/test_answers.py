"""What the server takes as an answer from a paired device, with no browser."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import eventually
from support.converse import Conversation
from support.rules import tool_call
from support.runs import approval, dispatch, question, report
from support.serving import Opened

from koperta.home import rules_path
from koperta.inbox.links import run_link
from koperta.journal.replying import login_name
from koperta.protocol.file_changes import FileChange
from koperta.review.saved.drafts import load_draft
from koperta.store import watchers


@pytest.fixture(scope="module")
def phone(served):
    return served.device()


def result_of(run):
    (reply,) = run.replies()
    return reply["payload"]["result"]


def test_it_counts_as_someone_watching(served, shop):
    assert watchers.is_watched(shop.project)
    assert watchers.page_url(shop.project, shop.path) == served.url


def test_a_yes_names_the_device_and_the_digests(phone, shop):
    shop.document("plan.md", "# Plan\n")
    shop.add(approval(text="See plan.md"))
    assert phone.open(shop).send("approved").status == 200
    assert result_of(shop)["by"] == f"{login_name()} on Pixel"
    assert list(result_of(shop)["documents"]) == ["plan.md"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"digest": "0" * 64}, "changed"),
        ({"seen": []}, "had not been shown"),
        ({"seen": [[-5, 1], [2, 10**12]], "skips_unread": True}, "had not been shown"),
        ({"chosen_at": 1.2}, "before you could see"),
        ({"age": 16}, "held it up"),
        ({"mode": "bypass"}, "no mode"),
        ({"words": {"edited": "rm -rf ."}, "decision": "answered"}, "cannot be answered"),
    ],
)
def test_a_yes_is_refused(phone, shop, changes, cause):
    shop.add(tool_call(command="make\nmake test\nmake install"))
    page = phone.open(shop)
    response = page.send(**{"decision": "approved"} | changes)
    assert (response.status, shop.replies()) == (409, [])
    assert cause in response.json["text"]
    assert page.send("rejected", seen=[]).status == 200  # A no needs no reading.


@pytest.mark.parametrize("what", ["document", "request"])
def test_a_yes_is_refused_after_a_change_and_the_words_stay(phone, shop, what):
    plan, request = shop.document("plan.md", "Keep it.\n"), shop.add(approval(text="See plan.md"))
    page = phone.open(shop)
    changed = plan if what == "document" else request
    changed.write_text(changed.read_text().replace("Keep", "Drop").replace("See", "Run"))
    for _ in range(2):
        response = page.send("approved", {"note": "Carefully."})
        assert (response.status, shop.replies()) == (409, [])
        assert "Changed while open" in response.json["regions"]["standing"]
    again = Opened(phone, page.link)
    assert again.facts["words"]["note"] == "Carefully."
    assert load_draft(shop.follow().key, "etap2", "q1").choice == ""
    assert again.send("approved").status == 200


def test_a_yes_sent_again_decides_nothing_more_even_when_the_same_is_asked_anew(phone, shop):
    shop.add(approval())
    page, other = phone.open(shop), phone.open(shop)
    with ThreadPoolExecutor() as threads:
        list(threads.map(page.send, ["approved"] * 4))
    assert "already approved by" in other.send("approved").text
    shop.add(approval())
    phone.open(shop)
    for old in (page, other, other):
        old.send("approved")
    assert shop.decisions() == [("q1", "approved")]


def test_a_stop_is_called_a_stop_wherever_it_shows(phone, shop):
    shop.add(approval())
    page, other = phone.open(shop), phone.open(shop)
    page.send("aborted", {"note": "Wrong branch."})
    for text in (other.send("approved").json["regions"]["standing"], phone.get(page.link).text):
        assert "Stopped. Wrong branch." in text and "Abort" not in text


def test_a_page_is_its_own_devices(served, phone, shop):
    shop.add(approval())
    page = phone.open(shop)
    page.device = served.device("Other")
    assert (page.send("approved").status, shop.replies()) == (410, [])


def test_a_long_change_is_skipped_only_on_purpose_and_that_is_recorded(phone, shop):
    change = FileChange(path="long.txt", content="line\n" * 3000)
    shop.add(tool_call(command=None, tool="Write", file_changes=[change], arguments={"sync": 1}))
    page = phone.open(shop)
    count = page.facts["lineCount"]
    assert page.text.count("data-line=") < 500 and f'data-line="{count - 1}"' in page.text
    seen = [[0, 30], [count - 5, count]]
    assert page.send("approved", seen=seen).json["is_unread"]
    assert page.send("approved", seen=seen, skips_unread=True).status == 200
    assert result_of(shop)["unread"] == {"long.txt": count - 35}


def test_only_an_offered_pick_is_sent(phone, shop):
    shop.add(question(payload={"options": ["Vat", "Tax"]}))
    page = phone.open(shop)
    for picks, cause in ((["Other"], "empty"), (["Vat", "Tax"], "Only one")):
        assert cause in page.send("answered", {"picked": {"Which name?": picks}}).json["text"]
    assert page.send("answered", {"picked": {"Which name?": ["Tax"]}}).status == 200
    assert result_of(shop)["values"] == {"Which name?": "Tax"}


def test_a_critical_error_is_answered_and_shares_its_page_with_its_host(phone, shop):
    host = Conversation(shop.project, shop.project.name)
    host.request("Refactor the invoices")
    file = str(shop.path / "001-orkiestrator-stage.start.json")
    write = {"tool_name": "Write", "tool_input": {"file_path": file}, "tool_use_id": "w"}
    host.fire("PreToolUse", **write)
    shop.add(dispatch("etap2"))
    host.fire("PostToolUse", **write, tool_response={})
    shop.add(report("etap2", "error.critical", "failed", ack=True, text="The build is broken."))
    host.end_turn("I am stuck.")
    host.close()
    page = phone.open(shop)
    eventually(lambda: "I am stuck." in phone.get(run_link(shop.follow())).text)
    assert "<h1>Critical error" in page.text
    assert "is not waiting" in page.send("answered", {"note": "Revert it."}).text
    assert shop.replies()[0]["payload"]["user_answer"] == "Revert it."


def test_a_touch_stops_a_rules_countdown(phone, shop):
    rules_path().write_text(
        '[[rule]]\nname = "slow"\ntool = "Slow"\ndecide = "reject"\nafter = 600\n'
    )
    shop.add(tool_call(tool="Slow"))
    link = phone.open(shop).link
    eventually(lambda: "the rule slow" in phone.get(link).text)
    phone.post(f"{Opened(phone, link).facts['view']}/save", {"words": {}, "stamp": 1, "digest": ""})
    assert "the rule slow" not in phone.get(link).text


def test_the_same_message_is_written_once_and_leaves_no_draft(phone, shop):
    shop.add(dispatch("etap2"))
    link = run_link(shop.follow())
    body = {"kind": "message", "words": {"note": "Go slowly."}, "stamp": 7}
    sending = body | {"stage": "", "clock": time.time()}
    assert phone.post(f"{link}/send", sending | {"clock": 0}).status == 409
    assert [phone.post(f"{link}/send", sending).status for _ in range(2)] == [200, 200]
    assert phone.post(f"{link}/save", body).json["was_sent"]
    assert result_of(shop)["by"].endswith(" on Pixel")
    assert "slowly" not in phone.get(link).text.partition('id="facts"')[2]
