"""The prompt. Only the send key or a click sends a decision."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.widgets import TextArea

from koperta.errors import Changed, Closed, KopertaError
from koperta.protocol import payload
from koperta.protocol.vocabulary import YES, Decision, PromptKind
from koperta.review.case import Case
from koperta.store.inbox import Waiting
from koperta.text import duration, one_line
from koperta.ui import keys
from koperta.ui.prompt import buttons
from koperta.ui.prompt.editor import edit_note
from koperta.ui.prompt.fields import Dialog, set_text, text_field
from koperta.ui.prompt.form import DraftChanged, Form
from koperta.ui.prompt.reader import DETAILS, FORM, Reader, Tab
from koperta.ui.render import chrome
from koperta.ui.render.data import data_rows
from koperta.ui.render.messages import raw_rows, raw_text
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.render.words import KINDS, gate_parts
from koperta.ui.session import Session
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.pane import Label, Pane, entitle

if TYPE_CHECKING:
    from koperta.ui.prompter import Prompter

_NOTE_TITLES = {
    None: "Note",
    Decision.APPROVED: "Note (optional)",
    Decision.REJECTED: "Reason",
    Decision.ANSWERED: "Your answer",
    Decision.ACKNOWLEDGED: "Note",
    Decision.ABORTED: "Reason for aborting (optional)",
}
_FRAME_ROWS = 12  # border, tabs, note, status and buttons
_SMALL_WIDTH = 96
_SHORT = 30  # rows; up to this, documents get the header's row


class PromptScreen(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(*keys.GROUPS[keys.PROMPT], "raw", "help")

    def __init__(self, session: Session, item: Waiting, prompter: "Prompter") -> None:
        super().__init__(session)
        self._prompter = prompter
        self.case = Case(item.run, item.prompt, session.read_only)
        self._change = ""  # what changed under the user, until they act on it
        self._must_look_again = False
        self._box, self._header, self._banner = Vertical(id="box"), Bar("header"), Label("banner")
        self._message, self._alert = Pane("message"), Label("alert")
        self._status, self._buttons = Label("status"), Bar("buttons")
        self._note = text_field(self.case.draft.note, id="note")
        self._reader = self._make_reader()

    @property
    def item(self) -> Waiting:
        return Waiting(self.case.run, self.case.prompt)

    @property
    def is_in_use(self) -> bool:
        return True  # it must notice that its prompt has closed, even under the help

    def compose(self) -> ComposeResult:
        yield from (self._header, self._banner)
        with Container(id="stage"), self._box:
            yield from (self._message, self._alert, self._reader, self._note)
            yield from (self._status, self._buttons)

    def on_mount(self) -> None:
        self.is_ready = True
        self.sync(is_tick=False)
        self.take_focus()

    def _make_reader(self) -> Reader:
        case, request = self.case, self.case.prompt.request
        body, pages = request.fields.get("payload"), case.pages()
        form = (
            Form(case.questions, case.review, case.draft, case.read_only)
            if case.questions
            else None
        )
        tabs: list[Tab] = [*pages, DETAILS]
        if form:
            tabs.insert(1 if pages and case.has_changed else 0, FORM)
        details = (
            lambda width: data_rows(body, width) or [row(("The payload is empty.", "muted"))],
            lambda _: raw_rows(raw_text(case.run, request)),
        )
        stage = case.run.state.stages.stages.get(request.sender.stage)
        own = request.progress.iteration if request.progress else None
        iteration = own or (stage.iteration if stage else None)
        takes_comments = not case.read_only and case.prompt.kind is not PromptKind.ACK
        reader = Reader(self.session, case.draft, tabs, form, details, iteration, takes_comments)
        self._message.show(self._message_rows())
        detail_rows = len(data_rows(body, _SMALL_WIDTH)) if len(tabs) == 1 else 0
        reader.display = len(tabs) > 1 or detail_rows > 0 or bool(case.draft.comments)
        self._fit_box(is_small=len(tabs) == 1, detail_rows=detail_rows, has_reader=reader.display)
        return reader

    def _message_rows(self) -> Iterator[Row]:
        request = self.case.prompt.request
        if request.text.strip():
            yield from prose(request.text, "bold")
        else:
            yield from prose(f"{request.action} came with no text.", "muted")
        if request.progress and request.progress.gate:
            yield row(*gate_parts(request.progress.gate), hang=0)

    def _fit_box(self, is_small: bool, detail_rows: int, has_reader: bool) -> None:
        """A prompt with no documents takes only the room that it needs."""
        size = self.app.size
        text_rows = self._message.get_content_height(size, size, min(size.width, _SMALL_WIDTH) - 2)
        self._box.set_class(is_small, "-small").set_class(not has_reader, "-bare")
        spare = _FRAME_ROWS - 2 * (not has_reader) - 4 * (self.case.prompt.kind is PromptKind.ACK)
        self._box.styles.height = text_rows + detail_rows + spare if is_small else "100%"

    def take_focus(self) -> None:
        case = self.case
        is_plain_question = case.decision is Decision.ANSWERED and not case.questions
        if self._note.display and (case.draft.choice or is_plain_question):
            self.set_focus(self._note)
        else:
            self._focus_reader()

    def _focus_reader(self) -> None:
        target = self._reader.body if self._reader.display else self._message
        self.set_focus(target, scroll_visible=False)

    def sync(self, is_tick: bool) -> None:
        if self.case.run.progress is None and not self._follow_run(is_tick):
            return
        case, session, decision = self.case, self.session, self.case.decision
        if session.last_input > self._prompter.shown_at:
            case.mark_seen()
        self._entitle()
        self._header.display = self._box.has_class("-small") or self.size.height > _SHORT
        self._header.show(*chrome.header(session))
        self._banner.show(chrome.banner_rows(session, can_dismiss=False))
        self._alert.show(self._alert_rows())
        self._status.show(self.status_rows())
        self._note.display = self._has_note() and not self._reader.is_editing
        title = "Anything else" if case.questions and decision in YES else _NOTE_TITLES[decision]
        entitle(self._note, title)
        self._note.set_class(decision is not None and decision not in YES, "-no")
        self._note.set_class(bool(case.questions), "-slim")
        self._message.can_focus = not self._reader.display or self._message.overflows
        is_typing = isinstance(self.focused, TextArea)
        self._buttons.show(
            *buttons.buttons(session, case, len(self._prompter.notices()), is_typing)
        )
        if self._reader.is_mounted:
            self._reader.sync()

    def _has_note(self) -> bool:
        case, decision = self.case, self.case.decision
        if case.read_only or case.draft.note:
            return not case.read_only
        if decision in YES:
            return decision is not Decision.ACKNOWLEDGED and payload.takes_notes(
                case.review.payload
            )
        return decision is not None

    def _entitle(self) -> None:
        case, request, session = self.case, self.case.prompt.request, self.session
        queue = session.old_queue if session.inbox.is_old(case.run) else session.queue
        place = next((n for n, item in enumerate(queue, 1) if item.prompt is case.prompt), 1)
        subject = payload.subject(case.review.payload)
        parts = [
            f"▲ {KINDS[case.prompt.kind]}{f' of a {subject}' if subject else ''}",
            f"{place} of {max(1, len(queue))}",
            f"from {request.sender.name}",
            case.run.location.title,
        ]
        # In whole minutes, since each change repaints the whole prompt.
        minutes = (session.now() - case.run.time_of(request)) // 60
        age = f"waiting {duration(minutes * 60).removesuffix('00s')}" if minutes > 0 else ""
        footer = [
            session.label,
            one_line(request.id, 30),
            age,
            f"{session.keys('help')[-1]} Help",
        ]
        entitle(self._box, one_line(" · ".join(parts)), " · ".join(filter(None, footer)))

    def _alert_rows(self) -> Iterator[Row]:
        lost = self.case.lost_reply
        for text in filter(None, (self._change, lost and str(lost))):
            yield row(one_line(text, 600), hang=0)
        if self.session.player and self.case.review.digests:
            yield row("Documents are shown as they are now, not as they were then.", hang=0)

    def _follow_run(self, check_documents: bool) -> bool:
        """False if the prompt has gone, and the screen with it."""
        case, request = self.case, self.case.prompt.request
        prompts = case.run.state.prompts
        rewritten = (p for p in prompts.open.values() if p.request.where == request.where)
        current = prompts.open.get((request.sender.name, request.id))
        if current and current.kind is case.prompt.kind:
            if self._reader.is_editing:
                check_documents = False  # it can wait until the comment is finished
            if names := case.follow(current, check_documents):
                self._show_new_version(names)
            return True
        unreadable = case.run.store.unreadable.get(request.where)
        if unreadable and not unreadable.is_settled:
            return True  # it may be in the middle of being rewritten
        past = prompts.version_of(request.id, request.digest)
        if past and past.closure:
            why = past.why_closed
        elif next(rewritten, None):
            why = "it was rewritten"
        else:
            why = (
                f"its file is now unreadable: {unreadable.why}"
                if unreadable
                else "it is gone from the run"
            )
        kept = f" Your draft is under {self.session.key('drafts')}." if case.draft.text else ""
        self.session.say(f"{request.id} was closed: {why}.{kept}", "warn", until_seen=True)
        self.session.hold_input()
        self.close()
        return False

    def _show_new_version(self, names: list[str]) -> None:
        self._change = f"Changed while open: {', '.join(names)}. Nothing was sent; decide again."
        self._must_look_again = self.case.decision is not None
        self._prompter.mark_shown(self.item)
        if not self.case.read_only:
            self.save(self.case.draft)
        # Keys on their way to a field that is about to go must not turn into commands.
        if self.focused is not self._note:
            self.session.hold_input()
        self.call_next(self._replace_reader)

    async def _replace_reader(self) -> None:
        keeps_focus = self.focused is self._note
        old, self._reader = self._reader, self._make_reader()
        await old.remove()
        await self._box.mount(self._reader, before=self._note)
        if not keeps_focus:
            self._focus_reader()

    @on(TextArea.Changed, "#note")
    def _note_typed(self) -> None:
        self.case.draft.note = self._note.text
        self.save(self.case.draft)

    def on_draft_changed(self, _: DraftChanged) -> None:
        self.save(self.case.draft)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        kind = self.case.prompt.kind
        if action not in keys.GROUPS[keys.PROMPT] or action == "later":
            return True
        if self.case.read_only or not self.is_ready:
            return False
        if action in ("approve", "reject"):
            return kind is PromptKind.APPROVAL
        if action in ("acknowledge", "acknowledge_all"):
            return self.case.decision is Decision.ACKNOWLEDGED
        return True

    def on_key(self, event: events.Key) -> None:
        """People type answers without looking, so in a question no letter chooses to abort."""
        is_abort_letter = event.is_printable and event.character in self.session.keys("abort")
        if is_abort_letter and self.case.prompt.kind is PromptKind.INPUT:
            event.stop()

    def action_approve(self) -> None:
        self._choose(Decision.APPROVED)

    def action_reject(self) -> None:
        self._choose(Decision.REJECTED)

    def action_abort(self) -> None:
        self._choose("" if self.case.decision is Decision.ABORTED else Decision.ABORTED)

    def _choose(self, choice: str) -> None:
        self._reader.step_back()
        self.case.draft.choice, self._change, self._must_look_again = choice, "", False
        self.save(self.case.draft)
        self._note.display = self._has_note()
        self.take_focus()

    def action_later(self) -> None:
        if not self._reader.step_back():
            self.close()

    def action_acknowledge(self) -> None:
        self.action_send()

    def action_acknowledge_all(self) -> None:
        others = [item for item in self._prompter.notices() if item.key != self.item.key]
        self.action_send()
        if not self.is_ready:
            self._prompter.acknowledge(others)

    def action_send(self) -> None:
        decision = self.case.decision
        if self._reader.is_editing:
            self._reader.step_back()
        elif decision is None:
            key = self.session.key
            self.problem = f"Choose first: {key('approve')} approves, {key('reject')} rejects."
            self._focus_reader()
        elif self._must_look_again:
            self._must_look_again = False
            self.problem = "It changed a moment ago. Look at it, then send again."
        else:
            self._send(decision)

    def _send(self, decision: Decision) -> None:
        case, request = self.case, self.case.prompt.request
        case.draft.note = self._note.text
        try:
            case.send(decision)
        except (Changed, Closed) as error:
            case.run.refresh()
            self._focus_reader()
            if self._follow_run(check_documents=True) and not self._change:
                self.problem = str(error)
            self._must_look_again = False
        except KopertaError as error:
            self.problem = str(error)
        else:
            style = "ok" if decision in YES else "warn"
            self.session.say(f"Sent: {decision} {request.id} from {request.sender.name}.", style)
            self.close()

    def action_editor(self) -> None:
        if not self._note.display and self.case.decision is not None:
            return
        try:
            edit_note(self.app, self.case.draft)
        except KopertaError as error:
            self.problem = str(error)
        with self._note.prevent(TextArea.Changed):
            set_text(self._note, self.case.draft.note)

    def action_raw(self) -> None:
        self._reader.display = True
        self._box.remove_class("-bare", "-small").styles.height = "100%"
        self._reader.toggle_raw()
        self._focus_reader()

    def action_help(self) -> None:
        self._prompter.views.help(keys.PROMPT)
