"""Picks out the changed files that deserve more attention than others, and those that need less."""

import re
from collections.abc import Sequence
from dataclasses import replace

from koperta.marks.places import settings_label
from koperta.review.collect.declared import in_order
from koperta.review.collect.project import Project
from koperta.review.model import Change

_LOCK_FILE = re.compile(
    r"(?:.*/)?(?:(?:yarn|bun|deno|Cargo|Gemfile|Podfile|Pipfile|composer|poetry|pdm|uv|pixi|flake"
    r"|mix|pubspec|paket)\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum"
    r"|packages\.lock\.json|Package\.resolved|gradle\.lockfile|\.terraform\.lock\.hcl)"
)
_GENERATED_NAME = re.compile(
    r".*(?:\.min\.(?:js|css)|\.(?:js|css)\.map|\.(?:[Dd]esigner|g|generated)\.cs|\.pb\.go|_pb2\.pyi?)"
    r"|(?:.*/)?(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis)(?:/.*)?"
)
_GENERATED_HEADER = re.compile(r"@generated\b|<auto-?generated|Code generated .* DO NOT EDIT")


def sorted_by_kind(changes: Sequence[Change], project: Project) -> tuple[Change, ...]:
    # Git's attribute for generated files counts unless the attributes are among the changes.
    is_trusted = not any(change.name.endswith("attributes") for change in changes)
    given = project.attributes([c.name for c in changes if c.text is not None and is_trusted])
    declared = {name for name in given if given[name].get("linguist-generated") in ("set", "true")}
    return in_order(
        replace(c, warning=c.warning or settings_label(c.name), folded=_why_folded(c, declared))
        for c in changes
    )


def _why_folded(change: Change, declared: set[str]) -> str:
    """Only the old version's header counts, since an agent could write one into the new."""
    if settings_label(change.name) or change.is_incidental:
        return ""
    if _LOCK_FILE.fullmatch(change.name):
        return "a lock file"
    has_header = _GENERATED_HEADER.search((change.old_text or "")[:1000])
    is_generated = has_header or change.name in declared or _GENERATED_NAME.fullmatch(change.name)
    return "a generated file" if is_generated else ""
