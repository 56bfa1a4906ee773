"""What every store promises. A new store joins by its entry in `kinds.KINDS`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from store.kinds import KINDS
from support.runs import approval, report

from koperta.adapters.base import Adapter
from koperta.errors import Closed
from koperta.journal import replying
from koperta.journal.journal import Journal
from koperta.journal.writing import write
from koperta.protocol.answer import Answer
from koperta.store.base import HeadMoved, Position, Scan

START = Position()


@pytest.fixture(params=KINDS)
def log(request):
    return request.param(request)


def reports(*ids):
    return [report("build", msg_id=msg_id) for msg_id in ids]


def read_on(store, position=START, limit=1000):
    store.scan((), Scan.THOROUGH)
    return store.read(position, limit)


def ids(messages):
    return [message.id for message in messages]


def journal_of(log):
    journal = Journal(log.open(), Adapter())
    journal.refresh()
    return journal


def test_an_empty_log_has_nothing_to_read(log):
    store = log.open()
    assert read_on(store).messages == []
    assert store.progress is None


def test_reading_goes_on_from_a_position_in_order_and_in_batches(log):
    log.produce(*reports("a", "b", "c"))
    store = log.open()
    first = read_on(store, limit=2)
    log.produce(*reports("d"))
    second = read_on(store, first.position)
    assert ids(first.messages) == ["a", "b"]
    assert ids(second.messages) == ["c", "d"]
    assert not second.starts_over


def test_reading_uses_nothing_up(log):
    log.produce(*reports("a", "b"))
    store = log.open()
    assert ids(read_on(store).messages) == ids(read_on(store).messages) == ["a", "b"]


def test_a_reader_is_told_when_what_it_has_read_is_rewritten(log):
    log.produce(*reports("a", "b"))
    store = log.open()
    position = read_on(store).position
    log.start_over(*reports("another"))
    for _ in range(2):  # so that one reader cannot take the news from the next
        batch = read_on(store, position)
        assert batch.starts_over
        assert ids(batch.messages) == ["another"]


def test_an_append_at_the_head_is_seen_by_every_reader(log):
    log.produce(*reports("a"))
    store, (new,) = log.open(), reports("żółw")
    where = store.append(new, read_on(store).position)
    other = log.open()
    assert read_on(other).messages[-1].where == where
    assert json.loads(other.raw(where)) == new
    assert other.identity == store.identity


@pytest.mark.parametrize("mover", ["producer", "koperta", "rewrite"])
def test_an_append_behind_the_head_writes_nothing(log, mover):
    log.produce(*reports("a"))
    store = log.open()
    head = read_on(store).position
    if mover == "producer":
        log.produce(*reports("b"))
    elif mover == "rewrite":
        log.start_over(*reports("another"))
    else:
        other = log.open()
        other.append(*reports("b"), read_on(other).position)
    store.scan((), Scan.THOROUGH if mover != "koperta" else Scan.ROUTINE)
    with pytest.raises(HeadMoved):
        store.append(*reports("late"), head)
    assert "late" not in ids(read_on(log.open()).messages)


def test_racing_writers_each_land_once_under_a_number_of_their_own(log):
    def send(journal):
        for _ in range(5):
            write(journal, lambda number: report("build", msg_id=f"m{number}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, [journal_of(log) for _ in range(4)]))
    assert ids(journal_of(log).state.messages) == [f"m{number}" for number in range(1, 21)]


def test_the_second_reply_to_a_prompt_is_refused(log):
    log.produce(approval())
    first, second = journal_of(log), journal_of(log)
    replying.send(first, first.state.messages[0], Answer(decision="approved"))
    with pytest.raises(Closed, match="already approved"):
        replying.send(second, second.state.messages[0], Answer(decision="rejected", text="No."))


def test_the_tail_is_the_newest_messages_under_their_true_places(log):
    log.produce(*reports(*map(str, range(30))))
    whole, store = read_on(log.open()).messages, log.open()
    read_on(store, limit=1)
    tail = [(message.where, message.id) for message in store.tail(3)]
    known = [(message.where, message.id) for message in whole]
    assert tail in (known[-3:], known[:1])  # a store may offer only what it has loaded


@pytest.mark.parametrize("padding", [0, 20_000])
def test_the_tail_can_be_read_whole_before_the_rest_is_loaded(log, padding):
    log.produce(*(report("etap1", msg_id=f"m{n}", text="ż" * padding) for n in range(30)))
    store = log.open()
    read_on(store, limit=1)
    tail = store.tail(3)
    assert tail
    assert [json.loads(store.raw(m.where))["msg_id"] for m in tail] == [m.id for m in tail]
