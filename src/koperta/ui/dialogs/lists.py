"""The views that are plain lists: a run's threads, decisions and problems, and the news.

Their rows are made off the screen's loop, so each first copies what may grow meanwhile.
"""

from collections.abc import Iterator, Mapping, Sequence

from koperta.inbox.news import News, catch_up
from koperta.inbox.troubles import Broken, RunMessage
from koperta.inbox.wording import actor_of, author_of, delivery, in_one_row, words_of
from koperta.masking import masked_line
from koperta.protocol.brief import in_brief
from koperta.protocol.message import Message
from koperta.protocol.payload import object_at, text_of
from koperta.protocol.times import clock_time, date_and_time
from koperta.run.message_threads import thread_of
from koperta.run.units import State
from koperta.supervisor.followed import CUT_SHORT, FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import duration, one_line
from koperta.ui.render.rows import BLANK, Row, Subject, prose, row
from koperta.ui.render.words import STATES
from koperta.ui.run.feed_rows import look_of, route

_MOST_LISTED = 2000
_MOST_PER_HEADING = 300
_NOT_ALL = "Some messages are still being read. Open this again in a moment to see all."


def _aside(text: str) -> Row:
    return row((text, "muted"), hang=0)


def _cut_notice(count: int) -> Iterator[Row]:
    if count > _MOST_LISTED:
        yield _aside(
            f"Showing {_MOST_LISTED:,} of {count:,}. The commands log and check print all."
        )


def thread_rows(run: FollowedRun, chosen: Message) -> Iterator[Row]:
    messages = list(run.state.messages)
    if chosen not in messages:
        yield _aside("The message has been rewritten or removed. Choose it again in the feed.")
        return
    links = thread_of(chosen, messages)
    middle = next(index for index, link in enumerate(links) if link.message is chosen)
    yield from _cut_notice(len(links))
    for link in links[max(0, middle - _MOST_LISTED // 2) :][:_MOST_LISTED]:
        message, look = link.message, look_of(link.message)
        rails = ["│ " if more else "  " for more in link.branches]
        below = "".join(rails)
        if link.starts_branch:
            rails[-1] = "├─" if link.branches[-1] else "└─"
        delay = "" if link.delay is None else f"+{duration(link.delay)}"
        yield row(
            (f"{clock_time(message.time)} ", "muted"),
            (f"{delay:>7} ", "info"),
            ("".join(rails), "muted"),
            look.mark,
            " ",
            route(message),
            (f"  {one_line(message.action, 40)}", look.style),
            right=(one_line(message.id, 24), "bold" if message is chosen else "muted"),
            value=RunMessage(run, message),
        )
        if said := masked_line(words_of(message), 300):
            yield row(" " * 17, (f"{below}  {said}", "muted"), value=RunMessage(run, message))


def decision_rows(run: FollowedRun) -> Iterator[Row]:
    replies = list(run.state.prompts.replies.values())
    if not replies:
        yield _aside("No decision has been made in this run.")
    yield from _cut_notice(len(replies))
    for reply in reversed(replies[-_MOST_LISTED:]):
        message, verdict, value = reply.message, reply.verdict, RunMessage(run, reply.message)
        about = f"by {author_of(reply)}" + (f" · {reply.stage}" if reply.stage else "")
        yield row(
            look_of(message).label,
            f" {one_line(about, 100)}",
            right=(date_and_time(message.time), "muted"),
            value=value,
        )
        if reply.prompt:
            asked = one_line(in_brief(reply.prompt.request))
            yield row(("  asked    ", "muted"), asked, value=value)
        for index, line in enumerate(filter(None, words_of(message)[:20_000].splitlines()[:12])):
            label = " " * 11 if index else "  said     "
            yield row((label, "muted"), masked_line(line, 1000), hang=11, value=value)
        documents = object_at(object_at(message.payload, "result"), "documents")
        versions = {"request": verdict.request_digest, **documents}
        shown = " · ".join(f"{name} {text_of(sha)[:10]}" for name, sha in versions.items() if sha)
        if shown:
            yield row((f"  version  {one_line(shown, 1000)}", "muted"), hang=11, value=value)
        yield row(("  reply    ", "muted"), delivery(run, reply), value=value)
        yield BLANK


def problem_rows(run: FollowedRun) -> Iterator[Row]:
    findings = run.findings()
    if not findings and not run.losses:
        yield row(("✔ No findings. This run keeps to the protocol.", "ok"))
    for loss in run.losses:
        yield from prose(loss, "bad", value=loss)
    yield from _cut_notice(len(findings))
    by_place = {message.where: message for message in list(run.state.messages)}
    unreadable = {entry.where: entry for entry in run.unreadable}
    for finding in findings[:_MOST_LISTED]:
        entry, message = unreadable.get(finding.where), by_place.get(finding.where)
        value: Subject = finding.why
        if entry:
            value = Broken(run, entry)
        elif message:
            value = RunMessage(run, message)
        mark, style = ("✖", "bad") if entry else ("!", "warn")
        yield row(
            (f"{mark} ", style),
            (one_line(finding.where), "bold"),
            right=(finding.code, style),
            value=value,
        )
        yield from prose(finding.why, indent=2, value=value)


def news_rows(
    news: Mapping[FollowedRun, News], queue: Sequence[QueuedPrompt], is_all: bool
) -> Iterator[Row]:
    waiting, failed, cut_short, finished, by_rule = told = catch_up(news, queue)
    if not is_all:
        yield row((_NOT_ALL, "warn"), hang=0)
        yield BLANK
    elif not any(told):
        yield _aside("Nothing has finished, failed or been decided by a rule.")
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
            yield from _news_item(item, open_prompts.get(item.message) or item, item in cut_short)
        yield BLANK


def _news_item(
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
