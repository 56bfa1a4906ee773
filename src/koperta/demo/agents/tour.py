"""The hints of the second scene: one thing to try with each agent, and then an undo."""

from collections.abc import Sequence
from typing import NamedTuple

from koperta.demo.agents.projects import ACCOUNTS, BILLING, DOCS, GATEWAY, SHOP
from koperta.protocol.vocabulary import UNDO_LEAD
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
        "Codex asks to run a test. Press {prompt}.",
        "Allow all that starts with pytest: {always}, then {send}.",
    ),
    DOCS: _Step("Select docs with ↑↓. Enter opens its transcript."),
}
_UNDO = "undo"  # This last step has no project of its own.
_IN_TRANSCRIPT = '↑ and Enter unfold a call. Then {message}, "Cover Windows", {send}.'
_TO_BOARD = "{overview} goes back to the board."
_WITHOUT_GIT = (
    "It also changed a file that it does not name, but finding that takes git, "
    "which is not installed. {approve}, then {send}."
)
_PUT_BACK = "This is what changed since your review. Accept: {approve}, then {send}."
_END = "{rules} lists your rules, {help} the keys. {quit} quits."


class Tour:
    """The agents report to it from their thread, and the screen reads it."""

    other_scene = "Harness"

    def __init__(self, has_git: bool) -> None:
        self.news = "These five agents are simulated, and run no command."
        self.done: set[str] = set()  # The user has taken the step of these projects.
        self.is_caught = False  # The user has refused the undeclared change, if so.
        self.to_undo = DOCS  # The agent of this project has acted on the user's message.
        self._has_git = has_git
        self._steps = [*_STEPS, _UNDO] if has_git else list(_STEPS)  # Checkpoints need git.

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
        return Hint(self._badge(project), advice)

    def in_review(self, run: FollowedRun) -> Hint:
        self._note_undo(run)
        badge = self._badge(self._steps[-1])
        if _UNDO in self.done:
            return Hint(badge, "{redo} would take the undo back. {later} closes this.")
        return Hint(badge, "{undo} shows what an undo puts back, and {send} does it.")

    def on_main_screen(self, queue: Sequence[QueuedPrompt], shown: FollowedRun | None) -> Hint:
        if shown:
            self._note_undo(shown)
        asking = [item.run.project_name for item in queue]
        step = next(iter(asking + [name for name in self._steps if name not in self.done]), None)
        here = shown.project_name if shown else None
        if step is None:
            advice = _END
        elif step == GATEWAY and asking and self.is_caught:
            advice = "The script asks again. Press {prompt}."
        elif asking:
            advice = _STEPS[step].on_board
        elif step == DOCS:
            advice = {None: _STEPS[DOCS].on_board, DOCS: _IN_TRANSCRIPT}.get(here, _TO_BOARD)
        elif step != _UNDO:
            advice = "The agents are at work. A lone prompt opens by itself."
        elif here == self.to_undo:
            advice = "Now undo its turn. {review} reviews what it changed."
        elif here:
            advice = _TO_BOARD
        else:
            advice = f"Now undo its turn: select {self.to_undo}, then {{review}}."
        return Hint(self._badge(step), advice, self.news)

    def _note_undo(self, run: FollowedRun) -> None:
        """An undo wakes no agent, so none can report it."""
        sent = (reply.verdict.answer for reply in run.state.prompts.replies.values())
        if _UNDO not in self.done and any(text.startswith(UNDO_LEAD) for text in sent):
            self.finish(_UNDO, f"You undid the work of {run.project_name}, and it will be told.")

    def _badge(self, step: str | None) -> str:
        """Each step has a number of its own, since the user may take them in any order."""
        if step is None or self.done.issuperset(self._steps):
            return "End"
        return f"{self._steps.index(step) + 1}/{len(self._steps)}"
