"""The versions of a document that the user has reviewed. The harness edits its plans in place."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from koperta import home
from koperta.protocol import payload
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import Decision
from koperta.review.model import Review
from koperta.run.prompts import PromptRecord
from koperta.run.state import RunState

FORMAT = 1
_SHELF = "snapshots"


def remember(run: str, review: Review) -> None:
    remember_texts(run, review.material.texts, _occasion(review))


def last_reviewed(run: str, review: Review) -> dict[str, str]:
    """Give the text of each document as the user saw it before this version."""
    return texts_before(run, review.material.texts, _occasion(review))


def remember_texts(run: str, texts: Mapping[str, str], occasion: str) -> None:
    """The one before is kept too, so that reopening a prompt still shows what changed."""
    for name, path in _files(run, texts).items():
        seen = {"request": occasion, "text": texts[name]}
        versions = _versions(path)
        if versions[-1:] != [seen]:
            stored = {"name": name, "versions": [*versions[-1:], seen]}
            with suppress(OSError):  # A failure costs only a later comparison.
                home.save_record(path, FORMAT, stored)


def texts_before(run: str, texts: Mapping[str, str], occasion: str) -> dict[str, str]:
    """Give the latest version of each that is not this one, seen on this occasion."""
    return {
        name: version["text"]
        for name, path in _files(run, texts).items()
        for version in _versions(path)
        if version != {"request": occasion, "text": texts[name]}
    }


def rejection_before(state: RunState, prompt: PromptRecord) -> str:
    """Give what the user said when they rejected this sender's previous request for approval.

    A tool call stands alone: it revises nothing, and may come between a plan and its revision.
    """
    if prompt.request.is_tool_call:
        return ""
    earlier = (
        p
        for p in reversed(state.prompts.all.values())
        if p.closure and p is not prompt and not p.request.is_tool_call
    )
    sender = prompt.request.sender
    previous = next(
        (p for p in earlier if (p.kind, p.request.sender) == (prompt.kind, sender)), None
    )
    if previous and previous.reply and previous.reply.verdict.decision is Decision.REJECTED:
        is_revision = _are_about_the_same(previous.request.payload, prompt.request.payload)
        return previous.reply.verdict.answer if is_revision else ""
    return ""


def _are_about_the_same(earlier: Json, later: Json) -> bool:
    """A model may leave the subject out of a revised plan. A result always shows as one."""
    subjects = {
        "result" if payload.changed_files(body) else payload.subject(body)
        for body in (earlier, later)
    }
    return len(subjects) == 1 or ("" in subjects and "result" not in subjects)


def _occasion(review: Review) -> str:
    return f"{review.request.where} {review.request.digest}"


def _files(run: str, names: Iterable[str]) -> dict[str, Path]:
    shelf = home.state_folder() / _SHELF  # It is found once, as there may be thousands of names.
    return {name: shelf / home.record_name(run, name) for name in names}


def _versions(path: Path) -> list[Json]:
    stored = home.read_record(path, FORMAT) or {}
    try:
        return [{"request": v["request"], "text": str(v["text"])} for v in stored["versions"]]
    except (KeyError, TypeError):
        return []
