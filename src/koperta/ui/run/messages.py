"""A message in full. All that reads its file blocks, and belongs off the screen's loop."""

import re
from collections.abc import Iterator

from koperta.inbox.markdown import is_markdown
from koperta.inbox.wording import (
    author_of,
    delivery,
    fate_of,
    is_by_rule,
    said_in,
    words_of,
)
from koperta.masking import masked, masked_json
from koperta.protocol.message import Message
from koperta.protocol.times import date_and_time
from koperta.protocol.vocabulary import FIELDS, Decision
from koperta.run.prompts import Response
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line, to_json
from koperta.ui.render.data import data_rows
from koperta.ui.render.markdown import markdown_rows
from koperta.ui.render.rows import BLANK, MOST_ROWS, Row, prose, row

_JSON_KEY = re.compile(r'^\s*"(?:[^"\\]|\\.)*"(?=\s*:)')
_MOST_RAW_CHARACTERS = 300_000


def reference_of(message: Message) -> str:
    """What names a message in the protocol, for a corner of its frame."""
    return one_line(f"{message.id} · {message.type} · {message.action}", 100)


def message_rows(run: FollowedRun, message: Message, width: int) -> Iterator[Row]:
    prompts, fields = run.state.prompts, run.fields(message)
    if text := said_in(message) if message in prompts.aborts else words_of(message):
        yield from (markdown_rows if is_markdown(message) else prose)(masked(text))
    if prompt := prompts.all.get(message):
        yield from prose(*fate_of(run, prompt))
        if prompt.reply:
            if said := said_in(prompt.reply.message):
                yield from prose(masked(said), "accent", indent=2)
            yield _delivery_row(run, prompt.reply)
    if response := prompts.replies.get(message):
        yield _delivery_row(run, response)
    for warning in message.warnings:
        yield from prose(f"! {warning}", "warn")
    route = run.kind.protocol_detail(f"{message.sender.name} → {message.recipient.name} · ")
    yield from prose(one_line(route + date_and_time(message.time)), "muted")
    if not fields:
        yield row(("Its file can no longer be read.", "bad"))
    if response and not run.kind.shows_payload_of(response):
        return  # Its payload only repeats the above, with digests.
    unknown = {key: value for key, value in fields.items() if key not in FIELDS}
    for part in (fields.get("payload"), unknown):
        if rows := data_rows(masked_json(part), width):
            yield BLANK
            yield from rows


def _delivery_row(run: FollowedRun, response: Response) -> Row:
    fate, style = delivery(run, response)
    noun = "reply" if response.prompt or response.is_void else "message"
    if response.verdict.decision is Decision.ABORTED:
        noun = "stop"
    if is_by_rule(response.message):
        noun += f" from {author_of(response)}"
    return row((f"This {noun} {fate}.", style), hang=0)


def raw_text(run: FollowedRun, message: Message) -> str:
    return to_json(run.fields(message), indent=2)


def envelope_rows(run: FollowedRun, message: Message, width: int) -> Iterator[Row]:
    yield from raw_rows(raw_text(run, message))


def broken_text(run: FollowedRun, where: str) -> str:
    from koperta.review.file_text import as_text  # At the top it would slow the launch.

    raw = run.journal.store.raw(where)
    return as_text(raw) or raw.decode("utf-8", "backslashreplace")


def raw_rows(text: str, numbered: bool = False) -> Iterator[Row]:
    lines = text[:_MOST_RAW_CHARACTERS].replace("\r\n", "\n").split("\n", MOST_ROWS)
    for number, line in enumerate(lines[:MOST_ROWS], 1):
        for item in prose(line):
            item.text.highlight_regex(_JSON_KEY, "info")
            gutter = f"{number:>4} " if numbered else ""
            indent = min(20, len(line) - len(line.lstrip()))
            yield row((gutter, "muted"), item.text, hang=len(gutter) + indent + 2)
    if len(text) > _MOST_RAW_CHARACTERS or len(lines) > MOST_ROWS:
        yield row(("… cut here. Copying takes all of it.", "warn"))
