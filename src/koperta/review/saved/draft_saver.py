"""Saves drafts off the loop, so that typing never waits for the disk."""

import threading
from collections.abc import Callable

from koperta import log
from koperta.errors import cause_of
from koperta.review.saved.drafts import Draft, load_draft
from koperta.threads import start_thread

_Write = Callable[[Draft], None]


class DraftSaver:
    """Writes only the newest text of each draft, and tries again whatever has failed."""

    def __init__(self) -> None:
        self.problem = ""  # It says why some draft is not on disk, and is empty if all are.
        self._due: dict[tuple[Draft, _Write], Draft] = {}  # The values are snapshots.
        self._failed: dict[tuple[Draft, _Write], Draft] = {}
        self._writing = threading.Lock()

    def save(self, draft: Draft) -> None:
        self._hand_over(draft, Draft.save)

    def restore(self, draft: Draft) -> None:
        """Save it again if another app has replaced or removed it."""
        self._hand_over(draft, Draft.restore)

    def _hand_over(self, draft: Draft, write: _Write) -> None:
        self._due[draft, write] = draft.snapshot()
        start_thread(self.flush)

    def load(self, run: str, sender: str, msg_id: str) -> Draft:
        """Read a draft, with all that was typed into it here. Blocks."""
        self.flush()
        return load_draft(run, sender, msg_id)

    @property
    def unsaved(self) -> set[Draft]:
        return {draft for draft, _ in self._failed if draft.text}

    def flush(self) -> None:
        """Write all that was handed over. Blocks."""
        with self._writing:
            due = self._failed | {key: self._due.pop(key) for key in list(self._due)}
            failed, problem = {}, ""
            for (draft, write), snapshot in due.items():
                try:
                    write(snapshot)
                except OSError as error:
                    if not self._failed:
                        log.fault("a draft was not saved", error)
                    failed[draft, write] = snapshot
                    problem = f"Your draft cannot be saved: {cause_of(error)}."
            self._failed, self.problem = failed, problem
