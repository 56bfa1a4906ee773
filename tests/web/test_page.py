"""Each job on the page, in Chromium at a phone's size, against the real server."""

import json
import shutil
import time

import pytest
from support.commands import PATIENCE, eventually
from support.conversations import bash
from support.converse import Conversation
from support.git import commit
from support.redis_server import free_port, require
from support.rules import tool_call
from support.runs import approval, dispatch, notice, question, report
from support.serving import Server, link_of

from koperta.cli.main import main
from koperta.home import rules_path
from koperta.inbox.links import prompt_link, run_link
from koperta.protocol.answer import Answer
from koperta.protocol.file_changes import FileChange, Replacement
from koperta.review.saved.drafts import load_draft

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=PATIENCE * 1000)

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(shutil.which, NAMES), NAMES[0])
PLAN = "# Plan\n\n1. Rename `Prt`.\n2. Drop the tests.\n"
# It notes the first frame after the page has loaded or its content has changed.
NOTE_CHANGES = """
window.changedAt = Infinity;
const note = () => {
  window.changedAt = Infinity;
  requestAnimationFrame(() => (window.changedAt = performance.now()));
};
addEventListener("load", () => {
  note();
  const what = {subtree: true, childList: true, characterData: true};
  new MutationObserver(note).observe(document.body, what);
});
"""
THREE_FRAMES = "async () => { for (const _ of '123') await new Promise(requestAnimationFrame); }"
HAS_SETTLED = "() => document.body?.dataset.online == 'true' && performance.now() > changedAt + 420"


class Phone:
    def __init__(self, browser, server):
        size = {"width": 360, "height": 640}
        self.context = browser.new_context(viewport=size, is_mobile=True, has_touch=True)
        self.context.set_default_timeout(PATIENCE * 1000)
        self.context.add_init_script(NOTE_CHANGES)
        self.server, self.page, self.errors = server, self.context.new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(f"{server.url}/pair#{server.new_code()}")
        self.page.get_by_role("textbox").fill("Pixel")
        self.button("Pair").tap()
        self.sees("Needs you")

    def open(self, link):
        eventually(lambda: link in self.context.request.get(self.server.url).text())
        self.page.goto(self.server.url + link)
        self.settle()

    def settle(self):
        """The quiet time is the behaviour itself, as a page takes no tap within it."""
        self.page.wait_for_function(HAS_SETTLED, polling=20)

    def follow(self, link):
        self.settle()
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=link).tap()
        self.settle()

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def field(self, name):
        return self.page.get_by_role("textbox", name=name)

    def choose(self, name):
        self.page.get_by_role("radio", name=name).tap()

    def sees(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def send(self, choice=None):
        if choice:
            self.choose(choice)
        if self.button("Send").bounding_box()["height"] > 50:
            self.settle()  # It may just have grown.
        self.button("Send").tap()
        self.sees("Sent")


@pytest.fixture(scope="module")
def browser():
    require(CHROMIUM)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which(CHROMIUM))


@pytest.fixture(scope="module")
def paired(browser, served):
    return Phone(browser, served)


@pytest.fixture
def phone(paired):
    yield paired
    paired.context.set_offline(False)
    errors, paired.errors[:] = list(paired.errors), []
    assert errors == []


@pytest.fixture
def claude(shop):
    conversation = Conversation(shop.project, shop.project.name)
    shutil.rmtree(shop.path.parent)
    conversation.log.request("Ship the fix")
    conversation.request("Ship the fix")
    yield conversation
    conversation.close()


def asked(conversation):
    return prompt_link(conversation.run, conversation.prompts()[-1].request)


def result_of(run):
    (reply,) = run.replies()
    return reply["payload"]["result"]


