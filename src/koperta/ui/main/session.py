"""The parts that the app makes once. The main screen hands on to others only what they use."""

from koperta.approval.input_gate import InputGate
from koperta.inbox.inbox import Inbox
from koperta.review.saved.draft_saver import DraftSaver
from koperta.ui.guide import Guide
from koperta.ui.keys import Keymap
from koperta.ui.terminal.remarks import Remarks
from koperta.ui.widgets.chrome import Header


class Session:
    def __init__(self, inbox: Inbox, read_only: bool, label: str, guide: Guide | None) -> None:
        self.inbox = inbox
        self.read_only = read_only
        self.guide = guide
        self.header = Header(inbox, label, read_only)
        self.keymap = Keymap()
        self.gate = InputGate()
        self.remarks = Remarks(self.gate)
        self.drafts = DraftSaver()

    @property
    def saver(self) -> DraftSaver | None:
        """A prompt or a review is read-only by having none."""
        return None if self.read_only else self.drafts
