import threading

import pytest
from support.commands import PATIENCE

from koperta import right_of_way
from koperta.threads import start_thread


@pytest.fixture(autouse=True)
def _released():
    yield
    right_of_way.release()


def test_work_stands_still_until_the_claim_is_released(monkeypatch):
    monkeypatch.setattr(right_of_way, "_LONGEST_CLAIM_S", 3600)
    is_released = threading.Event()
    right_of_way.claim()
    work = start_thread(lambda: (right_of_way.give_way(), is_released.is_set())[1])
    with pytest.raises(TimeoutError):
        work.result(0.02)
    right_of_way.give_way()  # The loop's own thread would wait for itself.
    is_released.set()
    right_of_way.release()
    assert work.result(PATIENCE)


def test_work_goes_on_although_a_stalled_loop_never_releases_its_claim():
    right_of_way.claim()
    assert start_thread(right_of_way.give_way).exception(PATIENCE) is None
