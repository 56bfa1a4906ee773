"""Gathers a review's material. This is the one place where a review waits for the disk or git."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from koperta.marks import marks_of
from koperta.protocol import payload
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import Json
from koperta.protocol.prompts import ToolCall, read_prompt
from koperta.protocol.vocabulary import PromptKind
from koperta.review.collect.bases import checkout_holding
from koperta.review.collect.comparisons import comparisons
from koperta.review.collect.declared import Declared
from koperta.review.collect.git_commands import git_previews
from koperta.review.collect.mentions import (
    file_in_value,
    files_in_sentences,
    mentioned_files,
    payload_texts,
    promises_a_document,
)
from koperta.review.collect.project import Project
from koperta.review.collect.proposed import proposed_files
from koperta.review.collect.work import Work
from koperta.review.file_text import split_lines, with_lf
from koperta.review.model import BUDGET, MOST_DOCUMENTS, Comparison, Document, Excerpt, Material
from koperta.text import to_json

_PLACE = re.compile(r"(.{1,300}?)[:(]([0-9]{1,9})\b.*")
_CONTEXT_LINES = 2
_MOST_EXCERPTS = 60


def gather(
    work: Work, request: WholeMessage | None, *, budget: int = BUDGET, is_a_check: bool = False
) -> Material:
    """Read the material of a prompt, or with no request, the changes of the run. Blocks.

    With `is_a_check`, only what a reply is about is read, to see whether that has changed.
    """
    root = checkout_holding(work.location.project, work.state.folder)
    project = Project(work.location, root, budget)
    if request is None:
        found = comparisons(project, work, Declared(), is_a_check)
        return Material(comparisons=found, covers_changes=True, budget=budget)
    body = request.payload
    if isinstance(call := read_prompt(request), ToolCall):
        # File names in its text are part of the call, so only those that it lists are documents.
        return Material(
            documents=tuple(_documents(project, body, payload.documents(body))),
            proposed=proposed_files(call, project.root, budget),
            git_previews=git_previews(call, project.root),
            marks=() if is_a_check else tuple(marks_of(call, project.root)),
            budget=budget,
        )
    changed, named = payload.changed_files(body), _named(project, request.text, body)
    is_result = bool(changed) or payload.subject(body) == "result"
    if payload.subject(body) == "result":
        to_read = set(payload.documents(body)) | set(filter(promises_a_document, named))
        changed += [name for name in named if name not in to_read]
        named = [name for name in named if name in to_read]
    declared = Declared.of(project, changed, [*named, *work.declared_before(request)])
    documents = tuple(d for d in _documents(project, body, named) if d.name not in declared.changed)
    found = ()
    if is_result or (_may_be_about_anything(request, body) and not is_a_check):
        found = comparisons(project, work, declared, is_a_check)
        found = tuple(_without_new_documents(comparison, documents) for comparison in found)
    return Material(
        documents=documents,
        comparisons=found if is_result or (found and found[0].changes) else (),
        covers_changes=is_result,
        excerpts=() if is_a_check else tuple(_excerpts(project, request.text, body)),
        budget=budget,
    )


def _may_be_about_anything(request: WholeMessage, body: Json) -> bool:
    """An approval that is neither of a plan nor of a tool call may be of work done in silence."""
    is_plan = bool(payload.subject(body) or payload.carried_plans(body))
    is_approval = request.asks is PromptKind.APPROVAL
    return is_approval and not is_plan and payload.text_names_documents(body)


def _without_new_documents(comparison: Comparison, documents: Sequence[Document]) -> Comparison:
    """A document that is new has no diff but itself."""
    shown = {document.name for document in documents}
    rest = (c for c in comparison.changes if c.status != "new" or c.name not in shown)
    return replace(comparison, changes=tuple(rest))


def _named(project: Project, text: str, body: Json) -> list[str]:
    """List the documents of the payload, then of the text, then any other path, as written."""

    @cache
    def exists(written: str, may_search: bool = True) -> bool:
        names = project.names_for(written, may_search=may_search and "." in written) or []
        return any(os.path.isfile(project.root / name) for name in names)

    def is_path(value: str) -> bool:
        is_promised = promises_a_document(value) and not re.search(r"[\s*]|://", value)
        return is_promised or exists(value, may_search=" " not in value)

    plans = [plan for plan in payload.carried_plans(body).values() if isinstance(plan, str)]
    names = [plan for plan in plans if len(plan) < 300 and is_path(plan)]
    names += payload.documents(body)
    if payload.text_names_documents(body):
        names += mentioned_files(text, exists)
        # The lines that a question is about are shown beside it.
        places = (question.place.strip() for question in payload.questions(body, text))
        skipped = {*payload.changed_files(body), *names, *places}
        for value in (value for value in payload_texts(body) if value not in skipped):
            linked = file_in_value(value, exists) if re.search("[:#%(`]", value) else []
            if found := linked or ([value] if is_path(value) else []):
                names += found
                skipped.add(value)
        # A plan names the files that it will touch, which are not thereby put up to be read.
        rest = {key: body[key] for key in body if key not in payload.carried_plans(body)}
        names += files_in_sentences(rest, skipped, exists)
    return list(dict.fromkeys(names))


def _documents(project: Project, body: Json, named: list[str]) -> list[Document]:
    found: dict[str, Document] = {}
    for key, plan in payload.carried_plans(body).items():
        name = f"payload.{key}"
        if not isinstance(plan, str):
            found[name] = Document(name, to_json(plan, indent=2), language="json")
        elif plan not in named:
            found[name] = Document(name, plan, language="md")
    for written in named:
        for document in project.open(written):
            if len(found) == MOST_DOCUMENTS:
                problem = f"are named than the {MOST_DOCUMENTS:,} that can be shown. See Details."
                return [*found.values(), Document("More documents", problem=problem)]
            found.setdefault(document.name, document)
    return list(found.values())


def _excerpts(project: Project, text: str, body: Json) -> Iterator[Excerpt]:
    places = dict.fromkeys(question.place for question in payload.questions(body, text))
    for place in list(filter(None, places))[:_MOST_EXCERPTS]:
        if match := _PLACE.fullmatch(place.strip()):
            yield _excerpt(project, place, match[1], int(match[2]))


def _excerpt(project: Project, place: str, written: str, number: int) -> Excerpt:
    document, *namesakes = project.open(written)
    lines = split_lines(with_lf(document.text))
    if namesakes:
        problem = f"{written} fits several files: {document.name}, {namesakes[0].name}."
    elif document.problem:
        problem = f"{document.name} {document.problem}"
    elif not 0 < number <= len(lines):
        problem = f"{document.name} has no line {number}."
    else:
        first = max(1, number - _CONTEXT_LINES)
        around = tuple(line[:2000] for line in lines[first - 1 : number + _CONTEXT_LINES])
        return Excerpt(place, first, number, around, name=document.name)
    return Excerpt(place, problem=problem)
