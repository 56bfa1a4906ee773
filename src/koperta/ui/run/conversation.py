"""The main screen's body for a conversation: its transcript, and whose turn it is."""

from collections.abc import Callable

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from koperta.adapters.transcripts.entries import Call, Entry
from koperta.inbox.inbox import Inbox
from koperta.inbox.summary import state_for_user
from koperta.inbox.transcript import FollowedTranscript, prompt_of_call, time_in_transcript
from koperta.masking import masked_line
from koperta.protocol.message import Message
from koperta.run.query import Query
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import one_line
from koperta.ui.render.rows import Row, row
from koperta.ui.render.words import STATES, YOUR_TURN
from koperta.ui.run.entry_list import EntryList
from koperta.ui.run.transcript_loader import TranscriptLoader
from koperta.ui.run.waiting import waiting_rows
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.pane import Choices, Label, set_border_titles


class ConversationPanel(Holder):
    def __init__(self, inbox: Inbox, open_prompt: Callable[[QueuedPrompt], None]) -> None:
        super().__init__(id="conversation")
        self.entries = EntryList("transcript", "panel")
        self._inbox = inbox
        self._open_prompt = open_prompt
        self._transcript: FollowedTranscript | None = None
        self._loader = TranscriptLoader(self, inbox, self._show_page)
        self._loader.wants_earlier = self._wants_earlier
        self._source, self._standing = Label("source"), Label("standing")
        self._waiting = Choices("calling", "panel -calling")
        self._wanted: Message | None = None  # The cursor goes there, once the first page is read.

    def compose(self) -> ComposeResult:
        yield from (self._source, self.entries, self._waiting, self._standing)

    @property
    def run(self) -> FollowedRun | None:
        return self._transcript.run if self._transcript else None

    def sync(self, run: FollowedRun, query: str) -> None:
        before, self._transcript = self._transcript, self._loader.follow(run, query)
        if self._transcript is not before:
            # Clearing a search leaves the cursor on what was found, among all that is around it.
            was_search = before is not None and before.run is run and bool(before.query)
            found = self.entries.selected_key if was_search and not query else ""
            self.entries.start_over(Query(query).words, found)
        is_calling = bool(self._inbox.queue or run.own_window_question or run.unreadable)
        self._waiting.display = is_calling
        if is_calling:
            set_border_titles(self._waiting, "Waiting for you")
            self._waiting.show_built(lambda width: waiting_rows(self._inbox, run, width))
        self._show_page()

    def select(self, message: Message | None) -> bool:
        """Put the cursor on what happened at the time of a message."""
        if not (message and self._transcript):
            return False
        if not self._transcript.page.is_read:
            self._wanted = message
            return True
        return self.entries.select_since(time_in_transcript(self._transcript.run, message))

    def _wants_earlier(self) -> bool:
        return self.display and (bool(self.entries.wanted_key) or self.entries.is_near_top)

    def _show_page(self) -> None:
        if self._transcript is None:
            return
        run, page = self._transcript.run, self._transcript.page
        unseen = None if self._transcript.query else self._inbox.unseen.first(run)
        is_all = page.is_read and not page.has_earlier
        self.entries.show(page.entries, time_in_transcript(run, unseen) if unseen else None, is_all)
        if page.is_read and self._wanted:
            wanted, self._wanted = self._wanted, None
            self.select(wanted)
        self._source.show([row((f"! {page.notice}", "warn"), hang=2)] if page.notice else [])
        self._standing.show([self._standing_row(run, page.usage.text)])
        self._show_titles()

    @on(LineView.Moved, "#transcript")
    def _moved(self) -> None:
        self._show_titles()
        if self._transcript and self._transcript.page.has_earlier and self._wants_earlier():
            self._loader.request()

    def _show_titles(self) -> None:
        transcript, entries = self._transcript, self.entries
        if transcript is None:
            return
        page, title = transcript.page, f"Conversation with {transcript.run.agent_name}"
        if transcript.query:
            found = f"{len(page.entries):,}{' or more' if page.has_earlier else ''} found"
            is_done = page.is_read and not page.has_more_to_do
            title = f"{one_line(transcript.query, 40)} · {found if is_done else 'searching…'}"
            title += " · Esc clears"
        set_border_titles(entries, title, "" if entries.is_at_end else "End follows")

    def _standing_row(self, run: FollowedRun, usage: str) -> Row:
        look = STATES[state_for_user(run)]
        doing = f"{look.glyph} {masked_line(run.activity, 200)}" if run.activity else ""
        words = Text.assemble((doing, look.style) if doing else look.label)
        if run.turn_end:
            key = (self.app.keymap.key("message"), "info.strong")
            turn = Text.assemble((YOUR_TURN.word, YOUR_TURN.style), "  ", key, " Reply")
            words = Text(" · ", "muted").join([turn, words] if doing else [words, turn])
        return row(" ", words, right=(usage, "muted"))

    @on(LineView.Chosen, "#transcript")
    def _open_entry(self, event: LineView.Chosen) -> None:
        event.stop()
        entry = self.entries.selected_entry
        if self.run and entry and (item := prompt_of_call(self._inbox.queue, self.run, entry)):
            self._open_prompt(item)
            return
        if self._transcript and isinstance(entry, Call) and entry.is_subagent:
            self._transcript.toggle(entry)
            self._loader.request()
        self.entries.toggle()


def text_to_copy(entry: Entry) -> str:
    if isinstance(entry, Call):
        return "\n".join(filter(None, (entry.details or entry.title, entry.diff, entry.output)))
    return entry.text
