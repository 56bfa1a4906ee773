"""Which rule decides a prompt, when it does, and what an "always" allows."""

import io

import pytest
from support.rules import rule, ruled, tool_call
from support.runs import FolderRun, approval, notice, question

from koperta.home import rules_path
from koperta.review.saved.drafts import Draft
from koperta.rules.book import RuleBook
from koperta.supervisor.rule_engine import first_fit
from koperta.supervisor.supervisor import Supervisor


def fitting_rule(path):
    """The name of the user's rule that fits the newest open prompt, or None."""
    edition = RuleBook(rules_path()).refresh()
    assert edition.fault == ""
    found, _ = first_fit(edition, Supervisor.read(path).queue[-1])
    return found and found.name


def test_the_first_rule_that_fits_replies_in_its_own_name(either, rules):
    rules(
        rule("other-stage", when="from:etap1", decide="answer", text="No.")
        + rule("other-kind", when="from:etap2", decide="approve")
        + rule("fits", when="action:user.input", decide="answer", text="Vat")
        + rule("too-late", when="action:*", decide="answer", text="No.")
    )
    either.add(question())
    with ruled(either.path) as applied:
        applied.until(lambda: applied.rulings)
    (reply,) = either.replies()
    assert reply["payload"]["user_answer"] == "Vat"
    assert reply["payload"]["result"]["by"] == "rule:fits"


def test_a_prompt_that_a_rule_decides_is_never_offered(run, rules):
    rules(rule(when="action:*", decide="ack"))
    with ruled(run.path) as applied:
        run.add(notice("n1"), approval("q1"))
        applied.queued("q1")
        applied.until(lambda: len(applied.rulings) == 2)
    assert run.decisions() == [("n1", "acknowledged")]
    assert applied.ever_queued == {"q1"}


def test_a_late_rule_offers_the_prompt_with_a_countdown(run, rules):
    rules(rule(when="action:*", decide="approve", after=600))
    run.add(approval())
    with ruled(run.path) as applied:
        countdown = applied.engine.countdown(*applied.queued("q1"))
    assert 500 < countdown.seconds_left <= 600
    assert run.replies() == []


def test_a_stopped_countdown_decides_nothing_while_another_runs_out(run, rules):
    run.add(approval("typed-in"), approval("untouched"))
    with ruled(run.path) as applied:
        applied.engine.stop_countdown(*applied.queued("typed-in"))
        rules(rule(when="action:*", decide="approve", after=0.05))
        applied.until(lambda: any(ruling.rule for ruling in applied.rulings))
    assert run.decisions() == [("untouched", "approved")]


def test_a_countdown_that_is_stopped_in_one_app_is_stopped_in_all(run, rules, home):
    rules(rule(when="action:*", decide="approve", after=600))
    run.add(approval("touched"), approval("untouched"))
    with ruled(run.path) as desk:
        with ruled(run.path) as phone:
            touched = phone.queued("touched")
            phone.until(lambda: phone.engine.countdown(*touched))
            phone.engine.stop_countdown(*touched)
            phone.until(lambda: list(home.glob("state/countdowns/*.json")))
        rules(rule(when="action:*", decide="approve", after=0.05))
        desk.until(lambda: any(ruling.rule for ruling in desk.rulings))
    assert run.decisions() == [("untouched", "approved")]


def test_a_new_always_settles_what_was_put_off_but_no_stopped_countdown(run, rules):
    late = rule("late", prefix="ls", decide="approve", after=600)
    rules(late)
    run.add(tool_call("put-off", "pytest -x"), tool_call("stopped", "ls"), tool_call("other", "id"))
    with ruled(run.path) as applied:
        for name in ("put-off", "stopped"):
            applied.engine.stop_countdown(*applied.queued(name))
        rules("".join(rule(p, prefix=p, decide="approve") for p in ("pytest", "ls")))
        applied.engine.take_in_new_rules()
        applied.until(lambda: any(ruling.rule for ruling in applied.rulings))
        assert applied.engine.countdown(*applied.queued("stopped")) is None
    assert run.decisions() == [("put-off", "approved")]


def test_a_draft_from_another_app_keeps_rules_away(run, rules):
    rules(rule(when="action:*", decide="approve"))
    run.add(approval())
    Draft(Supervisor.read(run.path).runs[0].key, "etap2", "q1", note="No, becau").save()
    with ruled(run.path) as applied:
        applied.queued("q1")
    assert run.replies() == []


def test_a_faulty_file_decides_nothing_until_it_is_mended(run, rules):
    sound = rule(when="action:*", decide="approve")
    rules(sound + rule("broken", when="a"))
    run.add(approval())
    with ruled(run.path) as applied:
        applied.queued("q1")
        assert "`decide` is missing" in applied.engine.faults[0]
        assert run.replies() == []
        rules(sound)
        applied.until(lambda: any(ruling.rule for ruling in applied.rulings))
        assert applied.engine.faults == []


def test_a_reply_that_cannot_be_written_gives_the_prompt_to_the_user(lines, rules):
    rules(rule(when="action:*", decide="approve"))
    lines.add(approval())
    lines.append(b'{"half": "a line')
    with ruled(lines.path) as applied:
        applied.queued("q1")
        (fault,) = applied.until(lambda: applied.engine.faults)
    assert "could not send" in fault


def test_words_never_approve_a_tool_call(run, rules):
    rules(
        rule(when='"make test"', decide="approve") + rule("all", when="action:*", decide="approve")
    )
    run.add(tool_call())
    assert fitting_rule(run.path) is None


