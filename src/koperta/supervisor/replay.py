"""Replay: the same fold as a live run's, stopped early, with a clock of its own."""

from koperta.supervisor.supervisor import Supervisor

_LONGEST_PAUSE_S = 2.0  # No pause takes more real seconds, however long the run idled.
_SLOWEST, _FASTEST = 0.25, 4096.0


class Player:
    """Moves the point at which a run's fold stops."""

    def __init__(self, supervisor: Supervisor, speed: float) -> None:
        self._supervisor = supervisor
        self.run = supervisor.runs[0]
        self.speed = speed
        self.is_playing = True
        self.position = self.run.journal.stop_at = 0
        self.now = 0.0
        self._paused_for = 0.0

    @property
    def length(self) -> int:
        return len(self.run.journal.store.messages)

    def play(self, seconds: float) -> None:
        has_begun = self.position > 0 or (self.run.is_loaded and self.length > 0)
        if not (self.is_playing and has_begun):
            return
        self._paused_for += seconds
        goal = self.now + seconds * self.speed
        while self.position < self.length:
            due = self.run.journal.store.messages[self.position].time
            overdue = self._paused_for >= (_LONGEST_PAUSE_S if due else 16 / self.speed)
            if not (self.position == 0 or overdue or (due and due <= goal)):
                self.now = max(self.now, goal)
                return
            self._go_to(self.position + 1)
        self.is_playing = False

    def toggle(self) -> None:
        self.is_playing = not self.is_playing
        if self.is_playing and self.position == self.length:
            self._go_to(1)

    def step(self, count: int) -> None:
        self.is_playing = False
        self._go_to(max(1, self.position + count))

    def change_speed(self, factor: float) -> None:
        self.speed = min(max(self.speed * factor, _SLOWEST), _FASTEST)

    def _go_to(self, position: int) -> None:
        self.position = self.run.journal.stop_at = min(position, self.length)
        self._paused_for = 0.0
        self._supervisor.wake(self.run)
        if self.position:
            self.now = self.run.journal.store.messages[self.position - 1].time or self.now
