"""What a release stored of started and discarded agents still opens."""

import shutil

from support.commands import ROOT

from koperta.adapters.coding.agent import load_agent
from koperta.control import discarding
from koperta.hooks import place
from koperta.store import conversations

STORED = ROOT / "tests" / "stored" / "control-1"


def test_a_started_run_is_found_by_its_conversation_and_its_discard_is_known(tmp_path):
    agent = load_agent("codex")
    run = place.new_place(agent, tmp_path, "codex-8a9beb67-24a4-4116-a33b-620604c79262")
    place.prepare(run)
    (conversations.shelf() / ".started").mkdir()
    shutil.copy(STORED / "started.json", conversations.shelf() / ".started" / "codex-session")
    shutil.copy(STORED / "discarded.json", run.folder / ".hooks")
    assert place.started_run(agent, "codex-session") == run
    worktree, base, _, checkpoint = discarding.find(run)
    assert (worktree.branch, base, checkpoint) == ("fix-the-vat", "main", 3)
