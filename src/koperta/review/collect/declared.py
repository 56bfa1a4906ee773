"""The files that the agent has named, and how that marks and orders a list of changes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from koperta.review.collect.project import OUTSIDE, Project
from koperta.review.model import MOST_CHANGES, Change
from koperta.system.paths import folders_of


@dataclass
class Declared:
    changed: dict[str, None] = field(default_factory=dict)  # These are always listed.
    mentioned: set[str] = field(default_factory=set)  # These may be folders too.
    unfound: set[str] = field(default_factory=set)  # These fit no file on the disk.
    outside: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, project: Project, changed: list[str], mentioned: list[str]) -> "Declared":
        """Both lists have paths as they were written."""
        declared = cls()
        for written in changed[:MOST_CHANGES]:
            names = project.names_for(written)
            if names is None:
                declared.outside.append(written[:1000])
            elif not names:
                names = [project.name_of_missing(written)[:1000]]
                declared.unfound.update(names)
            for name in names or ():
                path = project.root / name
                if os.path.isdir(path) and not os.path.islink(path):
                    declared.mentioned.add(name)
                else:
                    declared.changed[name] = None
        for written in mentioned:
            names = project.names_for(written) or [project.name_of_missing(written)]
            declared.mentioned.update(names)
        return declared

    def includes(self, name: str) -> bool:
        return name in self.changed or not self.mentioned.isdisjoint([name, *folders_of(name)])

    def marked(self, change: Change) -> Change:
        is_named = any(map(self.includes, filter(None, (change.name, change.old_name))))
        # No search of the disk could find the bare name of a file that is gone.
        return replace(change, is_declared=is_named or _name_gone(change) in self.unfound)

    def completed(self, changes: list[Change]) -> tuple[Change, ...]:
        """Add the names outside the project, and drop those that turned out to be removed files."""
        gone = {c.old_name for c in changes} | (set(map(_name_gone, changes)) & self.unfound)
        listed = [c for c in changes if not (c.status == "unknown" and c.name in gone)]
        remarks = (f"The file {OUTSIDE}",)
        listed += [Change(n, "unknown", remarks=remarks, is_declared=True) for n in self.outside]
        return in_order(listed)[:MOST_CHANGES]


def in_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    """What the agent declared comes first, and within that, files of one folder stay together."""

    def place(c: Change) -> tuple[object, ...]:
        section = (
            c.is_incidental,
            c.author if c.is_foreign else "",
            bool(c.folded),
            not c.is_declared,
        )
        return *section, c.name.split("/")[:-1], c.name

    return tuple(sorted(changes, key=place))


def _name_gone(change: Change) -> str:
    """Give the bare name that a deleted or renamed file had."""
    return (change.name if change.status == "deleted" else change.old_name).rpartition("/")[2]
