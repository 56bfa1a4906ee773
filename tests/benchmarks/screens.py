"""Measures of the app: how soon it shows things, and what that costs."""

import random
import shutil
import time
from functools import partial
from itertools import chain, product
from statistics import median

from probe import PAGE_DOWN, SEND, Probe
from table import in_turns, p95, report, side_by_side
from workload import approval, envelope, lnav_settings, many_rules, plan, resume, tool_call

from koperta.rules.rules_file import parse_rules


def launch(bench):
    def compare(measure, path, rounds, peer, *peers_command, limit):
        commands = [(program, path) for program in bench.programs] + [(*peers_command, path)]
        *ours, theirs = in_turns(rounds, *(partial(_launch_time, *c) for c in commands))
        report(measure, ours, theirs, peer, limit)

    for count, rounds in ((1000, 21), (100_000, 9)):
        measure, path = (
            f"Launch to the newest message, {count:,} lines",
            bench.shared(count, ".jsonl").path,
        )
        compare(measure, path, rounds, "Toolong", bench.toolong, limit=1.0)
    if shutil.which("lnav"):
        lnav = ("lnav", "-I", lnav_settings(bench.folder / "lnav"))
        compare("Launch on 1,000 files", bench.shared(1000).path, 7, "lnav", *lnav, limit=None)


def _launch_time(*command):
    with Probe(*command) as probe:
        # A baseline that reads a whole run before it draws is slow on a busy machine.
        return probe.until("NEWEST", timeout=120) - probe.started


