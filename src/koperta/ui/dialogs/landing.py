"""The dialog that asks before a merge or a discard."""

from collections.abc import Callable, Iterator
from itertools import islice

from textual.app import ComposeResult
from textual.containers import Vertical

from koperta.control.landing import Proposal
from koperta.errors import Changed, KopertaError
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import BLANK, MOST_ROWS, Row, prose
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.pane import Pane, set_border_titles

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
        self._body = Pane("proposal")
        super().__init__(self._body)
        self._proposal, self._on_end = proposal, on_end

    def compose(self) -> ComposeResult:
        with Vertical(id="box", classes="-message") as box:
            box.set_class(bool(self._proposal.diff), "-diff")
            set_border_titles(box, one_line(self._proposal.question, 90))
            yield from (self._body, self._status, self._buttons)

    def on_mount(self) -> None:
        self._body.show(_rows(self._proposal))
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
        try:
            self.app.status.say(await off_loop(self._proposal.carry_out), "ok", until_seen=True)
        except Changed as change:
            out_of_date = change
        except KopertaError as error:
            self.is_busy = False
            self.fail(error, lead="")
            return
        self.close_after_sending()
        self._on_end(out_of_date)


def _rows(proposal: Proposal) -> Iterator[Row]:
    for line in proposal.details[:MOST_ROWS]:
        yield from prose(line.lstrip(), indent=len(line) - len(line.lstrip()))
    lines = iter(proposal.diff.split("\n"))
    for line in islice(lines, MOST_ROWS if proposal.diff else 0):
        style = next((s for start, s in _DIFF_STYLES.items() if line.startswith(start)), "")
        yield from [BLANK] if line.startswith("diff ") else []
        yield from prose(line, style)
    if proposal.diff and next(lines, None) is not None:
        yield from prose("… and more, too long to show here.", "warn")
