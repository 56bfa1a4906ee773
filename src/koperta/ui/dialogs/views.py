"""Opens each view, and whatever a chosen row stands for."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from koperta.inbox.inbox import Inbox
from koperta.inbox.troubles import Broken, RunMessage
from koperta.inbox.wording import title_of
from koperta.protocol.message import Message
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import counted, one_line
from koperta.threads import off_loop
from koperta.ui.dialogs import lists
from koperta.ui.dialogs.timeline import timeline_rows
from koperta.ui.render.rows import BLANK, Row, Subject, prose
from koperta.ui.run import messages
from koperta.ui.run.stages import MOST_UNITS
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.widgets.pane import Builder
from koperta.ui.widgets.view import View


class Views:
    def __init__(
        self, app: ServiceApp, inbox: Inbox, open_prompt: Callable[[QueuedPrompt], None]
    ) -> None:
        self._app, self.inbox, self._open_prompt = app, inbox, open_prompt

    def news(self, shown: FollowedRun | None) -> None:
        inbox = self.inbox
        news, is_all = inbox.news_by_run(shown), not inbox.is_reading
        title = "Since you left" if any(map(inbox.unseen.was_missed, news)) else "News"
        self._list(title, lambda _: lists.news_rows(news, inbox.queue, is_all))

    def timeline(self, run: FollowedRun) -> None:
        def rows(width: int) -> Iterator[Row]:
            units = list(islice(run.state.stages.units(), MOST_UNITS))
            # Time stands still in a run whose process is gone.
            return timeline_rows(units, 0 if run.absence.agent else self.inbox.now(), width)

        self._text(f"Timeline · {run.label}", [rows])

    def decisions(self, run: FollowedRun) -> None:
        self._list(f"Decisions · {run.label}", lambda _: lists.decision_rows(run))

    def problems(self, run: FollowedRun) -> None:
        self._list(f"Problems · {run.label}", lambda _: lists.problem_rows(run))

    def thread(self, run: FollowedRun, message: Message) -> None:
        title = f"Thread of {one_line(message.id, 60)}"
        self._list(title, lambda _: lists.thread_rows(run, message), RunMessage(run, message))

    def message(self, run: FollowedRun, message: Message, starts_raw: bool = False) -> None:
        laid_out = partial(messages.message_rows, run, message)
        raw = partial(messages.envelope_rows, run, message)
        title = title_of(run, message) or run.label
        reference = f" · {one_line(message.id, 60)} · {one_line(message.where)}"
        title += run.kind.protocol_detail(reference)
        builders: list[Builder] = [raw, laid_out] if starts_raw else [laid_out, raw]
        self._text(title, builders, RunMessage(run, message))

    def open(self, subject: Subject) -> None:
        match subject:
            case QueuedPrompt():
                self._open_prompt(subject)
            case Broken(_, entry):
                self._text(one_line(entry.where), [lambda _: _broken_rows(subject)], subject)
            case RunMessage(run, message):
                self.message(run, message)
            case str():
                self._text("Text", [lambda _: prose(subject)], subject)

    def copy(self, subject: Subject) -> None:
        before_next_key(self._app, self._copy(subject))

    async def _copy(self, subject: Subject) -> None:
        if (text := await off_loop(_text_of, subject)) is not None:
            self._app.copy_to_clipboard(text.encode("utf-8", "backslashreplace").decode())
            length = counted(len(text), "character")
            self._app.status.say(f"Copied {length} to the terminal's clipboard.")

    def _list(self, title: str, build: Builder, start_at: Subject = None) -> None:
        view = View(self.inbox, title, [build], on_choose=self.open, on_copy=self.copy)
        view.start_at = start_at
        self._app.push_screen(view)

    def _text(self, title: str, builders: list[Builder], subject: Subject = None) -> None:
        on_copy = None if subject is None else lambda _: self.copy(subject)
        self._app.push_screen(View(self.inbox, title, builders, on_copy=on_copy))


def _broken_rows(broken: Broken) -> Iterator[Row]:
    yield from prose(broken.entry.why, "bad.strong")
    yield BLANK
    yield from messages.raw_rows(messages.broken_text(broken.run, broken.entry.where), True)


def _text_of(subject: Subject) -> str | None:
    """What copying a row takes. Blocks."""
    match subject:
        case Broken(run, entry):
            return messages.broken_text(run, entry.where)
        case RunMessage(run, message):
            return messages.raw_text(run, message)
        case QueuedPrompt(run, prompt):
            return messages.raw_text(run, prompt.request)
        case str():
            return subject
    return None
