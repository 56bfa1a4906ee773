"""`koperta serve` on a server's URL."""

from support.relays import REVIEWER
from support.runs import approval
from support.serving import Opened, Server, first_prompt_link


def test_a_phone_answers_a_run_on_another_machine(run, server, keys, start_relay):
    run.document("plan.md", "Rename it.\n")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    with Server(server.url, "--sign", keys.reviewer) as serving:
        phone = serving.device()
        page = Opened(phone, first_prompt_link(phone))
        assert "Rename it." in page.text
        assert page.send("approved").status == 200
    assert run.replies()[0]["payload"]["result"]["by"] == REVIEWER
