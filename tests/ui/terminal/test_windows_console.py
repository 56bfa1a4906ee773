"""The app in a Windows console, judged by what it writes to disk, since Wine cannot draw it."""

import json
import subprocess
import sys
import time

import pytest
from support.commands import KOPERTA, ROOT, eventually
from support.platforms import windows_only
from support.runs import approval

pytestmark = windows_only

BACKSPACE, CTRL_S = "\x7f", "\x13"


@pytest.fixture
def type_reason(run, spawn, home):
    """Opens an approval and chooses to reject it. Returns a function that types."""
    run.add(approval())
    program = ROOT / "tests" / "support" / "windows_console.py"
    flags = subprocess.CREATE_NO_WINDOW
    console = spawn(program, KOPERTA, run.project, program=sys.executable, creationflags=flags)

    def type_(text):
        print(json.dumps(text), file=console.stdin, flush=True)

    def has_draft():
        # The first `r` that counts rejects, and the later ones are typed as the reason.
        type_("r")
        time.sleep(1)  # a quicker hand would be taken for a held key
        return any(b'"rr' in path.read_bytes() for path in home.glob("state/drafts/**/*.json"))

    try:
        eventually(has_draft)
        type_(BACKSPACE * 30)
        yield type_
    finally:
        console.stdin.close()
        console.wait(30)


def sent_words(run):
    return eventually(run.replies)[0]["payload"]["user_answer"]


def test_a_rejection_in_polish_arrives_whole(run, type_reason):
    type_reason(f"zażółć gęślą jaźń{CTRL_S}")
    assert sent_words(run) == "Rejected. zażółć gęślą jaźń"


def test_an_emoji_may_straddle_two_reads_of_the_console(run, type_reason):
    # With and without the odd letter, so that some emoji is cut wherever the reads end.
    pasted = "🙂" * 600 + "x" + "🙂" * 600
    type_reason(f"\x1b[200~{pasted}\x1b[201~{CTRL_S}")
    assert sent_words(run) == f"Rejected. {pasted}"


def test_half_an_emoji_costs_no_other_key(run, type_reason):
    type_reason(f"a\ud83db{CTRL_S}")
    assert sent_words(run) == "Rejected. a\ufffdb"
