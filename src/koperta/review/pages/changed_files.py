"""The pages of a review's changed files, against each base."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from koperta.protocol.payload import Json
from koperta.review.file_text import about_line_ends, about_lone_crs, language_of
from koperta.review.model import Change, Comparison, Material, Status
from koperta.review.pages.lines import Line, ListedLines, remarks
from koperta.review.pages.page import DiffPage, Page, PageMaker, short_names
from koperta.review.saved.viewed import ViewedMarks
from koperta.right_of_way import giving_way
from koperta.text import counted

# The run's own files need no such sentence.
_AUTHORS = {
    "other": "Another agent or stage changed this file.",
    "outside": "This file changed outside any call: by you, or by a program in the background.",
    "mixed": "This run changed this file, and so did somebody else.",
    "unknown": "Who changed this file is not known.",
}


@dataclass(eq=False)
class FileSet:
    """The files that differ from one base."""

    comparison: Comparison
    pages: list[Page]  # With no files, there is one page that says so.

    @property
    def is_shared(self) -> bool:
        """Tell whether anyone but the run may have changed one of the files."""
        return any(change.author in _AUTHORS for change in self.comparison.changes)

    @property
    def counts(self) -> tuple[int, int]:
        own = [page.counts for page in self.pages if page.change and page.change.is_counted]
        return sum(added for added, _ in own), sum(removed for _, removed in own)


@dataclass(eq=False)
class ChangedFiles:
    sets: list[FileSet]  # What a reply is about comes first.
    viewed: ViewedMarks
    shown: int = 0  # The set at this index is on screen.
    ignores_white_space: bool = False
    marks_undeclared: bool = True  # Without a request, nothing could have declared a file.

    @property
    def current(self) -> FileSet:
        return self.sets[self.shown]

    def compare_loosely(self) -> None:
        """Get every page ready to ignore white space. Blocks."""
        for page in (page for found in self.sets for page in found.pages):
            if isinstance(page, DiffPage):
                page.compare_loosely()


def changed_files(
    material: Material,
    before: Mapping[str, str],
    viewed: ViewedMarks,
    maker: PageMaker,
    revision_lead: Sequence[Line] | None = None,
) -> ChangedFiles:
    """`before` is what was last reviewed. With a `revision_lead`, it opens at the news since."""
    files = ChangedFiles([file_set(c, maker) for c in material.comparisons], viewed)
    # With no result and no known start, the changes may as well be the person's own.
    has_start = any(comparison.base == "start" for comparison in material.comparisons)
    files.marks_undeclared = material.covers_changes or has_start
    if material.listing_name in before or any(c.name in before for c in material.changes):
        since = _since_last_review(material, before)
        # It goes before the earlier turns, which may be many.
        earlier = (i for i, c in enumerate(material.comparisons) if i > 1 and c.base == "period")
        place = next(earlier, len(files.sets))
        files.sets.insert(place, file_set(since, maker, revision_lead or ()))
        if revision_lead is not None and since.changes:
            files.shown = place
    return files


def counted_files(material: Material) -> list[Page]:
    """Give the pages of the files that count as the run's work. Blocks."""
    pages = file_set(material.comparisons[0], PageMaker()).pages if material.comparisons else []
    return [page for page in pages if page.change and page.change.is_counted]


def _since_last_review(material: Material, before: Mapping[str, str]) -> Comparison:
    """A file that was not in that review is compared with the first base, as it is all news."""
    listed = _listing(before.get(material.listing_name, ""))
    found = []
    for change in material.changes:
        seen, was = before.get(change.name), listed.pop(change.name, None)
        is_listed_alike = was == [change.mode, change.digest]
        if seen is None or change.text is None:
            found += [] if is_listed_alike and change.digest and change.text is None else [change]
        elif seen != change.text:
            status: Status = "deleted" if change.status == "deleted" else "changed"
            words = tuple(about_line_ends(seen, change.text))
            found.append(replace(change, status=status, old_text=seen, old_name="", remarks=words))
        elif was and not is_listed_alike:
            found.append(change)  # Its mode or its encoding differs, as its remarks say.
    others = len(material.changes) - len(found)
    undone = ("The changes to this file that you last reviewed have been undone.",)
    found += [Change(name, "changed", remarks=undone, is_declared=True) for name in listed]
    rest = (f"Left out: {counted(others, 'file')} that did not change again.",) if others else ()
    return Comparison("reviewed", "since your last review", changes=tuple(found), remarks=rest)


def _listing(stored: str) -> Json:
    try:
        listing = json.loads(stored)
    except ValueError:
        return {}
    return listing if isinstance(listing, dict) else {}


def file_set(comparison: Comparison, maker: PageMaker, lead: Sequence[Line] = ()) -> FileSet:
    titles = short_names([change.name for change in comparison.changes])
    pages: list[Page] = []
    for change in giving_way(comparison.changes):
        page = _page(change, comparison, maker, () if pages else lead)
        page.change, page.title, page.text = change, titles[change.name], change.text or ""
        page.has_problem = change.text is None and change.status == "unknown"
        pages.append(page)
    nothing = f"No file has changed {comparison.title}."
    if not comparison.commit and comparison.base == "commit":
        nothing = "There is nothing to show."
    return FileSet(comparison, pages or [Page("", ListedLines(remarks(nothing)))])


def _page(change: Change, comparison: Comparison, maker: PageMaker, lead: Sequence[Line]) -> Page:
    name, language = change.name, language_of(change.name)
    sentences = [*_about(change, comparison), *change.remarks]
    lead = [*lead, *remarks("\n".join(said.replace("\n", "␊") for said in sentences))]
    old, text = change.old_text, change.text
    lead += remarks(about_lone_crs(text or ""))
    if old is not None and text is not None and change.status != "unchanged":
        difference = maker.difference(old, text, language)
        if difference.is_white_space_only:
            lead += remarks("Only white space has changed: tabs (→), spaces or line breaks.")
        if difference.edits:
            page = DiffPage(name, difference, lead)
            page.is_folded = bool(change.folded)
            return page
        lead += remarks("Its lines are as they were." if text else "")
    if text:
        return maker.whole(name, text, language, lead)
    return Page(name, ListedLines(lead or remarks(f"{name} is empty.")))


def _about(change: Change, comparison: Comparison) -> Iterator[str]:
    if change.author in _AUTHORS:
        yield _AUTHORS[change.author]
    if change.folded:
        yield f"This is {change.folded}, so its lines are folded at first."
    if comparison.base == "undo" and change.status in ("new", "deleted"):
        yield f"{change.name} would {'come back' if change.status == 'new' else 'be removed'}."
    elif change.status == "new":
        yield f"{change.name} is new{', and empty' if change.text == '' else ''}."
    elif change.status == "deleted":
        yield f"{change.name} was deleted."
    elif change.status == "renamed":
        is_moved = change.name.rpartition("/")[2] == change.old_name.rpartition("/")[2]
        yield f"{'Moved' if is_moved else 'Renamed'} from {change.old_name}"
    elif change.status == "unchanged":
        yield f"{change.name} has not changed {comparison.title}."
