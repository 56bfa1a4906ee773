"""Decides which waiting prompt opens next: one at a time, oldest first, and each only once."""

from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import PromptKey, QueuedPrompt
from koperta.supervisor.supervisor import Supervisor


class PromptOrder:
    """Each place where prompts open, such as a terminal or a page, has one of its own."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._opened: set[PromptKey] = set()
        self._listed: set[PromptKey] = set()  # The board has shown these in place of opening them.
        self._last: PromptKey | None = None
        self._has_just_sent = False
        self._has_read_first_runs = False

    def due(self, *, is_reading: bool, is_on_board: bool) -> QueuedPrompt | None:
        """The prompt that should open by itself now, if there is room. Ask at every change."""
        supervisor, queue = self._supervisor, self._supervisor.queue
        waiting = {item.key for item in queue}
        is_reading |= not supervisor.has_looked
        if not is_reading:
            self._opened &= waiting
            self._listed &= waiting
        elif supervisor.progress is None:
            return None  # In a moment another run may turn out to hold an older prompt.
        # The board shows what waits, so there only a lone newcomer opens by itself.
        if is_on_board and (len(queue) > 1 or not self._has_read_first_runs):
            self._listed |= waiting
        self._has_read_first_runs |= not is_reading
        if supervisor.rules.is_taking_in_new_rules:
            return None  # One of them may settle the prompt that would open.
        passed_over = self._opened if self._has_just_sent else self._opened | self._listed
        fresh = (item for item in queue if item.key not in passed_over)
        item = next((item for item in fresh if not self._is_being_decided(item)), None)
        self._has_just_sent &= item is not None
        return item

    def after_last(self, shown: FollowedRun | None) -> QueuedPrompt | None:
        """The prompt for a user who asks for the next one. It goes round all that wait."""
        supervisor = self._supervisor
        queue = supervisor.queue or [item for item in supervisor.old_queue if item.run is shown]
        after = next((n for n, item in enumerate(queue, 1) if item.key == self._last), 0)
        return queue[after % len(queue)] if queue else None

    def note_opened(self, item: QueuedPrompt) -> None:
        """It does not open by itself again, so one that the user puts off stays put off."""
        self._opened.add(item.key)
        self._last, self._has_just_sent = item.key, False

    def note_sent(self, item: QueuedPrompt) -> None:
        """Go on to the next, even if the board has listed it."""
        self.note_opened(item)
        self._has_just_sent = True

    def _is_being_decided(self, item: QueuedPrompt) -> bool:
        countdown = self._supervisor.rules.countdown(item.run, item.prompt.request)
        return countdown is not None and not countdown.rule.after
