"""The keys that move a replay."""

from koperta.ui import keys
from koperta.ui.terminal.screen import BaseScreen


class ReplayKeys(BaseScreen):
    """Actions for the main screen. They are off unless a run is being replayed."""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in keys.GROUPS[keys.REPLAY] or self.session.player is not None

    def action_pause(self) -> None:
        if self.session.player:
            self.session.player.toggle()

    def action_step(self, count: int = 1) -> None:
        if self.session.player:
            self.session.player.step(count)

    def action_step_back(self) -> None:
        self.action_step(-1)

    def action_faster(self, factor: float = 2) -> None:
        if self.session.player:
            self.session.player.change_speed(factor)

    def action_slower(self) -> None:
        self.action_faster(0.5)
