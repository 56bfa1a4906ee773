"""What a rule means, as seen before a coding agent makes a call."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.rules import rule

from koperta.adapters.coding.agent import load_agent
from koperta.adapters.coding.events import HookEvent, HookEventType
from koperta.home import rules_path
from koperta.rules.book import RuleBook
from koperta.rules.in_hooks import refusal
from koperta.store.conversations import Place


@pytest.fixture
def refuses(tmp_path):
    def ask(command=None, tool="Bash", agent="claude-code", **arguments):
        given = arguments | ({"command": command} if command else {})
        event = HookEvent(HookEventType.BEFORE_CALL, "s", tmp_path, "", "", tool, given, "", {})
        return refusal(load_agent(agent), event, Place(tmp_path / "run", tmp_path))

    return ask


@pytest.mark.parametrize(
    ("when", "refused", "spared"),
    [
        ("push --force", "git push --force", "git push"),
        ("push --force", "git push '--force' origin", "git push origin force"),
        ("push -f", "git push -f", "git push origin my-feature"),
        ("rm -rf", "rm -rf build", "rm a.txt"),
        ("-rf", "rm -rf build", "ls"),
        ("from:claude git clean -fdx", "git clean -fdx", "git clean -n"),
        ("push !scratch", "git push origin main", "git push origin scratch"),
        ("push !--dry-run", "git push", "git push --dry-run"),
        ("from:claude -scratch push", "git push", "git push origin scratch"),
        ('push -"my branch"', "git push", "git push my branch"),
        ("koperta", "koperta prune", "ls"),
    ],
)
def test_words_mean_what_they_say(rules, refuses, when, refused, spared):
    rules(rule(when=when, decide="reject"))
    assert refuses(refused) == ("mine", "The user's rule mine refuses it.")
    assert refuses(spared) is None


def test_a_stated_purpose_neither_sets_off_a_rule_nor_escapes_one(rules, refuses):
    rules(rule(when="terraform !plan", decide="REJECT", text="Ask Ola."))
    assert refuses("cat README.md", description="Read about terraform") is None
    assert refuses(tool="AskUserQuestion", questions=["Use terraform?"]) is None
    assert refuses("terraform apply", description="As in the plan").reason == "Ask Ola."
    assert refuses(tool="mcp__hub__publish", description="terraform")


@pytest.mark.parametrize(
    "text",
    [
        rule(command="make", decide="reject", after=5),
        rule(command="make", decide="reject", agent="codex"),
        rule(command="make", decide="reject", project="/elsewhere"),
        rule(when="action:*", decide="reject"),
        rule("first", command="make", decide="Approve") + rule(when="make", decide="reject"),
        rule(command="make", decide="reject") + "[[rule]]\n",
        'rule = "reject"',
        "reject = ",
    ],
)
def test_these_refuse_nothing_in_advance(rules, refuses, text):
    rules(text)
    assert refuses("make") is None


@pytest.mark.parametrize(
    ("keys", "is_doubted"),
    [
        ({"command": "git push *"}, True),
        ({"command": "npm test:*"}, True),
        ({"command": "*deploy"}, True),
        ({"tool": "mcp__*"}, True),
        ({"command": "rm build/* *.pyc"}, False),
        ({"command": "find . -name '*'"}, False),
        ({"command": "git add *", "folder": "."}, False),
    ],
)
def test_a_star_that_is_meant_as_a_wildcard_is_reported(rules, keys, is_doubted):
    rules(rule(**keys, decide="reject"))
    edition = RuleBook(rules_path()).refresh()
    assert len(edition.rules) == 1
    assert ["no wildcard" in doubt for doubt in edition.doubts] == [True] * is_doubted


def test_a_call_that_no_rule_can_refuse_loads_no_model(rules):
    rules(rule(when="push --force", decide="reject") + rule("b", command="make", decide="reject"))
    script = (
        "import sys; from koperta.rules.in_hooks import refusal;"
        "from types import SimpleNamespace as Event;"
        "event = Event(tool='Bash', tool_input={'command': 'ls'}, folder='.');"
        "print(refusal(None, event, None), 'pydantic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"None", b"False"]


def test_threads_that_read_while_the_file_changes_get_whole_editions(rules):
    book = RuleBook(rules(rule(when="a", decide="ack")))
    with ThreadPoolExecutor(4) as pool:
        editions = []
        for number in range(20):
            rules(rule(when="a", decide="ack") if number % 2 else "[[rule]]")
            editions += pool.map(lambda _: book.refresh(), range(4))
    assert [bool(edition.rules) for edition in editions] == ([False] * 4 + [True] * 4) * 10
    assert all(bool(edition.rules) != bool(edition.fault) for edition in editions)
