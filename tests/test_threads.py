"""A thread that works in rounds ends when it is told to."""

from koperta.threads import Worker


def test_a_stop_just_before_a_round_is_not_lost(monkeypatch):
    worker = Worker()
    clear = worker._wake.clear

    def stop_and_clear():
        worker.stop()
        clear()

    monkeypatch.setattr(worker._wake, "clear", stop_and_clear)
    for _ in worker._rounds():
        assert worker._wake.is_set(), "this round would end in a wait that nothing ends"
    assert worker._is_stopped
