"""The dialog that asks before a merge or a discard."""

from collections.abc import Callable, Iterator

from koperta.control.proposals import Proposal
from koperta.errors import Changed
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import BLANK, MOST_ROWS, Row, prose
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.pane import Pane

_DIFF_STYLES = {"diff ": "bold", "+": "ok", "-": "bad", "@@": "muted"}


class LandingDialog(SmallDialog):
    DEFAULT_CSS = """
    LandingDialog #proposal { height: auto; max-height: 70vh; margin-bottom: 1; }
    LandingDialog #box.-message { max-width: 100; padding: 0 1; }
    LandingDialog #box.-message.-diff { height: 100%; }
    LandingDialog .-diff #proposal { height: 1fr; max-height: 100%; }
    """
    keeps_drafts = False

    def __init__(self, proposal: Proposal, on_end: Callable[[Changed | None], None]) -> None:
        """`on_end` is called once it is done, or has turned out to be out of date."""
        body, classes = Pane("proposal"), "-message -diff" if proposal.diff else "-message"
        body.show(_rows(proposal))
        super().__init__(one_line(proposal.question, 90), body, classes=classes)
        self._proposal, self._on_end = proposal, on_end

    def on_mount(self) -> None:
        self.app.gate.hold()  # A key that was typed ahead must not confirm what nobody has seen.

    def sync(self, is_tick: bool) -> None:
        style = "ok.filled" if self._proposal.diff else "warn.filled"
        self.show_footer("Working…" if self.is_busy else self._proposal.verb, style)

    def action_send(self) -> None:
        if not self.is_busy:
            self.is_busy, self.problem = True, ""
            self.sync(is_tick=False)
            self.app.run_worker(self._carry_out(), description="a merge or a discard")

    async def _carry_out(self) -> None:
        out_of_date = None
        with self.reporting_failure(lead=""):
            try:
                self.app.status.say(await off_loop(self._proposal.carry_out), "ok", until_seen=True)
            except Changed as change:
                out_of_date = change
            self.close_after_sending()
            self._on_end(out_of_date)


def _rows(proposal: Proposal) -> Iterator[Row]:
    for line in proposal.details[:MOST_ROWS]:
        yield from prose(line.lstrip(), indent=len(line) - len(line.lstrip()))
    lines = proposal.diff.split("\n", MOST_ROWS) if proposal.diff else []
    for line in lines[:MOST_ROWS]:
        style = next((s for start, s in _DIFF_STYLES.items() if line.startswith(start)), "")
        yield from [BLANK] if line.startswith("diff ") else []
        yield from prose(line, style)
    if len(lines) > MOST_ROWS:
        yield from prose("… and more, too long to show here.", "warn")