def test_words_may_reject_a_tool_call(run, rules):
    rules(rule(when="--force", decide="ack") + rule("no", when='"--force"', decide="reject"))
    run.add(tool_call(command="git push --force"))
    assert fitting_rule(run.path) == "no"


def test_a_command_in_a_rule_fits_no_plain_approval(run, rules):
    rules(rule(command="make test", decide="approve"))
    run.add(approval(text="make test"))
    assert fitting_rule(run.path) is None


@pytest.fixture
def allowed(run, command):
    run.add(tool_call(folder=str(run.project), arguments={"description": "Test", "timeout": 5}))
    assert command("reply", run.path, "c1", "--approve", "--always")[0] == 0
    return run


@pytest.mark.parametrize(
    "arguments", [{}, {"description": "Other words", "timeout": 9}, {"run_in_background": False}]
)
def test_always_allows_the_same_call_again(allowed, arguments):
    allowed.add(tool_call("c2", folder=str(allowed.project), arguments=arguments))
    assert fitting_rule(allowed.path) == "always-make-test"


@pytest.mark.parametrize(
    "difference",
    [
        {"command": "make test; rm -r ~"},
        {"command": "make test "},
        {"command": "Make test"},
        {"tool": "mcp__server__run"},
        {"folder": "elsewhere"},
        {"arguments": {"dangerouslyDisableSandbox": True}},
        {"arguments": {"run_in_background": True}},
        {"arguments": {"sandbox": False}},
        {"arguments": {"env": {"A": "1"}}, "covered": ["env"]},
        {"file_changes": [{"path": "a", "deleted": True}]},
    ],
)
def test_always_allows_nothing_else(allowed, difference):
    allowed.add(tool_call("c2", **{"folder": str(allowed.project)} | difference))
    assert fitting_rule(allowed.path) is None


def test_always_does_not_reach_another_project(allowed, tmp_path):
    other = FolderRun(tmp_path / "other")
    other.add(tool_call(folder=str(allowed.project)))
    assert fitting_rule(other.path) is None


@pytest.mark.parametrize(("limit", "expected"), [(1, "always-fetch"), (True, None), (2, None)])
def test_a_tool_with_no_command_is_allowed_for_the_same_arguments(run, command, limit, expected):
    run.add(tool_call("c1", None, "fetch", arguments={"limit": 1, "since": None}))
    command("reply", run.path, "c1", "--approve", "--always")
    run.add(tool_call("c2", None, "fetch", arguments={"since": None, "limit": limit}))
    assert fitting_rule(run.path) == expected


@pytest.mark.parametrize(
    ("asked", "flags"),
    [
        (approval("c1"), ["--approve"]),
        (tool_call(command=None, file_changes=[{"path": "a", "content": ""}]), ["--approve"]),
        (tool_call(), ["--reject"]),
        (tool_call(edits="command"), ["--approve", "--edit", "make"]),
    ],
)
def test_an_always_that_cannot_be_kept_sends_nothing(run, command, asked, flags):
    run.add(asked)
    assert command("reply", run.path, "c1", "--always", *flags)[0] == 2
    assert run.replies() == []
    assert not rules_path().exists()


def test_always_with_a_faulty_file_names_the_key_and_sends_nothing(run, rules, command):
    rules(rule(when="a", decide="yes"))
    run.add(tool_call())
    code, _, errors = command("reply", run.path, "c1", "--approve", "--always")
    assert code == 2
    assert "`decide`" in errors
    assert run.replies() == []


@pytest.mark.parametrize("piped", [b"cd a\nmake\n", b"\xef\xbb\xbfcd a\r\nmake\r\n"])
def test_a_piped_command_is_the_same_from_every_shell(run, command, monkeypatch, piped):
    run.add(tool_call(edits="command"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert command("reply", run.path, "c1", "--approve", "--edit", "-")[0] == 0
    assert run.replies()[0]["payload"]["result"]["edited"] == "cd a\nmake"


def test_always_does_not_reach_another_asker(allowed):
    allowed.add(tool_call("c2", folder=str(allowed.project)) | {"from": "other"})
    assert fitting_rule(allowed.path) is None


def test_a_rule_with_no_agent_holds_for_any(run, rules):
    rules(rule(command="make test", decide="approve"))
    run.add(tool_call() | {"from": "other"})
    assert fitting_rule(run.path) == "mine"


@pytest.mark.parametrize(
    ("asked", "name"),
    [("TOKEN='a b' make test", "always-make-test"), ("login ghp_" + "aB" * 18, "always-login")],
)
def test_a_secret_is_printed_nowhere(run, command, asked, name):
    run.add(tool_call(command=asked))
    printed = [
        command("status", run.path),
        command("reply", run.path, "c1", "--approve", "--always"),
    ]
    printed += [command("log", run.path), command("report", run.path)]
    assert run.replies() and f'name = "{name}"' in rules_path().read_text()
    assert [shown for shown in printed if "a b" in str(shown) or "aBaB" in str(shown)] == []
    assert "•••" in printed[-1][1]


def test_a_star_that_cannot_match_gets_a_banner_and_stops_no_other_rule(run, rules):
    rules(rule("star", command="git push *", decide="reject") + rule(when="a", decide="approve"))
    run.add(approval())
    with ruled(run.path) as applied:
        applied.until(run.replies)
        assert applied.engine.faults == [
            "rules.toml: rule star: * in `command` is no wildcard; use `when`."
        ]