def latency(bench):
    for pace, count, gap in (("", 60, 0.2), (", 50 a second", 300, 0.02)):
        cases = [(bench.toolong, ".jsonl"), *product(bench.programs, (".jsonl", ""))]
        rounds = [
            [row_delays(p, bench.fresh(1000, suffix), count // 3, gap) for p, suffix in cases]
            for _ in range(3)
        ]
        theirs, *ours = (p95(list(chain(*delays))) for delays in zip(*rounds, strict=True))
        for store, figures in (("line", ours[::2]), ("file", ours[1::2])):
            report(f"Write of a {store} to visible row{pace}, p95", figures, theirs, "Toolong", 0.6)
        if not pace:
            prompts = [partial(_prompts_in_a_new_run, bench, p) for p in bench.programs]
            ours = list(map(p95, side_by_side(delays(60) for delays in prompts)))
            firsts = in_turns(5, *(partial(_only_sample, delays) for delays in prompts))
            report("Write to visible prompt, p95", ours, theirs, "Toolong's row", 1.0)
            report("Write to the first visible prompt", firsts, ours[0], "the p95", 2.0)


def _prompts_in_a_new_run(bench, program, count):
    return prompt_delays(program, bench.fresh(1000, ".jsonl"), count)


def _only_sample(delays):
    (delay,) = delays(1)
    return delay


def row_delays(program, run, count, gap):
    """Seconds from each write until that row, or a later one, is on the terminal."""
    delays, waiting, chance = [], [], random.Random(1)
    with Probe(program, run.path) as probe:
        probe.until("NEWEST")
        probe.rest(2)
        due = time.perf_counter()
        while len(delays) < count:
            if time.perf_counter() >= due and len(delays) + len(waiting) < count:
                marker = f"MARK{run.count}X"
                run.add(envelope(run.count, marker))
                waiting.append((marker.encode(), time.perf_counter()))
                due += gap * chance.uniform(0.5, 1.5)
            output = probe.read(min(0.01, max(0.001, due - time.perf_counter())))
            shown = max(
                (i + 1 for i, (marker, _) in enumerate(waiting) if marker in output), default=0
            )
            delays += [time.perf_counter() - written for _, written in waiting[:shown]]
            del waiting[:shown]
    return delays


def prompt_delays(program, run, count, shows="Approve", **changes):
    chance = random.Random(2)
    with Probe(program, run.path) as probe:
        probe.until("NEWEST")
        probe.rest(2)
        for _ in range(count):
            request = approval(run.count, f"q{run.count}", **changes)
            run.add(request)
            written = time.perf_counter()
            delay = probe.until(shows) - written
            probe.rest(0.15)
            run.add(resume(run.count, request["msg_id"]))
            probe.rest(chance.uniform(0.25, 0.4))
            yield delay


def memory(bench):
    def peak(program, suffix):
        with Probe(program, bench.shared(100_000, suffix).path) as probe:
            probe.until("NEWEST")
            probe.settle()
            return probe.peak_megabytes()

    theirs = peak(bench.toolong, ".jsonl")
    for store, suffix, limit in (("lines", ".jsonl", 1), ("files", "", 1.5)):
        ours = [peak(program, suffix) for program in bench.programs]
        report(f"Peak memory at 100,000 {store}", ours, theirs, "Toolong, lines", limit, "MB")


def scale(bench):
    def load(count):
        with Probe(bench.programs[0], bench.shared(count, ".jsonl").path) as probe:
            probe.until("NEWEST")
            probe.settle()
            return probe.cpu_seconds(), probe.peak_megabytes()

    (time_taken, peak), (tenfold_time, tenfold_peak) = load(100_000), load(1_000_000)
    report("Processor time for 1,000,000 lines", [tenfold_time], time_taken, "100,000", 11)
    report("Peak memory at 1,000,000 lines", [tenfold_peak], peak, "100,000", 5, "MB")


def review(bench):
    asks = {"user_message": "Plan: plan.md", "payload": {}}

    def with_plan(lines):
        run = bench.fresh(10)
        (run.path / "plan.md").write_text(plan(lines), "utf-8")
        return run

    def openings(program, lines):
        return prompt_delays(program, with_plan(lines), 15, "PLANTITLE", **asks)

    def pages(program, lines):
        run = with_plan(lines)
        run.add(approval(run.count, "scrolled", **asks))
        with Probe(program, run.path) as probe:
            probe.until("PLANTITLE")
            probe.rest(1)
            for _ in range(min(20, lines // 40)):
                delay = probe.key_delay(PAGE_DOWN, "Iteracja")
                probe.rest(0.08)
                yield delay

    for measure, delays in (
        ("Write to open prompt with a 2,000-line plan", openings),
        ("Page down in that plan", pages),
    ):
        ours = list(map(median, side_by_side(delays(program, 2000) for program in bench.programs)))
        report(measure, ours, median(delays(bench.programs[0], 200)), "200 lines")


def sending(bench):
    def delays(program, count):
        run = bench.fresh(count, ".jsonl")
        with Probe(program, run.path) as probe:
            probe.until("NEWEST")
            probe.settle()
            for _ in range(15):
                run.add(approval(run.count, f"q{run.count}"))
                probe.until("Approve")
                probe.rest(0.6)
                probe.key_delay("a", "Send approval")
                delay = probe.key_delay(SEND, "Sent")
                probe.rest(0.2)
                yield delay

    ours = list(map(median, side_by_side(delays(program, 100_000) for program in bench.programs)))
    short = median(delays(bench.programs[0], 1000))
    report("Send key to reply on screen, 100,000 lines", ours, short, "1,000")


def rules(bench):
    """No rule fits, which is the most work. A prompt is counted only once it has been judged."""
    run, path = bench.fresh(0, ".jsonl"), bench.folder / "home" / "rules.toml"
    run.add(*(tool_call(n, f"git log -{n} --oneline | tail -{n}") for n in range(200)))
    path.parent.mkdir(exist_ok=True)

    def launch_with(text):
        if text:
            path.write_text(text)
        with Probe(bench.programs[0], run.path) as probe:
            shown = probe.until("1 of 200") - probe.started
        path.unlink(missing_ok=True)
        return shown

    text = many_rules(2000, run.path.parent)
    assert len(parse_rules(text, path)) == 2000, "a faulty file would cost nothing"
    ours, theirs = in_turns(9, partial(launch_with, text), partial(launch_with, ""))
    report("Launch to 200 waiting prompts with 2,000 rules", [ours], theirs, "no rules", 1.5)