def test_a_link_that_is_no_good_says_so_at_once_and_a_new_one_works_in_the_same_tab(phone):
    old, new = (f"{phone.server.url}/pair#{phone.server.new_code()}" for _ in range(2))
    phone.page.goto(old)
    phone.sees("Press Enter in the terminal")
    expect(phone.button("Pair")).to_be_hidden()
    expect(phone.page.get_by_role("link", name="Open the board")).to_be_visible()
    phone.page.goto(new)
    expect(phone.button("Pair")).to_be_visible()


def test_the_board_is_live_and_holds_still_under_a_finger(phone, shop):
    page = phone.page
    page.goto(phone.server.url)
    shop.add(dispatch("etap2"), report("etap2", text="Renaming"))
    expect(page.locator(".working")).to_contain_text("Renaming")
    page.mouse.move(180, 60)
    page.mouse.down()
    before = page.inner_text("#count")
    shop.add(approval(text="May I go on?"))
    expect(page.locator("#count")).not_to_have_text(before)
    assert "May I go on?" not in page.inner_text("main")
    # A tap in the very moment of its arrival was meant for what was there before.
    page.evaluate("""new MutationObserver(() => document.querySelector('.needs_you li:last-child a')
        ?.click()).observe(document.querySelector('main'), {childList: true, subtree: true})""")
    page.mouse.up()
    expect(page.locator(".needs_you")).to_contain_text("May I go on?")
    phone.follow("May I go on?")
    phone.send("Approve")
    phone.settle()
    page.get_by_role("link", name="Board", exact=True).tap()
    shop.add(*(report(f"etap{number}", "stage.done", "done") for number in range(4)))
    expect(page.locator(".just_finished")).to_contain_text(shop.project.name)


def test_a_double_tap_a_reload_and_the_back_button_send_once(phone, shop):
    shop.add(approval())
    phone.open(link_of(shop))
    expect(phone.button("Choose, then send")).to_be_disabled()
    phone.choose("Approve")
    phone.page.keyboard.press("Enter")
    place = phone.button("Send approval").bounding_box()
    waiting = phone.page.inner_text("#count")
    shop.add(notice(text="Meanwhile."))
    expect(phone.page.locator("#count")).not_to_have_text(waiting)
    assert phone.button("Send approval").bounding_box() == place and shop.replies() == []
    for _ in range(2):
        phone.page.touchscreen.tap(place["x"] + 20, place["y"] + 20)
    phone.sees("Sent: approved")
    phone.page.reload()
    phone.sees("on Pixel.")
    phone.open(link_of(shop))
    phone.send()
    phone.page.go_back()
    phone.sees("Approved by")
    assert shop.decisions() == [("q1", "approved"), ("n1", "acknowledged")]


def test_a_command_shows_its_marks_and_can_be_edited(phone, claude):
    claude.run_command("git push", "rejected: fetch first", code=1)
    claude.log.say("I will **overwrite** it.")
    hook = claude.ask(**bash("git push --force origin main"))
    phone.open(asked(claude))
    for text in ("I will overwrite it.", "exit 1", "rejected: fetch first"):
        phone.sees(text)
    expect(phone.page.locator(".mark")).to_have_text("force push")
    phone.page.get_by_text("Edit the command").tap()
    phone.field("Your version").fill("git push origin fix")
    expect(phone.page.get_by_role("radio", name="Always")).to_be_disabled()
    phone.send("Approve")
    decision = hook.result(PATIENCE)["hookSpecificOutput"]["decision"]
    assert decision["updatedInput"]["command"] == "git push origin fix"


def test_always_adds_a_rule(phone, claude):
    hook = claude.ask(**bash("make lint"))
    phone.open(asked(claude))
    phone.send("Always")
    assert hook.result(PATIENCE)["hookSpecificOutput"]["decision"]["behavior"] == "allow"
    assert "make lint" in rules_path().read_text()


