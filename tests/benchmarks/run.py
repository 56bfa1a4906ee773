"""Measures koperta beside Toolong, jq and lnav, and prints a Markdown table. Linux only.

python tests/benchmarks/run.py [--toolong PATH_TO_TL] [MEASURE...]
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import median, quantiles

from probe import Probe
from workload import Run, approval, envelope, lnav_settings, plan, resume

KOPERTA = Path(sys.executable).with_name("koperta")
IDLE_SECONDS = 30


def report(measure, ours, theirs, peer, limit, unit="ms"):
    ratio = ours / theirs
    scale = 1000 if unit == "ms" else 1
    verdict = "" if limit is None else f"≤ {limit}× {'met' if ratio <= limit else '**missed**'}"
    cells = [measure, f"{ours * scale:,.0f} {unit}", f"{theirs * scale:,.0f} {unit} ({peer})"]
    print("|", " | ".join([*cells, f"{ratio:.2f}×", verdict]), "|", flush=True)


def report_share(measure, share, limit):
    verdict = f"≤ {limit:.1%} {'met' if share <= limit else '**missed**'}"
    print(f"| {measure} | {share:.2%} | one core | | {verdict} |", flush=True)


def p95(samples):
    return quantiles(samples, n=20)[-1]


def in_turns(rounds, *measures):
    """Medians, taken in turns so that a slow spell of the machine hits all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*results[1:], strict=True)]


def launch_time(*command):
    with Probe(*command) as probe:
        return probe.until("NEWEST") - probe.started


def command_time(*command):
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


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


def prompt_delays(run, count, shows="Approve", **changes):
    delays, chance = [], random.Random(2)
    with Probe(KOPERTA, run.path) as probe:
        probe.until("NEWEST")
        probe.rest(2)
        for _ in range(count):
            request = approval(run.count, f"q{run.count}", **changes)
            run.add(request)
            written = time.perf_counter()
            delays.append(probe.until(shows) - written)
            probe.rest(0.2)
            run.add(resume(run.count, request["msg_id"]))
            probe.rest(chance.uniform(0.4, 0.6))
    return delays


def key_delay(probe, keys, shows):
    probe.send(keys)
    pressed = time.perf_counter()
    return probe.until(shows) - pressed


