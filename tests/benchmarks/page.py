"""The measure of the page: how soon a prompt shows in a browser, beside the app."""

import random
import re
import shutil
import sys
import time
from statistics import median

from probe import Probe
from table import report
from workload import approval, conversations, resume

_ROUNDS = 30
# This notes the first frame that holds the text.
_AWAIT_TEXT = """text => { window.shownAt = new Promise(resolve => {
    const main = document.querySelector("main");
    const observer = new MutationObserver(() => {
        if (!main.textContent.includes(text)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(Date.now() / 1000));
    });
    observer.observe(main, {childList: true, subtree: true});
}) }"""


def page(bench):
    if not shutil.which("chromium"):
        print("The page is not measured: chromium is not installed.", file=sys.stderr)
        return
    program, others = bench.programs[0], conversations(bench.folder / "served", 1999)
    ours, theirs = _on_the_page(bench, program, others), _in_the_app(bench, program, others)
    report("Write to a prompt on the page, 2,000 runs", [ours], theirs, "the app", 1.5)


def _delays(run, probe, before_write, shown_at):
    chance = random.Random(3)
    probe.rest(3)
    probe.settle()
    for _ in range(_ROUNDS):
        marker = f"ASK{run.count}X"
        before_write(marker)
        run.add(approval(run.count, marker))
        written = time.time()
        yield shown_at(marker) - written
        probe.rest(0.15)
        run.add(resume(run.count, marker))
        probe.rest(chance.uniform(0.4, 0.6))


def _in_the_app(bench, program, others):
    def shown_at(marker):
        probe.until(marker, timeout=120)  # On a busy machine it may still be reading the runs.
        return time.time()

    run = bench.fresh(10, ".jsonl")
    with Probe(program, others, run.path) as probe:
        return median(_delays(run, probe, lambda _: None, shown_at))


def _on_the_page(bench, program, others):
    from playwright.sync_api import sync_playwright

    run = bench.fresh(10, ".jsonl")
    with (
        Probe(program, "serve", others, run.path, "--port", 0) as probe,
        sync_playwright() as driver,
    ):
        while not (link := re.search(rb"(http\S+/pair#\S+)\s", probe.read(1))):
            pass
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 360, "height": 640}, is_mobile=True)
        tab.goto(link[1].decode())
        tab.click("#send")
        tab.wait_for_selector("[data-online=true]")
        delays = _delays(
            run,
            probe,
            lambda text: tab.evaluate(_AWAIT_TEXT, text),
            lambda _: tab.evaluate("shownAt"),
        )
        return median(delays)