def test_a_conversation_has_its_transcript_and_takes_a_message_and_a_stop(phone, claude):
    claude.run_command("make test", "12 passed")
    claude.log.say("Shall I <b>ship</b> it?")
    claude.end_turn("Shall I ship it?")
    phone.open("/")
    phone.sees("Your turn Shall I ship it?")
    phone.open(run_link(claude.run))
    phone.sees("Shall I <b>ship</b> it?")
    phone.page.get_by_text("$ make test").tap()
    claude.request("Yes")
    claude.run_command("make ship")
    phone.sees("$ make ship")
    phone.sees("12 passed")  # What was unfolded stays so.
    phone.field("Your message").fill("Leave the tests alone.")
    phone.page.reload()
    phone.settle()
    phone.send()
    expect(phone.page.locator("main")).to_contain_text("Leave the tests alone.")
    expect(phone.field("Your message")).to_have_value("")
    phone.follow("Stop…")
    phone.field("Reason").fill("Wrong branch.")
    phone.button("Stop it").tap()
    phone.sees("before its next call")
    assert "Wrong branch." in json.dumps(claude.fire("PreToolUse", **bash("ls")))


def test_no_yes_until_every_line_has_been_in_view(phone, shop):
    shop.add(tool_call(command="\n".join([*["ls"] * 40, f"echo {'word ' * 390}", "rm -r src"])))
    phone.open(link_of(shop))
    phone.page.evaluate("document.querySelector('main').scrollTop = 1e6")
    phone.choose("Approve")
    phone.button("Send approval").tap()
    phone.sees("had not been shown")
    assert shop.replies() == []
    while phone.button("unread").is_visible():
        phone.button("unread").tap()
        phone.page.evaluate(THREE_FRAMES)  # It scrolls, learns what is in view, and looks.
    phone.send("Approve")
    assert "unread" not in result_of(shop)


def test_a_long_diff_comes_in_pieces_and_can_be_skipped(phone, shop):
    shop.document("a.py", "old = 1\n")
    edit = Replacement(old="old = 1\n", new="".join(f"new = {n}\n" for n in range(600)))
    change = FileChange(path=str(shop.project / "a.py"), replacements=[edit])
    shop.add(tool_call(command=None, tool="Edit", file_changes=[change]))
    phone.open(link_of(shop))
    expect(phone.page.locator(".line.removed")).to_contain_text("old = 1")
    phone.button("Show more lines").tap()
    phone.sees("new = 599")
    phone.page.locator("[data-line]").last.scroll_into_view_if_needed()
    phone.choose("Approve")
    phone.page.get_by_role("checkbox", name="Skip the rest").tap()
    phone.send()
    assert result_of(shop)["unread"]["a.py"] > 400


def test_a_plan_is_rejected_with_a_comment_that_survives_a_reload(phone, shop):
    shop.document("plan.md", PLAN)
    shop.add(approval(text="See plan.md"))
    phone.open(link_of(shop))
    phone.choose("Reject")
    phone.button("Send rejection").tap()
    phone.sees("needs a reason")
    phone.page.get_by_text("Drop the tests.").tap()
    phone.field("Your comment").fill("Keep them, żółw.")
    phone.page.reload()
    phone.settle()
    expect(phone.button("Choose, then send")).to_be_disabled()
    phone.choose("Reject")
    phone.field("Reason").fill("One thing.")
    phone.send()
    quoted = {"file": "plan.md", "lines": [4, 4], "quote": "2. Drop the tests."}
    assert result_of(shop)["comments"] == [quoted | {"text": "Keep them, żółw."}]
    assert result_of(shop)["note"] == "One thing."


def test_a_change_while_open_swaps_nothing_and_takes_no_yes(phone, shop):
    plan = shop.document("plan.md", PLAN)
    shop.add(approval(text="See plan.md", payload={"koperta": {"modes": ["ask", "auto"]}}))
    phone.open(link_of(shop))
    phone.choose("Approve")
    plan.write_text(PLAN + "3. Drop the database.\n")
    phone.sees("Changed while open: plan.md")
    expect(phone.page.locator("#send")).to_be_disabled()
    assert "database" not in phone.page.inner_text("main")
    phone.follow("Show the new version")
    expect(phone.page.locator(".line.added")).to_contain_text("Drop the database.")
    phone.choose("Approve")
    phone.page.get_by_role("combobox", name="How to go on").select_option(label="auto")
    phone.send()
    assert result_of(shop)["mode"] == "auto"


