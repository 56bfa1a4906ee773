"""The prompt: its keys, and keeping it in step with the run. Only the send key or a click sends."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input, TextArea

from koperta.approval.open_prompt import REST_FACTOR, NotSeen, OpenPrompt, Unread
from koperta.approval.seen_lines import DrawnRow, SeenLines
from koperta.errors import KopertaError
from koperta.inbox.inbox import Inbox
from koperta.inbox.troubles import Trouble
from koperta.protocol.vocabulary import Decision, PromptKind
from koperta.review.model import REQUEST
from koperta.rules.always import AlwaysChoice
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.prompt.body import PromptBody
from koperta.ui.prompt.box import SHORT_SCREEN_ROWS
from koperta.ui.prompt.buttons import suggestion
from koperta.ui.prompt.editing import Editing
from koperta.ui.prompt.sending import Sending
from koperta.ui.run.messages import raw_rows
from koperta.ui.terminal.keyboard import BetweenKeys, before_next_key, in_background
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets import chrome
from koperta.ui.widgets.chrome import Header
from koperta.ui.widgets.dialog import Dialog
from koperta.ui.widgets.guide_bar import GuideBar
from koperta.ui.widgets.help import HelpView
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.pane import Label
from koperta.ui.widgets.view import View


class PromptScreen(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(*keys.GROUPS[keys.PROMPT], "raw", "help")

    def __init__(
        self, inbox: Inbox, prompt: OpenPrompt, troubles: Callable[[], list[Trouble]]
    ) -> None:
        super().__init__()
        self._inbox, self._prompt, self._troubles = inbox, prompt, troubles
        self._header, self._banner = Header(inbox), Label("banner")
        self._guide = GuideBar()
        self._stage, self._body = Holder(id="stage"), PromptBody(inbox, prompt)
        self._editing = Editing(self, prompt, lambda: self._body)
        self._sending = Sending(self, inbox, prompt)
        self._is_following = self._is_replacing = False
        self._next_look = 0.0

    @property
    def is_in_use(self) -> bool:
        return True  # It must notice that its prompt has closed, even under the help.

    @property
    def is_settled(self) -> bool:
        return self.is_ready and not self._is_replacing

    def compose(self) -> ComposeResult:
        if self.app.guide:
            yield self._guide
        yield from (self._header, self._banner)
        with self._stage:
            yield self._body

    def on_mount(self) -> None:
        if not self._body.is_attached:
            return  # The app is ending.
        self.is_ready = True
        if self._prompt.draft.text:
            self._stop_countdown()
        self.take_focus()
        self.sync(is_tick=False)

    def on_unmount(self) -> None:
        off_loop(self._editing.editor.tidy)
        if not self.app.read_only:
            self.app.drafts.restore(self._prompt.draft)

    def on_resize(self) -> None:
        self.call_after_refresh(self._sync_to_layout)

    def take_focus(self) -> None:
        self._body.take_focus()

    def frame_sent(self, frame: Frame) -> None:
        body, seen = self._body, self._body.seen
        self._sending.frame_sent(frame, body.buttons)
        has_news = bool(seen.unread()) if seen.is_painted else frame.draws_all_of(body)
        if has_news:
            rows = body.sheet.drawn_rows(frame) if seen.counts_lines else []
            frame.when_painted(partial(self._painted, seen, rows))

    def _painted(self, seen: SeenLines, rows: list[DrawnRow], painted_at: float) -> None:
        seen.painted(painted_at, rows)
        self._sync_to_layout()

    def sync(self, is_tick: bool) -> None:
        if self._prompt.run.is_loaded and not self._prompt.is_sending:
            self._follow_run(is_tick)
        if not self.is_settled:
            return
        body = self._body
        if body.seen is not self._prompt.seen:
            self._is_replacing = True
            self.app.post_message(BetweenKeys(self._replace_body))
            return
        if self.app.guide:
            self._guide.show(self.app.guide.in_prompt(self._prompt.item))
        self._header.display = body.is_small or self.app.size.height > SHORT_SCREEN_ROWS
        self._header.sync(self._prompt.run)
        self._banner.show(chrome.banner_rows(self._inbox, self._troubles()))
        body.status.show(self.status_rows())
        body.sync()
        if is_tick and not body.seen.is_painted:
            self.refresh()  # Until one frame has held all of it, no key can decide it.
        self.call_after_refresh(self._sync_to_layout)

    def _sync_to_layout(self) -> None:
        if self.is_settled:
            self._body.sync_to_layout()

    def _follow_run(self, is_tick: bool) -> None:
        current = self._prompt.still_open()
        if current is None:
            self._sending.close_if_gone()
            return
        is_due = is_tick and time.monotonic() >= self._next_look
        is_rewritten = current is not self._prompt.record and not self._body.is_commenting
        if (is_due or is_rewritten) and not self._is_following:
            self._is_following = True
            in_background(self, self._follow)

    async def _follow(self) -> None:
        started, shown = time.monotonic(), self._prompt.seen
        try:
            await self._editing.take_late_texts()
            # A change can wait until the comment is finished: sending checks again in any case.
            await self._prompt.follow(lambda: not self._body.is_commenting)
        except KopertaError as error:
            self.problem = str(error)
            await asyncio.sleep(1)
        self._next_look = started + REST_FACTOR * (time.monotonic() - started)
        self._is_following = False
        if self.is_ready and self._prompt.seen is not shown:
            self.sync(is_tick=False)

    async def _replace_body(self) -> None:
        """Show a new version. Typing goes on in the same field, if that is still there."""
        if not self.is_ready:
            return
        old = self._body
        typing = {name: f for name, f in old.text_fields().items() if f is self.focused}
        self._body = PromptBody(self._inbox, self._prompt)
        self._body.keep_opened(old)
        with self.app.batch_update():
            await old.remove()
            if not self.is_ready:
                return
            await self._stage.mount(self._body)
        self.take_focus()
        fields = self._body.text_fields()
        for name in typing.keys() & fields.keys():
            if name[0] == "question" and self._body.reader:
                self._body.reader.show_form()
            fields[name].selection = typing[name].selection
            self.set_focus(fields[name])
        if typing.keys().isdisjoint(fields):
            # Keys on their way to a field that has gone must not become commands.
            self.app.gate.hold()
        self._is_replacing = False
        if self._prompt.draft.text:
            self._stop_countdown()
            self.on_draft_changed()
        self.sync(is_tick=False)  # Its first frame is then complete.
        self.refresh(layout=True)

    def before_input(self, event: events.Event) -> None:
        if not (isinstance(event, events.Key) and event.key in self.app.keymap.names("later")):
            self._stop_countdown()
        self._prompt.note_input()

    def _stop_countdown(self) -> None:
        if self._prompt.take_from_rules(self._inbox.supervisor.rules):
            self.app.status.say("The countdown has stopped: this one is yours to decide.")

    def decides_on(self, key: str) -> bool:
        actions = ["send", "acknowledge", "acknowledge_all"]
        usable = (action for action in actions if self.check_action(action, ()))
        return any(key in self.app.keymap.names(action) for action in usable)

    def on_draft_changed(self) -> None:
        self.problem = ""
        self._prompt.save_draft()

    def on_key(self, event: events.Key) -> None:
        """People type answers without looking, so in a question no letter chooses to abort."""
        is_abort = event.character in self.app.keymap.keys("abort")
        if event.is_printable and is_abort and self._prompt.record.kind is PromptKind.INPUT:
            event.stop()

    def on_paste(self, event: events.Paste) -> None:
        if not (isinstance(self.focused, TextArea | Input) or self._prompt.is_read_only):
            self._body.step_back()
            self._body.add_to_note(event.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        prompt = self._prompt
        if action not in keys.GROUPS[keys.PROMPT] or action in ("later", "unread"):
            return True
        is_notice = prompt.decision is Decision.ACKNOWLEDGED
        is_possible = {
            **dict.fromkeys(("approve", "reject"), prompt.record.kind is PromptKind.APPROVAL),
            **dict.fromkeys(("acknowledge", "acknowledge_all"), is_notice),
            "always": bool(prompt.always_choices),
            "edit": prompt.version.editable is not None,
            "skip_unread": prompt.may_skip_unread,
        }
        return self.is_ready and not prompt.is_read_only and is_possible.get(action, True)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Show why a key did nothing, and lead to whatever it lacked."""
        try:
            yield
        except KopertaError as error:
            self.problem = str(error)
            if isinstance(error, NotSeen):
                # The note that follows an unseen choice must not be read as commands.
                self.app.gate.refuse(self.app.gate.pressed_at, is_letter=True)
            elif isinstance(error, Unread):
                self.action_unread()
                self._prompt.seen.start_again()
                self._body.refresh()

    def _choose(self, decision: Decision | None, *, always: AlwaysChoice | None = None) -> bool:
        with self._explaining():
            self._prompt.choose(decision, self.app.gate.pressed_at, always=always)
            self._body.show_note()
            self._body.step_back()
            self.problem = ""
            self.take_focus()
            return True
        return False

    def action_approve(self) -> None:
        self._choose(Decision.APPROVED)

    def action_always(self) -> None:
        prompt = self._prompt
        was_told = bool(suggestion(prompt))
        if self._choose(Decision.APPROVED, always=prompt.always_choices[0]) and not was_told:
            prompt.seen.start_again(settling=0)  # No rule is sent before its list has been drawn.
            self._body.refresh()

    def action_reject(self) -> None:
        self._choose(Decision.REJECTED)

    def action_abort(self) -> None:
        self._choose(None if self._prompt.decision is Decision.ABORTED else Decision.ABORTED)

    def action_edit(self) -> None:
        if self._body.command is None:
            with self._explaining():
                self._editing.edit_plan()
        elif self._choose(Decision.APPROVED):
            self._body.edit_command()

    def action_editor(self) -> None:
        if self._body.note.display or self._prompt.decision is None or self._body.is_commenting:
            with self._explaining():
                self._editing.edit_field()

    def action_unread(self) -> None:
        self._body.sheet.go_to_unread(self._body.seen, skip_files=self._prompt.skips_unread)
        self._body.focus_reading()

    def action_skip_unread(self) -> None:
        with self._explaining():
            self._prompt.toggle_skipping(self.app.gate.pressed_at)
            self.problem = ""

    def action_later(self) -> None:
        if not self._body.step_back():
            self.close()

    def action_acknowledge(self) -> None:
        self.action_send()

    def action_acknowledge_all(self) -> None:
        self.action_send(with_all_notices=True)

    def action_send(self, with_all_notices: bool = False) -> None:
        decision, key = self._prompt.decision, self.app.keymap.key
        if self._body.is_commenting:  # Half-way through a comment, nobody means to decide.
            self._body.step_back()
            self.app.status.say("The comment is kept. Nothing was sent.")
        elif decision is None:
            self.problem = f"Choose first: {key('approve')} approves, {key('reject')} rejects."
            self._body.focus_reading()
        else:
            with self._explaining():
                before_next_key(self.app, self._sending.send(with_all_notices))

    def action_raw(self) -> None:
        if reader := self._body.reader:
            self._body.fill_screen(reader)
            reader.toggle_raw()
            self.set_focus(reader.body, scroll_visible=False)
        else:
            raw = self._prompt.version.review.texts[REQUEST]
            self.app.push_screen(View(self._inbox, "The request", [lambda _: raw_rows(raw)]))

    def action_help(self) -> None:
        self.app.push_screen(HelpView(self._inbox, keys.PROMPT))
