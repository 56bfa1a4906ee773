"""The quick way of reading an envelope gives what the thorough way gives."""

import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from support.runs import report

from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.message import read_message
from koperta.protocol.times import read_time

ODD = ["", " a", "NULL", "ż\ud800", "user", "needs_user", "error.critical", "2026-13-05; 09-12-11"]
SCALARS = st.sampled_from([*ODD, None, True, 0, 1.5, 10**30, 1e308, float("inf")])
VALUES = SCALARS | st.dictionaries(st.sampled_from(["reason", "iteracja", "koperta"]), SCALARS)


def outcome(raw):
    try:
        return repr({**msgspec.structs.asdict(read_message(raw, "a", "b")), "raw": None})
    except NotAnEnvelope as error:
        return str(error)


@given(st.dictionaries(st.sampled_from([*report("etap1"), "From"]), VALUES, max_size=2))
def test_both_ways_agree(changes):
    raw = json.dumps(report("etap1") | changes).encode()
    assert repr(decode(raw)) == repr(json.loads(raw))
    # msgspec reads only UTF-8, so the same envelope in UTF-16 takes the thorough way.
    assert outcome(raw) == outcome(raw.decode().encode("utf-16"))


def test_each_second_of_a_minute_is_its_own():
    stamps = [f"2026-10-05; 09-12-{second:02}" for second in (0, 59, 60)]
    start = read_time("2026-10-05T09:12:00")
    assert list(map(read_time, stamps)) == [start, start + 59, None]
