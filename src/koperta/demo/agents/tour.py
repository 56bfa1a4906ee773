"""The hints of the second scene: five things to try, one for each agent."""

from collections.abc import Sequence
from typing import NamedTuple

from koperta.demo.agents.projects import ACCOUNTS, BILLING, DOCS, GATEWAY, SHOP
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.ui.guide import Hint


class _Step(NamedTuple):
    on_board: str
    in_prompt: str = ""


_STEPS = {
    SHOP: _Step(
        "An agent wants to run something risky. Press {prompt} to look.",
        "Refuse it with {reject}, then {send}. Or press {edit} to edit it.",
    ),
    ACCOUNTS: _Step(
        "An agent wants to edit a file. Press {prompt} to see how.",
        "You see an edit before it is made. Allow it: {approve}, then {send}.",
    ),
    GATEWAY: _Step(
        "A script says that it changed two files. Press {prompt} to check.",
        "It named two files, but changed a third: {next_page} {next_page} shows it. "
        "Then refuse with {reject}, a few words, and {send}.",
    ),
    BILLING: _Step(
        "Codex asks to run the tests. Press {prompt}.",
        "It will ask again, so allow it always: {always}, then {send}.",
    ),
    DOCS: _Step('Select docs with ↑↓. Then {message}, "Cover Windows too", and {send}.'),
}
_WITHOUT_GIT = (
    "It also changed a file that it does not name, but finding that takes git, "
    "which is not installed. {approve}, then {send}."
)
_PUT_BACK = "This is what changed since your review. Accept: {approve}, then {send}."
_END = "{review} reviews an agent's changes, {rules} lists rules, {quit} quits."


class Tour:
    """The agents report to it from their thread, and the screen reads it."""

    other_scene = "Harness"

    def __init__(self, has_git: bool) -> None:
        self.news = "These five agents are simulated, and run no command."
        self.done: set[str] = set()  # The user has taken the step of these projects.
        self.is_caught = False  # The user has refused the undeclared change, if so.
        self._has_git = has_git

    def finish(self, project: str, news: str) -> None:
        self.news = news
        self.done.add(project)

    def in_prompt(self, item: QueuedPrompt) -> Hint:
        project = item.run.project_name
        advice = _STEPS[project].in_prompt
        if project == GATEWAY and not self._has_git:
            advice = _WITHOUT_GIT
        elif project == GATEWAY and self.is_caught:
            advice = _PUT_BACK
        return Hint(self._progress, advice)

    def on_main_screen(self, queue: Sequence[QueuedPrompt], shown: FollowedRun | None) -> Hint:
        asking = [item.run.project_name for item in queue]
        project = next(iter(asking + [name for name in _STEPS if name not in self.done]), None)
        if project is None:
            return Hint("End", _END, self.news)
        if not asking and project != DOCS:
            advice = "The agents are at work. A lone prompt opens by itself."
        elif project == GATEWAY and self.is_caught:
            advice = "The script asks again. Press {prompt}."
        elif shown and not asking:
            advice = "{overview} goes back to the board."
        else:
            advice = _STEPS[project].on_board
        return Hint(self._progress, advice, self.news)

    @property
    def _progress(self) -> str:
        return f"{min(len(self.done) + 1, len(_STEPS))}/{len(_STEPS)}"
