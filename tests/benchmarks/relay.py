"""Measures of runs on other machines: 50 relays with 200 runs, on its own loopback server."""

import multiprocessing
import os
import random
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from probe import Probe
from table import p95, report, report_share
from workload import Run, approval, envelope, resume

sys.path.append(str(Path(__file__).parents[1]))
from support.redis_server import RedisServer

RUNS_EACH, MESSAGES_EACH = 4, 50
IDLE_SECONDS = 12


def relay(bench, relays=50, writes=30):
    program = bench.programs[0]
    machines = [
        [
            Run(bench.folder / f"relayed/m{machine}/.koperta/r{number}", MESSAGES_EACH)
            for number in range(RUNS_EACH)
        ]
        for machine in range(relays)
    ]
    projects = [runs[0].path.parents[1] for runs in machines]
    runs = [run for runs in machines for run in runs]
    scale = f"{relays} relays and {len(runs)} runs"
    with RedisServer(bench.folder) as server:
        empty = _totals(server)
        with _relays(server, projects):
            _await_messages(server, len(runs) * MESSAGES_EACH)
            _server_costs(server, runs, relays, empty)
            with _settled_app(program, *projects) as probe:
                near = p95(_prompt_delays(probe, runs, writes))
            with _settled_app(program, server.url) as probe:
                far = p95(_prompt_delays(probe, runs, writes))
                probe.rest(3)
                idle = probe.share_of_a_core(IDLE_SECONDS)
    report(f"Write to far prompt, {scale}, p95", [far], near, "the same runs, local", 2)
    report_share(f"Idle on {scale}", [idle], 0.02)


@contextmanager
def _relays(server, projects):
    """Each is the real command in a process of its own, forked to spare fifty sets of imports."""
    import koperta.cli.relay  # noqa: F401

    start = multiprocessing.get_context("fork").Process
    processes = [start(target=_run_relay, args=(server.url, project)) for project in projects]
    try:
        for process in processes:
            process.start()
        yield
    finally:
        for process in filter(lambda process: process.pid, processes):
            process.kill()
            process.join()


def _run_relay(url, project):
    from koperta.cli.main import main

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    main(["relay", url, str(project), "--name", project.name])


def _await_messages(server, count):
    deadline = time.monotonic() + 60
    while True:
        logs = [key for key in server.command("KEYS", "*:log:*") if not key.endswith(b":next")]
        if sum(server.command("XLEN", key) - 1 for key in logs) >= count:
            return
        if time.monotonic() > deadline:
            raise TimeoutError("the relays never published every message")
        time.sleep(0.5)


@contextmanager
def _settled_app(program, *places):
    with Probe(program, *places) as probe:
        probe.until("koperta")
        probe.rest(2)
        probe.settle()
        yield probe


def _prompt_delays(probe, runs, count):
    chance = random.Random(3)
    for number in range(count + 2):
        run = chance.choice(runs)
        request = approval(run.count, f"q{run.count}", user_message=f"ASKED{number}X")
        run.add(request)
        written = time.perf_counter()
        delay = probe.until(request["user_message"]) - written
        probe.rest(0.15)
        run.add(resume(run.count, request["msg_id"]))
        probe.rest(chance.uniform(0.25, 0.4))
        if number >= 2:  # the first prompts load code
            yield delay


def _totals(server):
    lines = server.command("INFO", "stats", "memory", "cpu").decode().splitlines()
    info = dict(line.split(":", 1) for line in lines if ":" in line)
    return {
        "commands": int(info["total_commands_processed"]),
        "bytes": int(info["total_net_input_bytes"]) + int(info["total_net_output_bytes"]),
        "µs": (float(info["used_cpu_sys"]) + float(info["used_cpu_user"])) * 1e6,
        "memory": int(info["used_memory"]),
    }


def _server_costs(server, runs, relays, empty):
    """What a relay, a message and a reader cost the server, from its own counters."""
    from koperta.relay.source import ServerSource
    from koperta.relay.url import parse_url

    def spent(work=lambda: None, seconds=6):
        before, end = _totals(server), time.monotonic() + seconds
        work()
        time.sleep(max(0.0, end - time.monotonic()))
        return {name: value - before[name] for name, value in _totals(server).items()}

    def write_messages():
        for number in range(count):
            run = runs[number % len(runs)]
            run.add(envelope(run.count, f"n{run.count}"))
            time.sleep(0.02)

    def show(measure, more, less, share):
        units = ("commands", "bytes", "µs")
        costs = (f"{(more[unit] - less.get(unit, 0)) / share:,.1f} {unit}" for unit in units)
        print(f"| Server: {measure} | {', '.join(costs)} | | | | |", flush=True)

    count, source = 200, ServerSource(parse_url(server.url), timeout_s=1)
    memory = (_totals(server)["memory"] - empty["memory"]) / 1e6
    print(
        f"| Server: memory for {len(runs) * MESSAGES_EACH:,} messages | {memory:.1f} MB | | | | |"
    )
    idle, writing = spent(), spent(write_messages)
    source.call_roll()
    source.listen(lambda run: None)
    idle_and_read, writing_and_read = spent(), spent(write_messages)
    source.close()
    show("an idle relay, each second", idle, {}, relays * 6)
    show("an idle reader, each second", idle_and_read, idle, 6)
    show("a message published", writing, idle, count)
    show("a message published and read once", writing_and_read, idle_and_read, count)
