import threading

import pytest
from support.commands import PATIENCE

from koperta import right_of_way
from koperta.threads import start_thread


@pytest.fixture(autouse=True)
def _released():
    yield
    right_of_way.release()


def work_under_way_at_a_claim():
    is_claimed = threading.Event()
    work = start_thread(lambda: is_claimed.wait() and right_of_way.give_way())
    right_of_way.claim()
    is_claimed.set()
    return work


def test_only_work_that_was_under_way_stands_still_until_the_release(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_CLAIM_S", 3600)
    work = work_under_way_at_a_claim()
    right_of_way.give_way()
    start_thread(right_of_way.give_way).result(PATIENCE)
    with pytest.raises(TimeoutError):
        work.result(0.02)
    right_of_way.release()
    assert work.exception(PATIENCE) is None


def test_work_goes_on_although_a_stalled_loop_never_releases_its_claim():
    assert work_under_way_at_a_claim().exception(PATIENCE) is None
