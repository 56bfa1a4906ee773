"""What the user has picked on the main screen: the board, or one run."""

from msgspec import Struct

from koperta.inbox.inbox import Inbox
from koperta.supervisor.followed import FollowedRun


class Selection(Struct):
    inbox: Inbox
    chosen: FollowedRun | None = None
    shows_board: bool = False
    shows_host: bool = False  # The user has asked for a job's conversation, not its stages.

    @property
    def run(self) -> FollowedRun | None:
        """The run that the user has picked, or else the newest."""
        if self.chosen:
            return self.chosen if self.shows_host else self.chosen.job
        return next(iter(self.inbox.current or self.inbox.all), None)

    @property
    def shown_run(self) -> FollowedRun | None:
        """The run whose panels are on the main screen, unless the board is."""
        return None if self.shows_board else self.run

    @property
    def wants_board(self) -> bool:
        """Whether the app would begin with the board."""
        return len(self.inbox.current) != 1 and len(self.inbox.all) > 1

    @property
    def is_one_job(self) -> bool:
        """A conversation and the run that it has begun are two rows for a moment, and then one."""
        current = self.inbox.current
        return len(current) == 1 and current[0].host is not None

    def point_at(self, run: FollowedRun) -> None:
        """Follow the board's cursor."""
        if self.shows_board:
            self.chosen = run.job
