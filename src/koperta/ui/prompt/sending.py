"""Says what became of a prompt's answer, and closes the prompt when it is over."""

from collections.abc import Awaitable
from functools import partial

from koperta.approval.open_prompt import OpenPrompt
from koperta.approval.sending import CountedNotices, Sent, acknowledge, notices_in
from koperta.errors import Changed, Closed, KopertaError
from koperta.inbox.inbox import Inbox
from koperta.protocol.vocabulary import YES, Decision
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import counted
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.dialog import Dialog


class Sending:
    def __init__(self, screen: Dialog, inbox: Inbox, prompt: OpenPrompt) -> None:
        self._screen = screen
        self._inbox = inbox
        self._prompt = prompt
        self._counted = CountedNotices()

    def frame_sent(self, frame: Frame, buttons: Bar) -> None:
        """Note which notices the button for all of them counts in this frame."""
        if self._prompt.decision is Decision.ACKNOWLEDGED and frame.rows_of(buttons):
            notices = notices_in(self._inbox.queue)
            frame.when_painted(partial(self._counted.painted, notices))

    def send(self, with_all_notices: bool) -> Awaitable[None]:
        """Judge the key that is being handled, and return the sending. Raises KopertaError."""
        prompt, pressed_at = self._prompt, self._screen.app.gate.pressed_at
        notices = self._counted.before(pressed_at, self._inbox.queue) if with_all_notices else []
        others = [item for item in notices if item.key != prompt.item.key]
        return self._screen.in_turn(prompt.run, self._finish(prompt.send(pressed_at), others))

    async def _finish(self, sending: Awaitable[Sent], others: list[QueuedPrompt]) -> None:
        say = self._screen.app.status.say
        try:
            sent = await sending
        except KopertaError as error:
            await self._explain(error)
            return
        text = sent.describe(self._prompt.item)
        if sent.rule_failure:
            say(text, "bad", until_seen=True)
        elif sent.always:
            self._inbox.supervisor.rules.take_in_new_rules()
            say(text, "ok")
        else:
            say(text + self._kept(), "ok" if sent.decision in YES else "warn")
        self._screen.close_after_sending()
        if not others:
            self._inbox.order.note_sent(self._prompt.item)
        else:
            failures = await acknowledge(others)
            done = f"Acknowledged {counted(len(others) - len(failures) + 1, 'notice')}."
            text = " ".join([done, *failures[:1]])
            say(text, "warn" if failures else "ok", until_seen=bool(failures))

    async def _explain(self, error: KopertaError) -> None:
        screen, prompt, shown = self._screen, self._prompt, self._prompt.version
        if not screen.is_ready:
            self._screen.app.status.say(f"Not sent: {error}{self._kept()}", "bad", until_seen=True)
            return
        screen.problem = str(error)
        if isinstance(error, Changed | Closed):
            await prompt.follow_refusal()
            if prompt.version is not shown:
                screen.problem = ""  # The new version's own warning says it better.

    def close_if_gone(self) -> None:
        prompt = self._prompt
        if why := prompt.why_gone():
            asker = prompt.record.request.sender.name
            kind = prompt.model.title.partition(":")[0].lower()
            text = f"The {kind} from {asker} was closed: {why}.{self._kept()}"
            self._screen.app.status.say(text, "warn", until_seen=True)
            self._screen.app.gate.hold()
            self._screen.close()

    def _kept(self) -> str:
        is_kept = bool(self._prompt.draft.text)
        return f" Your draft is under {self._screen.app.keymap.key('drafts')}." if is_kept else ""
