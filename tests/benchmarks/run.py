"""Measures koperta beside Toolong, jq and lnav, and prints a Markdown table. Linux only."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import checkpoints
import commands
import keys
import page
import patches
import relay
import screens
import transcripts
from table import HEADER
from workload import Run

MEASURES = {
    measure.__name__: measure
    for measure in (
        screens.launch,
        screens.latency,
        keys.keys_in_a_load,
        keys.keys_in_a_prompt,
        keys.keys_in_a_transcript,
        keys.keys_in_a_review,
        keys.keys_on_the_board,
        screens.review,
        screens.sending,
        screens.memory,
        screens.scale,
        transcripts.transcript,
        screens.rules,
        patches.patch,
        commands.status,
        commands.writes,
        commands.hook,
        checkpoints.checkpoints,
        commands.idle,
        relay.relay,
        page.page,
    )
}


class Bench:
    """The programs to measure, and the runs to measure them on."""

    def __init__(self, folder, toolong, baseline):
        self.folder, self.toolong = folder, toolong
        self.programs = [Path(sys.executable).with_name("koperta"), *filter(None, [baseline])]
        self.shared = cache(lambda count, suffix="": self.fresh(count, suffix))

    def fresh(self, count, suffix=""):
        return Run(Path(tempfile.mkdtemp(dir=self.folder), f"run{suffix}"), count)


def install_toolong(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "toolong"], check=True, stdout=sys.stderr)
    return folder / "bin/tl"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolong", type=Path, help="an installed `tl`; default: install one")
    parser.add_argument("--baseline", type=Path, help="another installed koperta to measure too")
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    options = parser.parse_args()
    if not shutil.which("jq") or not set(options.measures) <= set(MEASURES):
        parser.error("jq must be installed, and each MEASURE one of those that --help lists")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        toolong = options.toolong or install_toolong(folder / "toolong")
        bench = Bench(folder, toolong, options.baseline and options.baseline.absolute())
        os.environ |= {"HOME": name, "KOPERTA_HOME": str(folder / "home")}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        # Hooks take their caller for the agent, and `serve` refuses what an agent has started.
        client = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        os.environ["CLAUDE_PID"] = str(client.pid)
        print(HEADER)
        for measure in options.measures or MEASURES:
            MEASURES[measure](bench)


if __name__ == "__main__":
    main()