def test_a_result_shows_all_its_changes(phone, shop):
    steps = "".join(f"step{number}()\n" for number in range(40))
    for name in ("told.py", "untold.py"):
        shop.document(name, steps)
    commit(shop.project)
    for name in ("told.py", "untold.py"):
        shop.document(name, steps.replace("step30", "leap30"))
    shop.add(approval(payload={"rodzaj": "wynik", "zmienione_pliki": ["told.py"]}))
    phone.open(link_of(shop))
    phone.sees("untold.py +1 −1 not declared")
    phone.button("unchanged lines").first.tap()
    phone.sees("step5()")
    phone.send("Approve")
    assert sorted(result_of(shop)["documents"]) == ["told.py", "untold.py"]


def test_a_form_keeps_its_words_offline_and_sends_nothing_later(phone, shop):
    fields = [{"question": "Name?", "options": ["Vat", "Tax"]}, {"question": "Why?"}]
    shop.add(question(payload={"questions": fields}))
    phone.open(link_of(shop))
    phone.context.set_offline(True)
    phone.sees("Offline")
    phone.choose("Tax")
    phone.field("Your answer").fill("It is plainer.")
    expect(phone.button("Send answer")).to_be_disabled()
    phone.page.goto("about:blank")  # A locked phone may throw its page away.
    phone.context.set_offline(False)
    phone.open(link_of(shop))
    key = shop.follow().key
    eventually(lambda: load_draft(key, "etap2", "q1").typed == {"Why?": "It is plainer."})
    phone.page.route("**/send", lambda route: route.abort(), times=1)
    phone.button("Send answer").tap()
    phone.sees("No answer came")
    phone.page.reload()
    phone.settle()
    assert shop.replies() == []
    phone.send()
    assert result_of(shop)["values"] == {"Name?": "Tax", "Why?": "It is plainer."}


def test_it_says_who_answered_first_and_keeps_the_words(phone, shop):
    shop.add(question())
    phone.open(link_of(shop))
    phone.context.set_offline(True)
    phone.field("Your answer").fill("From the train")
    run = shop.follow()
    run.send(run.open_prompts[0].request, Answer(decision="answered", text="Call it Vat"), by="ola")
    phone.context.set_offline(False)
    phone.sees("already answered by ola")
    phone.sees("Call it Vat")
    expect(phone.page.locator("#send")).to_be_disabled()
    phone.page.reload()
    phone.sees("From the train")


def test_words_that_are_saved_while_the_page_reloads_are_still_shown(phone, shop):
    shop.add(question())
    phone.open(link_of(shop))
    page, savings = phone.page, []

    def answer_saving_first(reloading):
        with_older_draft = reloading.fetch()
        savings[0].fulfill(response=savings[0].fetch())
        time.sleep(0.2)  # The old page may hear of it meanwhile. Nothing fails if it does not.
        reloading.fulfill(response=with_older_draft)

    page.route("**/save", lambda saving: savings.append(saving), times=1)
    page.route(page.url, answer_saving_first, times=1)
    phone.field("Your answer").fill("Just typed")
    eventually(lambda: page.evaluate("true") and savings)  # Routes are served only during a call.
    page.reload()
    expect(phone.field("Your answer")).to_have_value("Just typed")


def test_words_typed_at_the_desk_meanwhile_are_kept_too(phone, shop):
    shop.add(question())
    phone.open(link_of(shop))
    # The browser's offline switch is not applied at once, so the saving itself is made to fail.
    phone.page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()); }")
    phone.field("Your answer").fill("On the phone")
    draft = load_draft(shop.follow().key, "etap2", "q1")
    assert draft.note == ""
    draft.note, draft.set_aside = "At the desk", {"aborted": "Wrong branch."}
    draft.save()
    phone.page.reload()
    expect(phone.field("Your answer")).to_have_value("At the desk\nOn the phone")
    phone.settle()
    phone.choose("Stop")
    expect(phone.field("Reason")).to_have_value("Wrong branch.")


