"""A guide tells a newcomer what to try next. The demo has one; the app otherwise has none."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt

SWITCH_KEY = "f2"  # It is no letter, so that it also works in a field.


class Hint(NamedTuple):
    badge: str
    advice: str  # `{approve}` stands for the key of that action, and `{switch}` for SWITCH_KEY.
    news: str = ""  # This has just come of the user's last step.


class Guide(Protocol):
    """Its methods are called by the screen, so they must not block."""

    other_scene: str  # SWITCH_KEY leads to this.

    def in_prompt(self, item: QueuedPrompt) -> Hint: ...

    def in_review(self, run: FollowedRun) -> Hint: ...

    def on_main_screen(self, queue: Sequence[QueuedPrompt], shown: FollowedRun | None) -> Hint:
        """`shown` is None on the board."""
        ...
