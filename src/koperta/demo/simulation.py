"""Sets each scene up, and plays it beside the app."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from koperta.demo import folders, shop
from koperta.demo.story import Orchestrator
from koperta.demo.story_guide import StoryGuide
from koperta.errors import explaining
from koperta.store.watchers import watching
from koperta.threads import start_thread
from koperta.ui.guide import Guide

_LONGEST_START_S = 15  # After this many seconds, the app shows whatever there is.


class Scene(NamedTuple):
    projects: list[Path]
    label: str
    guide: Guide


@contextmanager
def harness_scene(project: Path, speed: float) -> Iterator[Scene]:
    """One orchestrator's run, with the folder itself as its project."""
    with explaining(f"Cannot set the demo up in {project}"):
        folders.claim(project)
        folders.lay_out(project, {shop.PRINTER: shop.OLD_PRINTER, shop.TESTS: shop.OLD_TESTS})
        (project / shop.VAT).unlink(missing_ok=True)
        story = Orchestrator(project, folders.next_free(project, "refactor-result"), speed)
    with _playing(story.play()):
        yield Scene([project], "simulated orchestrator", StoryGuide(folders.has_git()))


@contextmanager
def agents_scene(folder: Path, speed: float) -> Iterator[Scene]:
    """Several agents, each with a project of its own inside the folder."""
    from koperta.demo.agents.projects import lay_out_all
    from koperta.demo.agents.team import Team
    from koperta.demo.agents.tour import Tour

    with explaining(f"Cannot set the demo up in {folder}"):
        folders.claim(folder)
        projects = lay_out_all(folders.next_free(folder.resolve(), "agents"))
    tour = Tour(folders.has_git())
    team = Team(projects, tour, speed)
    # A hook asks only while someone watches.
    with watching(projects.values()), _playing(team.play()):
        import_module("koperta.ui.app")  # This is slow, so it is done while the first hooks run.
        team.is_ready.wait(_LONGEST_START_S)
        yield Scene(list(projects.values()), "simulated agents", tour)


@contextmanager
def _playing(script: Coroutine[Any, Any, None]) -> Iterator[None]:
    """Play in a thread of its own until the block ends. A fault in it is raised only then."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(script)
    playing = start_thread(lambda: loop.run_until_complete(asyncio.wait([task])))
    try:
        yield
    finally:
        loop.call_soon_threadsafe(task.cancel)
        playing.result()
        loop.close()
    with suppress(asyncio.CancelledError):
        task.result()
