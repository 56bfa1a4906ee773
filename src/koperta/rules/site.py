"""Where a call is made: in which project, in which of its worktrees, and in which folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from koperta.store.checkout import listed_worktree
from koperta.system.paths import user_path


class Site(NamedTuple):
    """All of these are real paths."""

    project: str
    """The project as its run has it, which for a script may be in a worktree."""
    main_project: str
    """The same place in the main checkout."""
    root: str
    """The same place in the checkout that holds `folder`."""
    folder: str

    def is_of(self, project: str) -> bool:
        """Whether it is of the project that a rule names, in any of its worktrees."""
        real = os.path.realpath(user_path(project))
        return is_spelt_alike(real, self.project) or is_spelt_alike(real, self.main_project)

    def is_in(self, folder: str) -> bool:
        """Links in a rule's folder are not followed: one that is bent later must not widen it."""
        meant = (os.path.join(top, user_path(folder)) for top in (self.project, self.root))
        return any(is_spelt_alike(path, self.folder) for path in meant)


def site_of(project: Path, folder: str) -> Site:
    """Blocks. `folder` comes from a message, so a worktree counts only if its repository agrees."""
    real_project = os.path.realpath(project)
    folder = os.path.join(real_project, folder)
    with suppress(OSError, ValueError):  # This system may not hold such a name.
        folder = os.path.realpath(folder)
    main = Path(real_project)
    if worktree := listed_worktree(main):
        main = worktree.main_top / main.relative_to(worktree.top)
    root = real_project
    worktree = None if folder == real_project else listed_worktree(Path(folder))
    if worktree and main.is_relative_to(worktree.main_top):
        root = str(worktree.top / main.relative_to(worktree.main_top))
    return Site(real_project, str(main), root, folder)


def is_spelt_alike(first: str, second: str) -> bool:
    """Whether two paths are the same as written. No link is followed."""
    return os.path.normcase(os.path.normpath(first)) == os.path.normcase(os.path.normpath(second))
