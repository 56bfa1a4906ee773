"""The hints of the first scene. Each fits one line of 80 columns."""

from collections.abc import Sequence

from koperta.protocol.vocabulary import PromptKind
from koperta.run.units import State
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.ui.guide import Hint

_FIRST_STAGE, _LAST_STAGE = "etap0", "etap3"


class StoryGuide:
    other_scene = "Agents"

    def __init__(self, has_git: bool) -> None:
        self._has_git = has_git

    def in_prompt(self, item: QueuedPrompt) -> Hint:
        if item.prompt.kind is PromptKind.INPUT:
            advice = "A digit picks, or just type. Enter goes on, {send} sends."
        elif item.prompt.kind is not PromptKind.APPROVAL:
            advice = "A notice needs only {acknowledge}."
        elif item.prompt.stage == _FIRST_STAGE:
            advice = "{comment} comments on a line. {approve} or {reject} chooses, {send} sends."
        elif self._has_git:
            advice = "{next_page} shows the next file. {approve} or {reject}, then {send}."
        else:
            advice = "With no git, files are whole, not diffs. {approve} or {reject}, then {send}."
        return Hint("Demo", advice)

    def in_review(self, run: FollowedRun) -> Hint:
        return Hint("Demo", "This is all that the run has changed. {later} closes it.")

    def on_main_screen(self, queue: Sequence[QueuedPrompt], shown: FollowedRun | None) -> Hint:
        if queue:
            return Hint("Demo", "A stage waits for you: {prompt} opens its prompt.")
        if shown and _is_over(shown):
            return Hint("Next", "Press {switch} for scene two: a board of five agents.")
        return Hint("Demo", "The stages are at work. A prompt will open by itself.")


def _is_over(run: FollowedRun) -> bool:
    last = run.state.stages.get(_LAST_STAGE)
    return run.overall is State.ABORTED or (last is not None and last.state is State.DONE)
