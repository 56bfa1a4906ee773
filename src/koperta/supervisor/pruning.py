"""Finds and removes old finished conversations."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from koperta.checkpoints.pruning import all_series, last_used
from koperta.checkpoints.series import Series
from koperta.errors import KopertaError, cause_of
from koperta.home import rules_path
from koperta.protocol.naming import is_message_name
from koperta.protocol.vocabulary import UNDO_LEAD, Decision
from koperta.rules.rules_file import remove_rules_of
from koperta.store import conversations
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.sources import Source
from koperta.supervisor.supervisor import Supervisor
from koperta.system.files import retry_if_locked

_ON_ITS_WAY_OUT = ".pruned-"  # A hidden name keeps a half-removed folder from being a run.


def old_conversations(source: Source, before: float) -> Iterator[LocalRun]:
    """Read the conversations that koperta recorded and that are that old."""
    for run in source.find_new_runs():
        if not (isinstance(run, LocalRun) and _is_recorded_conversation(run)):
            continue
        if run.journal.store.changed_at() < before:
            run.refresh()
            yield run


def old_checkpoints(
    place: Path | None, before: float, leaving: list[LocalRun], kept: list[LocalRun]
) -> list[Series]:
    """List those of the runs that leave, and the old ones at a place, or with None anywhere."""
    gone, staying = ({run.location.path for run in runs} for runs in (leaving, kept))

    def is_old_here(series: Series) -> bool:
        is_here = place is None or place in (series.project, series.run, *series.run.parents)
        if not is_here or series.run in staying or last_used(series) >= before:
            return False
        # A result that still waits for its answer is shown against them.
        runs = Supervisor.read(series.run).runs if series.run.exists() else []
        return not any(run.open_prompts for run in runs)

    return [series for series in all_series() if series.run in gone or is_old_here(series)]


def why_kept(run: LocalRun) -> str:
    """Why an old conversation must stay, as the end of a sentence. Empty if it may go."""
    state = run.state
    if run.open_prompts:
        return "it has an open prompt"
    if run.unreadable:
        return "part of it cannot be read"
    if state.process and not run.absence.agent:
        return "its agent is still open"
    unheard = (reply.verdict for reply in state.prompts.undelivered.values())
    if any(v.decision is Decision.MESSAGE and not v.answer.startswith(UNDO_LEAD) for v in unheard):
        return "a message of yours is not delivered yet"
    return ""


def remove(run: LocalRun) -> None:
    """Remove a conversation, unless it has changed since it was read. Raises KopertaError."""
    folder, known = run.location.path, len(run.state.messages)
    aside = folder.with_name(f"{_ON_ITS_WAY_OUT}{os.urandom(4).hex()}-{folder.name}")
    names = {message.where for message in run.state.messages}
    try:
        run.refresh()
        if len(run.state.messages) != known or why_kept(run):
            raise KopertaError("it has come to life again")
        retry_if_locked(lambda: folder.rename(aside))
        # No lock can be held across the move on Windows, so look once more for a late arrival.
        if _message_names(aside) - names and not folder.exists():
            retry_if_locked(lambda: aside.rename(folder))
            raise KopertaError("it has come to life again")
        retry_if_locked(lambda: shutil.rmtree(aside))
        if run.location.is_in_state_folder:
            conversations.forget(folder.name)
            with suppress(KopertaError):  # A rule that stays in a faulty file harms nothing.
                remove_rules_of(rules_path(), folder.name)
    except OSError as error:
        raise KopertaError(cause_of(error)) from None


def _message_names(folder: Path) -> set[str]:
    return set(filter(is_message_name, os.listdir(folder)))


def _is_recorded_conversation(run: LocalRun) -> bool:
    """A link is left alone, as what it leads to is not koperta's to remove."""
    path = run.location.path
    is_own = run.location.is_kept_by_koperta and not run.location.is_lines
    return run.kind.goes_dormant and is_own and path.resolve() == path
