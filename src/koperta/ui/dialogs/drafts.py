"""The view of what the user has typed and not sent, in which a draft can be removed."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from koperta.home import OWN_FOLDER
from koperta.protocol.times import date_and_time
from koperta.review.saved.drafts import Draft, all_drafts
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import one_line
from koperta.ui.dialogs.removal import Removal, RemovalView
from koperta.ui.dialogs.views import Views
from koperta.ui.render.rows import BLANK, Row, Subject, prose, row


class DraftsView(RemovalView):
    def __init__(self, views: Views) -> None:
        inbox = views.inbox
        super().__init__(
            inbox,
            "Drafts",
            [lambda _: _rows([*inbox.queue, *inbox.old_queue])],
            on_choose=lambda subject: views.open(_text_of(subject)),
            on_copy=lambda subject: views.copy(_text_of(subject)),
        )

    def removal_of(self, subject: Subject) -> Removal | None:
        if isinstance(subject, Draft):
            return Removal(f'the draft "{one_line(subject.text, 24)}"', subject.remove)
        return None


def _text_of(subject: Subject) -> str | None:
    return subject.text if isinstance(subject, Draft) else None


def _rows(queue: Sequence[QueuedPrompt]) -> Iterator[Row]:
    drafts = all_drafts()
    if not drafts:
        yield row(("No drafts. What you type and do not send is kept here.", "muted"), hang=0)
    waiting = {
        (item.run.key, item.prompt.request.sender.name, item.prompt.request.id) for item in queue
    }
    for draft in drafts:
        is_open = (draft.run, draft.sender, draft.msg_id) in waiting
        place = "/".join(part for part in Path(draft.run).parts[-3:] if part != OWN_FOLDER)
        yield row(
            ("▲ " if is_open else "○ ", "warn" if is_open else "muted"),
            (one_line(draft.asked), "bold"),
            right=(date_and_time(draft.saved), "muted"),
            value=draft,
        )
        yield row((f"  {one_line(f'{draft.sender} {place}')}", "muted"), value=draft)
        yield from prose(draft.text, indent=2, value=draft)
        yield BLANK
