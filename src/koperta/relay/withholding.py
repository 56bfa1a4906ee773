"""Keeps the files that git ignores on their own machine, whichever prompt names them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from koperta.git.repository import Repository
from koperta.git.running import GitFailed
from koperta.marks.places import is_named_like_a_secret
from koperta.protocol.message import WholeMessage
from koperta.protocol.prompts import ToolCall, read_prompt
from koperta.review.collect.bases import checkout_holding
from koperta.review.collect.proposed import proposed_files
from koperta.review.model import Comparison, Document, Excerpt, Material
from koperta.store.checkout import checkout_of
from koperta.supervisor.local_run import LocalRun

_IGNORED = "is ignored by git, and stays on its own machine"
_SECRET = "may hold secrets, and stays on its own machine"
_UNKNOWN = "stays on its own machine, as git cannot say whether it is ignored"
_ANY_NAME = "any-name"  # If git ignores this in a folder, it ignores the whole folder.


def fit_to_publish(run: LocalRun, request: WholeMessage, material: Material) -> Material:
    """The material with no text or digest of such a file. It says what is left out. Blocks."""
    root = checkout_holding(run.location.project, run.state.folder)
    names = [document.name for document in material.documents if document.digest]
    names += [file.name for file in material.proposed if file.digest]
    names += [excerpt.name for excerpt in material.excerpts if excerpt.lines]
    names += [change.name for found in material.comparisons for change in found.changes]
    why = _reasons(dict.fromkeys(names), root, run.location.home)
    # A remote's address in git's own settings may hold a token.
    why |= {name: _SECRET for name in names if "/.git/" in f"/{name}"}
    if not why:
        return material
    call = read_prompt(request)
    return replace(
        material,
        documents=tuple(
            Document(d.name, problem=f"{why[d.name]}.") if d.name in why else d
            for d in material.documents
        ),
        excerpts=tuple(
            Excerpt(e.place, problem=f"{e.name} {why[e.name]}.") if e.name in why else e
            for e in material.excerpts
        ),
        comparisons=tuple(_without(why, found) for found in material.comparisons),
        proposed=(
            proposed_files(call, root, material.budget, why) if isinstance(call, ToolCall) else ()
        ),
    )


def _without(why: dict[str, str], comparison: Comparison) -> Comparison:
    changes = (
        replace(c, old_text=None, text=None, digest="", blob="", remarks=(f"It {why[c.name]}.",))
        if c.name in why
        else c
        for c in comparison.changes
    )
    return replace(comparison, changes=tuple(changes))


def _reasons(names: Iterable[str], root: Path, home: Path) -> dict[str, str]:
    """Why each of these files stays, if it does. Each is judged by the repository that holds it."""
    by_folder: defaultdict[Path, list[str]] = defaultdict(list)
    for name in names:
        by_folder[(root / name).parent].append(name)
    why: dict[str, str] = {}
    by_top: defaultdict[Path, dict[Path, str]] = defaultdict(dict)
    for folder, inside in by_folder.items():
        real = Path(os.path.realpath(folder))
        if checkout := checkout_of(real):
            by_top[checkout.top] |= {real / Path(name).name: name for name in inside}
        else:
            why |= dict.fromkeys(filter(is_named_like_a_secret, inside), _SECRET)
    for top, files in by_top.items():
        why |= _ignored_in(top, files, Path(os.path.realpath(home)))
    return why


def _ignored_in(top: Path, files: dict[Path, str], home: Path) -> dict[str, str]:
    probe = [home / _ANY_NAME] if top in home.parents else []
    try:
        ignored = Repository(top).ignored([*files, *probe])
    except GitFailed:
        return dict.fromkeys(files.values(), _UNKNOWN)
    # A run's own folder is often ignored whole, and yet its plans are written to be read.
    is_home_ignored = home / _ANY_NAME in ignored
    return {
        name: _IGNORED
        for path, name in files.items()
        if path in ignored
        and (is_named_like_a_secret(name) or not (is_home_ignored and home in path.parents))
    }
