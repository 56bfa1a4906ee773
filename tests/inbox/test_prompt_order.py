"""Which waiting prompt opens by itself, and which opens after one is sent."""

from support.inbox import open_inbox
from support.runs import approval


def due(inbox, is_on_board=True):
    item = inbox.order.due(is_reading=False, is_on_board=is_on_board)
    return item and item.prompt.request.id


def test_in_a_run_each_opens_once(run):
    run.add(approval("q1"), approval("q2"))
    inbox = open_inbox(run.path)
    assert due(inbox, is_on_board=False) == "q1"
    inbox.order.note_opened(inbox.queue[0])
    assert due(inbox, is_on_board=False) == "q2"


def test_on_the_board_a_send_opens_the_next_that_was_not_put_off(run):
    run.add(*(approval(f"q{number}") for number in range(4)))
    inbox = open_inbox(run.path)
    put_off, sent, following, _ = inbox.queue
    assert due(inbox) is None
    inbox.order.note_opened(put_off)
    inbox.order.note_sent(sent)
    assert due(inbox) == "q2"
    inbox.order.note_opened(following)
    assert due(inbox) is None
    assert inbox.order.after_last(None).prompt.request.id == "q3"
