"""What happened while the user was away, as a list."""

from collections.abc import Iterator, Mapping, Sequence

from koperta.inbox.news import News, catch_up
from koperta.inbox.troubles import RunMessage
from koperta.inbox.wording import actor_of, author_of, in_one_row
from koperta.protocol.message import Message
from koperta.protocol.times import clock_time
from koperta.run.units import State
from koperta.supervisor.followed import CUT_SHORT, FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.ui.render.rows import BLANK, Row, row
from koperta.ui.render.words import STATES
from koperta.ui.run.feed_rows import look_of

_MOST_PER_HEADING = 300
_NOT_ALL = "Some messages are still being read. Open this again in a moment to see all."


def catch_up_rows(
    news: Mapping[FollowedRun, News], queue: Sequence[QueuedPrompt], is_all: bool
) -> Iterator[Row]:
    waiting, failed, cut_short, finished, by_rule = told = catch_up(news, queue)
    if not is_all:
        yield row((_NOT_ALL, "warn"), hang=0)
        yield BLANK
    elif not any(told):
        yield row(("Nothing has finished, failed or been decided by a rule.", "muted"), hang=0)
    open_prompts: dict[Message, QueuedPrompt] = {item.prompt.request: item for item in queue}
    for title, style, items in (
        ("Waits for you", "warn.strong", waiting),
        ("Failed", "bad.strong", failed + cut_short),
        ("Finished", "ok.strong", finished),
        ("Decided by a rule", "accent.strong", by_rule),
    ):
        if not items:
            continue
        yield row((title, style))
        if len(items) > _MOST_PER_HEADING:
            yield row((f"  The last {_MOST_PER_HEADING} of {len(items):,}:", "muted"))
        for item in items[-_MOST_PER_HEADING:]:
            yield from _item_rows(item, open_prompts.get(item.message) or item, item in cut_short)
        yield BLANK


def _item_rows(
    item: RunMessage, value: RunMessage | QueuedPrompt, is_cut_short: bool
) -> Iterator[Row]:
    run, message = item
    who, words = ("", CUT_SHORT) if is_cut_short else _who_and_what(run, message)
    look = STATES[State.ABORTED] if is_cut_short else look_of(message)
    time = (clock_time(message.time), "muted")
    place = (run.label, "bold")
    yield row(look.mark, " ", place, who and " · ", who, right=time, value=value)
    if words:
        yield row("  ", words, hang=2, value=value)


def _who_and_what(run: FollowedRun, message: Message) -> tuple[str, str]:
    if response := run.state.prompts.replies.get(message):
        asked = in_one_row(response.prompt.request, run.kind) if response.prompt else ""
        return "", f"{response.verdict.decision.capitalize()} by {author_of(response)}: {asked}"
    return run.kind.protocol_detail(actor_of(message)), in_one_row(message, run.kind)
