"""Saves drafts in a thread, so that typing never waits for the disk."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from koperta.errors import cause_of
from koperta.review.saved.drafts import Draft


class DraftSaver:
    """Does its work in the order given. A save that a later one has overtaken is left out."""

    def __init__(self) -> None:
        self.problem = ""  # why the last save failed
        self._thread = ThreadPoolExecutor(1, "koperta-drafts")
        self._last_save: tuple[Draft, Future[None]] | None = None
        self._last_work: Future[None] | None = None

    def save(self, draft: Draft) -> None:
        if self._last_save and self._last_save[0] is draft:
            self._last_save[1].cancel()
        self._last_save = draft, self._submit(draft.snapshot().save)

    def restore(self, draft: Draft) -> None:
        """See `Draft.restore`."""
        self._submit(draft.snapshot().restore)

    @property
    def is_busy(self) -> bool:
        return self._last_work is not None and not self._last_work.done()

    def wait(self) -> None:
        """Block until all that was handed over is on disk."""
        if self.is_busy:
            self._thread.submit(lambda: None).result()

    def _submit(self, write: Callable[[], None]) -> Future[None]:
        self._last_work = self._thread.submit(partial(self._attempt, write))
        return self._last_work

    def _attempt(self, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            self.problem = f"Your draft cannot be saved: {cause_of(error)}."
        else:
            self.problem = ""
