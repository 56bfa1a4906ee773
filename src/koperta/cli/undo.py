"""`koperta undo` and `koperta commit`, which act on a run's changes for the user."""

import time
from argparse import Namespace

from koperta.approval.run_actions import Preview, RunActions, describe, run_to_act_on
from koperta.checkpoints.undo import Refused
from koperta.cli.control import confirm
from koperta.cli.output import Exit, complain, if_printable, is_confirmed, say, say_outcome
from koperta.control.proposals import propose_restoring
from koperta.review.pages.changed_files import file_set
from koperta.review.pages.page import PageMaker
from koperta.store.agents import require_person
from koperta.supervisor.local_run import LocalRun
from koperta.text import counted, duration, one_line

_SIGNS = {"added": "+", "removed": "-", "context": " ", "code": " ", "gap": "⋯ "}


def undo(options: Namespace) -> int:
    if not options.list:
        require_person("undo")
    run = run_to_act_on(options.path)
    actions = RunActions(run)
    if options.list:
        return _list(actions)
    if restoring := propose_restoring(run):
        return confirm(lambda: restoring, options.yes)
    try:
        preview = actions.preview_redo() if options.redo else actions.preview_undo(options.to or "")
        if not preview.comparison.changes:
            actions.do_undo()  # One that was killed after its last file has only to be closed.
            advice = "" if options.redo else "To go further back, see --list and --to."
            return _say_nothing(preview, advice)
        _show(run, preview)
        if not (options.yes or is_confirmed(f"{one_line(preview.title)}?")):
            say("Nothing was changed. To go ahead, add --yes.")
            return Exit.NO
        done = actions.do_undo()
    except Refused as refusal:
        complain(str(refusal))
        return Exit.NO
    say_outcome(one_line(done) + ("" if options.redo else " --redo takes this back."))
    return Exit.OK


def commit(options: Namespace) -> int:
    require_person("commit")
    actions = RunActions(run_to_act_on(options.path))
    try:
        preview = actions.preview_commit()
        if not preview.comparison.changes:
            return _say_nothing(preview, "")
        done = actions.do_commit(options.message, is_on_terminal=True)
    except Refused as refusal:
        complain(str(refusal))
        return Exit.NO
    with if_printable():
        say(done)
        _say_left(preview)
    return Exit.OK


def _list(actions: RunActions) -> int:
    checkpoints = actions.checkpoints()
    for checkpoint in checkpoints:
        age = f"{duration(time.time() - checkpoint.time)} ago"
        failure = f" (failed: {checkpoint.problem})" if checkpoint.problem else ""
        say(f"{checkpoint.number:>4}  {age:<10} {one_line(describe(checkpoint) + failure)}")
    if not checkpoints:
        say("This run has no checkpoints.")
    return Exit.OK


def _show(run: LocalRun, preview: Preview) -> None:
    files = file_set(preview.comparison, PageMaker())
    say(one_line(f"{preview.title}, in {run.heading}", 600))
    for page in files.pages:
        say(f"\n── {one_line(page.name, 2000)}")
        say("\n".join(_SIGNS.get(line.role, "  ") + line.text for line in page.lines))
    added, removed = files.counts
    say(f"\n{counted(len(files.pages), 'file')}, +{added:,} −{removed:,}")
    _say_left(preview)


def _say_left(preview: Preview) -> None:
    for name, why in preview.left.items():
        say(f"Left {one_line(name, 2000)}: it {why}.")


def _say_nothing(preview: Preview, advice: str) -> int:
    say(f"{one_line(preview.nothing)} {advice}".strip())
    _say_left(preview)
    return Exit.NO if preview.left else Exit.OK