class Benchmark:
    def __init__(self, folder, toolong):
        self.folder, self.toolong = folder, toolong
        self.shared = cache(lambda count, suffix="": self.fresh(count, suffix))

    def fresh(self, count, suffix=""):
        return Run(Path(tempfile.mkdtemp(dir=self.folder), f"run{suffix}"), count)

    def launch(self):
        lines, files = self.shared(1000, ".jsonl").path, self.shared(1000).path
        times = in_turns(
            11, lambda: launch_time(KOPERTA, lines), lambda: launch_time(self.toolong, lines)
        )
        report("Launch to the newest message, 1,000 lines", *times, "Toolong", 1.0)
        if shutil.which("lnav"):
            lnav = ("lnav", "-I", lnav_settings(self.folder / "lnav"), files)
            times = in_turns(11, lambda: launch_time(KOPERTA, files), lambda: launch_time(*lnav))
            report("Launch on a folder of 1,000 files", *times, "lnav", 0.25)

    def latency(self):
        for pace, count, gap in (("", 80, 0.25), (", 50 a second", 500, 0.02)):
            theirs = p95(row_delays(self.toolong, self.fresh(1000, ".jsonl"), count, gap))
            for store, suffix in (("line", ".jsonl"), ("file", "")):
                ours = p95(row_delays(KOPERTA, self.fresh(1000, suffix), count, gap))
                report(
                    f"Write of a {store} to visible row{pace}, p95", ours, theirs, "Toolong", 0.6
                )
            if not pace:
                ours = p95(prompt_delays(self.fresh(1000, ".jsonl"), 40))
                report("Write to visible prompt, p95", ours, theirs, "Toolong's row", 1.5)

    def status(self):
        runs = [
            self.shared(count, suffix).path
            for count in (100_000, 10_000)
            for suffix in (".jsonl", "")
        ]
        measures = [
            lambda path=path: command_time(KOPERTA, "status", path, "--json") for path in runs
        ]
        lines, files, fewer_lines, fewer_files, jq = in_turns(
            5, *measures, lambda: command_time("jq", "-c", ".msg_id", runs[0])
        )
        report("`status` on 100,000 lines", lines, jq, "jq", 2)
        report("`status` on 100,000 files", files, jq, "jq on the lines", 3)
        report("`status`, 100,000 against 10,000 lines", lines, fewer_lines, "10,000", 12)
        report("`status`, 100,000 against 10,000 files", files, fewer_files, "10,000", 12)

    def memory(self):
        def load(program, count, suffix=".jsonl"):
            with Probe(program, self.shared(count, suffix).path) as probe:
                seconds = probe.until("NEWEST") - probe.started
                probe.rest(5)
                return seconds, probe.peak_megabytes()

        large, small = load(KOPERTA, 100_000), load(KOPERTA, 10_000)
        theirs = load(self.toolong, 100_000)
        report("Peak memory at 100,000 lines", large[1], theirs[1], "Toolong", 1.5, "MB")
        files = load(KOPERTA, 100_000, "")
        report(
            "Peak memory at 100,000 files", files[1], theirs[1], "Toolong on the lines", 1.5, "MB"
        )
        report("App's load, 100,000 against 10,000 lines", large[0], small[0], "10,000", 12)
        report("App's memory, 100,000 against 10,000 lines", large[1], small[1], "10,000", 12, "MB")
        report("Launch to the newest message, 100,000 lines", large[0], theirs[0], "Toolong", None)

    def long_run(self):
        def help_delays(probe, count):
            delays = []
            for _ in range(count):
                delays.append(key_delay(probe, "?", "Main screen"))
                probe.rest(0.05)
                key_delay(probe, "q", "koperta")
                probe.rest(0.05)
            return delays

        with Probe(KOPERTA, self.shared(100_000).path) as probe:
            probe.until("reading")
            probe.rest(0.5)
            loading = help_delays(probe, 8)
            probe.until("NEWEST")
            probe.rest(1)
            report(
                "A key during a long load, median",
                median(loading),
                median(help_delays(probe, 8)),
                "afterwards",
                None,
            )
        large, small = (median(self._reply_delays(count)) for count in (100_000, 1000))
        report("Send key to reply on screen, 100,000 lines", large, small, "1,000", None)

    def _reply_delays(self, count):
        run = self.fresh(count, ".jsonl")
        with Probe(KOPERTA, run.path) as probe:
            probe.until("NEWEST")
            for _ in range(7):
                run.add(approval(run.count, f"q{run.count}"))
                probe.until("Approve")
                probe.rest(0.6)
                key_delay(probe, "a", "Send approval")
                yield key_delay(probe, "\x13", f"Sent: approved q{run.count - 1}")

    def review(self):
        def measure(lines):
            run = self.fresh(10)
            (run.path / "plan.md").write_text(plan(lines), "utf-8")
            asks = {"user_message": "Plan: plan.md", "payload": {}}
            opening = median(prompt_delays(run, 7, "PLANTITLE", **asks))
            run.add(approval(run.count, "scrolled", **asks))
            with Probe(KOPERTA, run.path) as probe:
                probe.until("PLANTITLE")
                probe.rest(1)
                pages = []
                for _ in range(min(40, lines // 40)):
                    pages.append(key_delay(probe, "\x1b[6~", "Iteracja"))
                    probe.rest(0.08)
            return opening, median(pages)

        long, short = measure(2000), measure(200)
        report("Write to open prompt with a 2,000-line plan", long[0], short[0], "200 lines", None)
        report("Page down in that plan", long[1], short[1], "200 lines", None)

    def idle(self):
        def share(*command, shows="NEWEST"):
            with Probe(KOPERTA, *command) as probe:
                if shows:
                    probe.until(shows)
                probe.rest(3)
                return probe.share_of_a_core(IDLE_SECONDS)

        report_share("Idle on a folder of 10,000 files", share(self.shared(10_000).path), 0.015)
        runs = [self.fresh(200).path for _ in range(20)]
        report_share("Idle on 20 runs of 200 files", share(*runs), 0.02)
        report_share(
            "`ask` while it waits", share("ask", runs[0], "--approval", "?", shows=""), 0.01
        )
        waited = self.fresh(200)
        waited.add(approval(200, "q"))
        report_share("`wait` while it waits", share("wait", waited.path, shows=""), 0.01)


def install_toolong(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "toolong"], check=True, stdout=sys.stderr)
    return folder / "bin/tl"


def main():
    measures = ["launch", "latency", "status", "memory", "long_run", "review", "idle"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolong", type=Path, help="an installed `tl`; default: install one")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(measures))
    options = parser.parse_args()
    if not shutil.which("jq") or not set(options.measures) <= set(measures):
        parser.error("jq must be installed, and each MEASURE one of those that --help lists")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        benchmark = Benchmark(folder, options.toolong or install_toolong(folder / "toolong"))
        os.environ |= {"HOME": name, "KOPERTA_HOME": str(folder / "home")}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print("| Measure | koperta | Against | Ratio | Target |\n|---|---|---|---|---|")
        for measure in options.measures or measures:
            getattr(benchmark, measure)()


if __name__ == "__main__":
    main()