def test_the_note_of_a_yes_does_not_become_a_reason(phone, shop):
    shop.add(approval())
    phone.open(link_of(shop))
    phone.choose("Approve")
    phone.field("Note").fill("Looks good.")
    phone.choose("Reject")
    phone.sees("is not sent with this one")
    expect(phone.field("Reason")).to_have_value("")


def test_a_reason_stays_with_its_rejection_and_is_not_sent_with_a_yes(phone, shop):
    shop.add(approval())
    phone.open(link_of(shop))
    phone.choose("Reject")
    phone.field("Reason").fill("Not on a Friday.")
    key = shop.follow().key
    eventually(lambda: load_draft(key, "etap2", "q1").note_for == "rejected")
    phone.choose("Approve")
    phone.sees("is not sent with this one")
    expect(phone.field("Note")).to_have_value("")
    phone.field("Note").fill("Go on.")
    phone.choose("Reject")
    expect(phone.field("Reason")).to_have_value("Not on a Friday.")
    phone.page.reload()
    phone.settle()
    phone.send("Approve")
    assert result_of(shop)["note"] == "Go on."
    phone.page.reload()
    phone.sees("Not on a Friday.")


def test_text_stays_text_and_fits_at_200_percent(phone, shop):
    markup = '</script><img src="/x" onerror="fail()">![a](/y) {{ 7*7 }} \u202e\ud800'
    shop.document(
        "plan.md", f"{markup[:-1]}\n\n{'wide' * 200}\n\n| a | b |\n|---|---|\n| 1 | 2 |\n"
    )
    fields = [{"question": markup, "options": [markup]}]
    shop.add(dispatch("etap2"), approval(text=f"{markup} plan.md", payload={"questions": fields}))
    for link in ("/", run_link(shop.follow()), link_of(shop)):
        phone.open(link)
        phone.sees(markup.partition("!")[0])
        phone.sees("{{ 7*7 }} <U+202E><U+D800>")
        phone.page.evaluate("document.documentElement.style.fontSize = '200%'")
        assert phone.page.locator("img, main script").count() == 0
        overflows = "all => all.some(part => part.scrollWidth > part.clientWidth)"
        assert not phone.page.eval_on_selector_all("html, header, main, .dock, .lines", overflows)
        unnamed = [f"- {role}\n" for role in ("button", "link", "textbox", "radio", "combobox")]
        assert not any(line in phone.page.locator("body").aria_snapshot() for line in unnamed)
    phone.choose("Reject")
    phone.field("Reason").fill("No.")
    expect(phone.button("Send rejection")).to_be_in_viewport()
    phone.send()


def test_a_run_has_its_stages_and_its_troubles(phone, shop):
    shop.add(dispatch("etap2"))
    (shop.path / "002-etap2-user.input.json").write_text('{"action": "user.input",')
    phone.open(run_link(shop.follow()))
    expect(phone.page.locator(".stages")).to_contain_text("running")
    phone.button("Dismiss").wait_for()
    phone.settle()
    phone.button("Dismiss").tap()
    expect(phone.button("Dismiss")).to_have_count(0)


def test_it_catches_up_after_a_restart_and_is_locked_out_when_revoked(browser, run):
    run.add(question())
    with Server(run.project, port=free_port()) as server:
        phone = Phone(browser, server)
        phone.open(link_of(run))
    phone.sees("Offline")
    phone.field("Your answer").fill("Still here")
    with Server(run.project, port=server.port):
        phone.settle()
        phone.send()
        assert run.replies()[0]["payload"]["user_answer"] == "Still here"
        assert main(["devices", "--revoke", "Pixel"]) == 0
        phone.sees("Not paired")
    phone.context.close()
