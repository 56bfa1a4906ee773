"""A whole job of the harness in the real Claude Code, set up by one line."""

import json

from support.git import commit
from support.terminal import ESCAPE, SEND

from clients.desk import ENTER
from clients.turns import bash, subagent, write

RUN = "refactor-result1/komunikacja"
TASK = "Refactor the invoices"
ITS_OWN_DIALOG = "Do you want"


class Orchestrator:
    """Makes the turns that the instructions ask for."""

    def __init__(self, desk):
        self._desk = desk
        self.home = desk.project / "refactor-result1"

    def last_file(self, action):
        return max((self.home / "komunikacja").glob(f"*-e*-{action}.json"))

    def messages(self):
        files = sorted((self.home / "komunikacja").glob("*.json"))
        return [json.loads(path.read_bytes()) for path in files]

    def put(self, name, content):
        return write(self.home / name, content if isinstance(content, str) else json.dumps(content))

    def send(self, sender, action, more=""):
        return bash(f"koperta send {RUN} --from {sender} --action {action} {more}".strip())

    def dispatch(self, stage, action, after=None):
        def turn():
            corr = f"--corr {self.last_file(after)}" if after else ""
            return self.send("orkiestrator", action, f"--to {stage} {corr}")

        return turn

    def wait(self, action):
        return lambda: bash(f"koperta wait {self.last_file(action)} --timeout 100")


def set_up(desk):
    desk.koperta("init", "harness", "--write")
    commit(desk.project)
    return Orchestrator(desk)


def test_a_whole_job_is_one_row_and_asks_only_its_own_questions(desk):
    job = set_up(desk)
    files = (
        "--text-file refactor-result1/outbox/{0}.md --payload-file refactor-result1/outbox/{0}.json"
    )
    questions = [
        {"question": "Database?", "options": ["Postgres", "SQLite"]},
        {"question": "Class name?", "options": ["Vat", "Tax"]},
    ]
    desk.claude.script(
        "Rename it in the tests",
        lambda: job.send("etap1", "task.execute", '--text "Two tests updated."'),
        "Renamed.",
    )
    app = desk.open_app(size=(100, 34))
    claude = desk.start_claude(
        bash(f"koperta status {RUN} --json"),
        job.dispatch("etap2", "stage.start"),
        job.put("etap2-plan.md", "# Plan\n\n1. Rename `Fakt`.\n"),
        job.put("outbox/plan.md", "# Plan\n\nMay I rename `Fakt`? See etap2-plan.md."),
        job.put("outbox/plan.json", {"rodzaj": "plan"}),
        job.send("etap2", "user.approval", files.format("plan")),
        job.wait("user.approval"),
        job.dispatch("etap2", "stage.resume", after="user.approval"),
        job.put("etap2-plan.md", "# Plan\n\n1. Test it.\n2. Rename `Fakt`.\n"),
        job.put("outbox/revised.md", "I have **revised** etap2-plan.md."),
        job.put("outbox/revised.json", {"rodzaj": "plan"}),
        job.send("etap2", "user.approval", files.format("revised")),
        job.wait("user.approval"),
        job.dispatch("etap2", "stage.resume", after="user.approval"),
        job.put("outbox/form.md", "Two things first."),
        job.put("outbox/form.json", {"questions": questions}),
        job.send("etap2", "user.input", files.format("form")),
        job.wait("user.input"),
        job.dispatch("etap2", "stage.resume", after="user.input"),
        job.send("etap2", "test.update", '--text "Two tests no longer compile."'),
        job.dispatch("etap1", "task.execute", after="test.update"),
        subagent("Rename it in the tests", run_in_background=False),
        job.dispatch("etap2", "stage.resume", after="test.update"),
        job.send("etap2", "error.critical", '--text "The build has no SDK."'),
        job.wait("error.critical"),
        job.dispatch("etap2", "stage.resume", after="error.critical"),
        job.send("etap2", "user.approval", '--text "May I drop the old table?"'),
        job.wait("user.approval"),
        job.dispatch("etap2", "stage.abort", after="user.approval"),
        bash("touch after-the-stop"),
        task=TASK,
        connect=False,
    )
    app.sees_prompt("May I rename")
    app.press(ESCAPE)
    app.sees("You asked: Refactor")
    app.press("p")
    app.sees_prompt("May I rename")
    assert desk.claude.has_heard("The user answers in koperta")
    app.press("r", "Test it first", SEND)
    app.sees_prompt("1. Test it.")
    app.press("a", SEND)
    app.sees_prompt("Class name?")
    app.press("2", ENTER, "3", "Levy", ENTER)
    app.sees("Class name?  Levy")
    app.press(SEND)
    app.sees_prompt("What should it do?")
    app.press("Use the one in tools", SEND)
    app.sees_prompt("May I drop the old table?")
    app.press("x", "Enough for today", SEND)
    app.sees("is stopped")

    host, run = desk.run(TASK, state="aborted"), desk.run(title="", state="aborted", undelivered=[])
    assert run["hosted_by"] == str(host["path"])
    for heard in ("Test it first", "Database? SQLite", "Use the one in tools", "Enough for today"):
        assert desk.result_with(heard)
    assert not desk.has("after-the-stop")
    assert [m["msg_id"] for m in job.messages()[:2]] == ["orc-001", "e2-002"]
    assert sum(m["from"] == "user" for m in job.messages()) == 5
    in_host = map(json.loads, desk.koperta("log", host["path"], "--json").splitlines())
    assert not [m for m in in_host if m["requires_user_ack"] or m["status"] == "blocked"]
    assert ITS_OWN_DIALOG not in claude.text
    assert "No findings" in desk.koperta("check", ".")

    assert "etap3" in app.text
    assert "koperta send" not in app.text and "Failed" not in app.text and "`" not in app.text
    app.press("o")
    app.sees("Runs in shop")
    assert sum(line[1:].startswith("■ shop") for line in app.text.splitlines()) == 1
    assert TASK not in app.text.partition("╭")[0]


def test_a_reply_wakes_an_orchestrator_that_has_ended_its_turn(desk):
    job = set_up(desk)
    desk.start_claude(
        job.dispatch("etap2", "stage.start"),
        job.send("etap2", "user.approval", '--text "May I start?"'),
        "I have asked the user.",
        job.wait("user.approval"),
        job.dispatch("etap2", "stage.resume", after="user.approval"),
        task=TASK,
        connect=False,
    )
    desk.run(TASK, state="done")
    prompt = desk.prompt()
    assert "at once" in desk.koperta("reply", ".", prompt["msg_id"], "--approve", "-m", "Go ahead")
    desk.result_with("Go ahead")
    desk.until(lambda: job.messages()[-1]["action"] == "stage.resume")
    assert desk.run(state="blocked")["hosted_by"]
