"""Sends a prompt's answer, says what became of it, and closes the prompt when it is over."""

import math
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial

from koperta.errors import Changed, Closed, KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import YES, Decision
from koperta.rules.always import save_always
from koperta.supervisor.queue import QueuedPrompt
from koperta.ui.prompt.heading import kind_of
from koperta.ui.prompt.notices import acknowledge_others, open_notices
from koperta.ui.prompt.open_prompt import OpenPrompt
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.dialog import Dialog


class Sending:
    def __init__(self, screen: Dialog, prompt: OpenPrompt) -> None:
        self._screen = screen
        self._session = screen.session
        self._prompt = prompt
        self._review = prompt.review
        self._counted_at: dict[tuple[str, ...], float] = {}  # when the button took in each notice

    def frame_sent(self, frame: Frame, buttons: Bar) -> None:
        """Note which notices the button for all of them counts in this frame."""
        if self._review.decision is not Decision.ACKNOWLEDGED:
            return
        new = [item.key for item in open_notices(self._session) if item.key not in self._counted_at]
        if new and frame.rows_of(buttons):
            frame.when_painted(lambda at: self._counted_at.update(dict.fromkeys(new, at)))

    def send(self, decision: Decision, with_all_notices: bool) -> Awaitable[None]:
        """Judge the key that is being handled, and return the sending. Raises KopertaError."""
        pressed_at = self._session.gate.pressed_at
        answer = self._prompt.answer(decision, pressed_at)
        others = [
            item
            for item in (open_notices(self._session) if with_all_notices else ())
            if item.key != self._prompt.item.key
            and self._counted_at.get(item.key, math.inf) < pressed_at
        ]
        is_always = self._prompt.is_always and decision is Decision.APPROVED and not answer.edited
        finishing = self._finish(self._prompt.send(answer), answer, others, is_always)
        return self._screen.in_turn(self._review.run, finishing)

    async def _finish(
        self, sending: Awaitable[None], answer: Answer, others: list[QueuedPrompt], is_always: bool
    ) -> None:
        session, review = self._session, self._review
        try:
            await sending
        except KopertaError as error:
            await self._explain(error)
            return
        session.drafts.save(review.draft)
        sent = f"Sent: {answer.decision}, to {review.prompt.request.sender.name}."
        session.say(sent + self._kept(), "ok" if answer.decision in YES else "warn")
        self._screen.close_after_sending()
        if is_always:
            await self._allow_always(sent)
        if others:
            await acknowledge_others(session, others)

    async def _allow_always(self, sent: str) -> None:
        session, review = self._session, self._review
        try:
            rule = await session.off_loop(partial(save_always, review.run, review.version.request))
        except KopertaError as error:
            session.say(f"{sent} The rule was not saved: {error}", "bad", until_seen=True)
        else:
            session.say(f"{sent} From now on the rule {rule.name} allows this call.", "ok")

    async def _explain(self, error: KopertaError) -> None:
        screen, prompt, shown = self._screen, self._prompt, self._prompt.picture
        if not screen.is_ready:
            self._session.say(f"Not sent: {error}{self._kept()}", "bad", until_seen=True)
            return
        screen.problem = str(error)
        if isinstance(error, Changed | Closed):
            with suppress(KopertaError):
                await prompt.follow()
            if prompt.picture is not shown:
                screen.problem = ""
                prompt.was_told_of_change()

    def close_if_gone(self) -> None:
        review = self._review
        if why := review.why_gone():
            asker = review.prompt.request.sender.name
            text = f"The {kind_of(review).lower()} from {asker} was closed: {why}.{self._kept()}"
            self._session.say(text, "warn", until_seen=True)
            self._session.gate.hold()
            self._screen.close()

    def _kept(self) -> str:
        is_kept = bool(self._review.draft.text)
        return f" Your draft is under {self._session.keymap.key('drafts')}." if is_kept else ""
