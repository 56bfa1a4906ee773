"""Measures of how long a key waits for its effect to show, while the app has much else to do."""

import math
import time
from functools import partial

from checkpoints import await_checkpoints, large_repository, source_file
from probe import HELP, PAGE_DOWN, PAGE_UP, SEND, Probe
from table import in_turns, report_wait
from transcripts import long_transcript, new_conversation, run_hook
from workload import approval, conversations

from koperta.system.locks import holding

LONGEST_WAIT = 0.05
_CURSOR = "▌"  # A list that has moved draws its cursor again.
_HEADER = "✉ koperta"  # The name alone is also in the window's title, before any frame.
_EMPTY_FILTER = "action:test"  # This is part of the example in the empty field.


def _report(when, waits):
    report_wait(f"Longest wait of a key {when}", [max(waits)], LONGEST_WAIT)


def _compare(bench, when, waits_of):
    """One launch's longest wait is too much a matter of chance to compare two programs by."""
    longest = [lambda p=program: max(waits_of(p)) for program in bench.programs]
    report_wait(f"Longest wait of a key {when}", in_turns(5, *longest), LONGEST_WAIT)


def _key_waits(probe, rounds, *presses):
    """Each of `presses` is a key, and a text by which its effect shows."""
    for key, shows in presses * rounds:
        yield probe.key_delay(key, shows)
        probe.rest(0.08)


def _help_waits(probe, rounds, heading="Main screen"):
    """Opening and closing the help works on every screen, and draws all of it each time."""
    return _key_waits(probe, rounds, (HELP, heading), ("q", _HEADER))


def _typing_waits(probe, seconds):
    """Types letters that occur nowhere else on the screen, and times their echo."""
    end, letter = time.perf_counter() + seconds, ord("ƀ")
    while time.perf_counter() < end:
        try:
            yield probe.key_delay(chr(letter), chr(letter))
        except TimeoutError:
            yield math.inf
            return
        letter += 1
        probe.rest(0.1)


def _search_waits(probe):
    """Nothing has these letters, so each of them starts a search through all that there is."""
    yield from _key_waits(probe, 1, ("/", _EMPTY_FILTER))
    yield from _typing_waits(probe, 2)


def keys_in_a_load(bench):
    def waits(program, suffix):
        with Probe(program, bench.shared(100_000, suffix).path) as probe:
            probe.until(_HEADER)
            probe.rest(0.1)
            yield from _help_waits(probe, 12)

    for store, suffix in (("lines", ".jsonl"), ("files", "")):
        _compare(bench, f"during a load of 100,000 {store}", partial(waits, suffix=suffix))


def keys_in_a_prompt(bench):
    _compare(bench, "during a large diff", partial(_waits_in_a_diff, bench))
    _compare(bench, "during a held lock", partial(_waits_on_a_lock, bench))


def _waits_in_a_diff(bench, program):
    run = bench.fresh(10)
    rows = [f"sensor-{n % 120},ok" for n in range(9000)]
    (run.path / "data.txt").write_text("\n".join(rows), "utf-8")
    run.add(approval(run.count, "q", user_message="Load data.txt?"))
    with Probe(program, run.path) as probe:
        probe.until("sensor-1,")
        probe.rest(1)
        probe.key_delay("r", "Reason")
        changed = (row if n % 2 else f"sensor-{n},broken" for n, row in enumerate(rows))
        (run.path / "data.txt").write_text("\n".join(changed), "utf-8")
        yield from _typing_waits(probe, 3)


def _waits_on_a_lock(bench, program):
    run = bench.fresh(10)
    run.add(approval(run.count, "q"))
    with Probe(program, run.path) as probe, holding(run.path / ".koperta-write.lock", 1):
        probe.until("Approve")
        probe.rest(1)
        probe.key_delay("a", "Send approval")
        probe.send(SEND)
        probe.rest(0.2)
        yield probe.key_delay(HELP, "In a prompt")


def keys_in_a_transcript(bench):
    with new_conversation(bench, long_transcript(bench, 200)) as probe:
        probe.until("Conversation with")
        _report("as a 200 MB transcript opens", _help_waits(probe, 4))
        _report("as it scrolls", _key_waits(probe, 30, (PAGE_UP, _CURSOR)))
        _report("as it is searched", _search_waits(probe))


def keys_in_a_review(bench):
    project, program = bench.folder / "reviewed", bench.programs[0]
    large_repository(project, 5000)
    run_hook(program, project, "UserPromptSubmit", prompt="Go")
    await_checkpoints(project)
    for number in range(0, 5000, 10):
        source_file(project, number).write_text(f"class C{number} {{}}\nclass D {{}}\n" * 20)
    run_hook(program, project, "Stop", last_assistant_message="NEWEST")
    await_checkpoints(project)
    with Probe(program, project) as probe:
        probe.until("NEWEST")
        probe.rest(2)
        waits = [*_key_waits(probe, 1, ("R", "Review ·")), *_help_waits(probe, 8, "In a document")]
        probe.key_delay(HELP, "In a document")
        probe.key_delay("q", "f10.cs")  # This waits until all is compared, and does not count.
        probe.rest(0.1)
        waits += _key_waits(probe, 10, ("]", _CURSOR))
        _report("as the review of a turn is compared and read", waits)


def keys_on_the_board(bench):
    with Probe(bench.programs[0], conversations(bench.folder / "board", 2000)) as probe:
        probe.until(_HEADER)
        probe.rest(0.1)
        _report("as a board of 2,000 runs loads", _help_waits(probe, 12))
        probe.settle()
        scrolling = _key_waits(probe, 10, (PAGE_DOWN, _CURSOR), ("j", _CURSOR))
        _report("as it scrolls and is searched", [*scrolling, *_search_waits(probe)])
