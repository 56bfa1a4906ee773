"""The rows above a page: the tabs, what the changes amount to, and the file that is shown."""

from collections.abc import Iterator

from rich.text import Text

from koperta.review.pages.changed_files import ChangedFiles
from koperta.review.pages.page import Page
from koperta.text import counted, one_line
from koperta.ui.reader.contents import COMMENTS, Contents, Tab
from koperta.ui.reader.file_list import FileList
from koperta.ui.reader.file_words import file_facts, is_missing, mark_of, path_text
from koperta.ui.render.rows import Row, row
from koperta.ui.render.words import counts_text
from koperta.ui.widgets.bar import Bar, BarItem, plain_hint
from koperta.ui.widgets.pane import Label

_COLUMNS_FOR_SUBJECT = 130
_NEIGHBOURS = 12  # A row has room for fewer files than this on each side of the shown one.
_AUTHORS = {"agent": "by this agent", "stage": "changed while the stage ran"}


class ContentsBars:
    def __init__(self, contents: Contents, listed: FileList) -> None:
        """The list of files, while it is in view, saves some words here."""
        self._contents, self._list = contents, listed
        self.tabs, self._summary, self._file = Bar("tabs"), Bar("summary"), Bar("file")
        self._warnings = Label("warnings")
        self.about_pages = (self._summary, self._warnings, self._file)

    def show(self, key: str, width: int) -> None:
        """`key` goes to the next page."""
        contents, listed = self._contents, self._list
        files = contents.files if contents.is_in_files else None
        label = "Next file" if contents.file_beside(1) else "Next tab"
        onward = [plain_hint(key, label, "next_page")] if len(contents.stops) > 1 else []
        tabs = _tab_items(contents, width - 16, is_terse=files is not None and width < 100)
        summed = BarItem(_summary(files, width >= _COLUMNS_FOR_SUBJECT) if files else Text())
        # The summary shares the tabs' row if it can, since a small screen has few to spare.
        is_beside = _width_of([*tabs, summed]) <= width
        self.tabs.show(tabs, ([summed] if is_beside else []) if files else onward)
        self._summary.display = files is not None and not is_beside
        self._summary.show([summed])
        self._warnings.show(_warning_rows(contents, listed.display and not listed.overflows))
        self._warnings.display = bool(self._warnings.rows)
        self._file.display = files is not None and bool(files.current.comparison.changes)
        if files and contents.page:
            self._show_file(files, contents.page, width, onward)

    def _show_file(
        self, files: ChangedFiles, page: Page, width: int, onward: list[BarItem]
    ) -> None:
        contents, listed, pages = self._contents, self._list, files.current.pages
        place = f" file {pages.index(page) + 1:,} of {len(pages):,} "
        right = [BarItem(Text(place if len(pages) > 1 else "", "muted"), "files"), *onward]
        room = width - _width_of(right)
        if not listed.display:
            shown = _file_item(contents, files, page, room)
            self._file.show([shown, *_later_files(contents, pages, page)], right)
            return
        viewed = Text(f" {sum(map(contents.is_viewed, pages)):,} of {len(pages):,} viewed", "muted")
        if not listed.is_beside:
            self._file.show([BarItem(viewed)])
            return
        viewed.truncate(listed.outer_size.width, pad=True)  # This puts the path above its page.
        shown = _file_item(contents, files, page, room - viewed.cell_len)
        self._file.show([BarItem(viewed), shown], right)


def _width_of(items: list[BarItem]) -> int:
    return sum(item.text.cell_len for item in items)


def _tab_items(contents: Contents, room: int, is_terse: bool) -> list[BarItem]:
    tabs = contents.tabs
    current = next((i for i, tab in enumerate(tabs) if contents.shown in contents.stops_of(tab)), 0)
    near = range(max(0, current - _NEIGHBOURS), min(len(tabs), current + _NEIGHBOURS))
    items = [
        BarItem(_tab_text(contents, tabs[i], i == current, is_terse), f"show_tab({i})")
        for i in near
    ]
    # Those on the left give way until the current one is in view.
    first, last = 0, current - near.start
    while first < last and _width_of(items[first : last + 1]) > room:
        first += 1
    return items[first:]


def _tab_text(contents: Contents, tab: Tab, is_shown: bool, is_terse: bool) -> Text:
    tone, mark = "info", Text()
    if isinstance(tab, Page):
        title, mark = path_text(tab.title, 40), mark_of(contents, tab)
        tone = "bad" if tab.has_problem else tone
    elif isinstance(tab, ChangedFiles):
        title = "Changes"
        if not is_shown and any(map(contents.is_unopened, tab.current.pages)):
            mark = Text.assemble(("•", "info"))
    elif tab == COMMENTS:
        count = len(contents.comments)
        title = f"✎ {count if is_terse else counted(count, 'comment')}"
    else:
        title = tab
    style = f"{tone}.filled" if is_shown else "bad" if tone == "bad" else "muted"
    return Text.assemble(" " if mark else "", mark, (f" {title} ", style))


def _summary(files: ChangedFiles, with_subject: bool) -> Text:
    """Sum the changes up, as in `3 files +24 −9 since the stage began (1a2b3c4)`."""
    comparison = files.current.comparison
    if not (comparison.changes or comparison.commit or comparison.base != "commit"):
        return Text()  # To count no files would claim that none has changed.
    own = [change for change in comparison.changes if change.is_counted]
    besides = {
        "by others": sum(change.is_foreign for change in comparison.changes),
        "ignored": sum(change.is_incidental for change in comparison.changes),
    }
    idle = {
        "folded": sum(bool(change.folded) for change in own),
        "unchanged": sum(change.status == "unchanged" for change in comparison.changes),
        "missing": sum(map(is_missing, comparison.changes)),
    }
    aside = ", ".join(f"{count:,} {word}" for word, count in idle.items() if count)
    counts = counts_text(*files.current.counts)
    subject = f" {one_line(comparison.subject, 50)}" if with_subject and comparison.subject else ""
    commit = f" ({one_line(comparison.commit[:7])}{subject})" if comparison.commit else ""
    if comparison.checkpoint and (with_subject or not any(besides.values())):
        commit = f" (checkpoint {comparison.checkpoint})"
    return Text.assemble(
        (f" {counted(len(own), 'file')} ", "bold"),
        (f"({aside}) " if aside else "", "warn"),
        counts,
        " " if counts else "",
        one_line(comparison.title, 60),
        (commit, "muted"),
        *((f" · {count:,} {words}", "muted") for words, count in besides.items() if count),
        " ",
    )


def _warning_rows(contents: Contents, is_listed: bool) -> Iterator[Row]:
    """`is_listed` if the list of files is in view, which names the undeclared ones itself."""
    if contents.files is None:
        return
    if contents.is_in_files:
        for remark in contents.files.current.comparison.remarks:
            yield row((one_line(remark, 400), "warn"), hang=0)
        if contents.files.ignores_white_space:
            yield row(("Changes of white space are ignored.", "warn"))
    marked = [c for c in contents.files.sets[0].comparison.changes if "settings" in c.warning]
    if marked:
        names = ", ".join(path_text(change.name, 60) for change in marked[:_NEIGHBOURS])
        yield row(("▲ Hooks or settings changed: ", "bad.strong"), (names, "bad"))
    quiet = [page for page in contents.files.sets[0].pages if contents.is_undeclared(page)]
    if quiet and not (is_listed and contents.files.shown == 0):
        names = ", ".join(path_text(page.title, 60) for page in quiet[:_NEIGHBOURS])
        yield row(
            (f"! {counted(len(quiet), 'change')} not declared by the agent: ", "warn.strong"),
            (names, "warn"),
        )


def _file_item(contents: Contents, files: ChangedFiles, page: Page, room: int) -> BarItem:
    """The shown file's path and counts."""
    if page.change is None:
        return BarItem(Text())
    facts, mark = file_facts(page), mark_of(contents, page)
    if page.change.warning:
        facts.append(f" {one_line(page.change.warning, 30)}", "warn.strong")
    if (author := _AUTHORS.get(page.change.author)) and files.current.is_shared:
        facts.append(f" {author}", "muted")
    if contents.is_undeclared(page):
        facts.append(" not declared", "warn.strong")
    path = path_text(page.name, max(10, room - facts.cell_len - 6))
    return BarItem(Text.assemble(" ", mark, " " if mark else "", (path, "bold"), " ", facts, " "))


def _later_files(contents: Contents, pages: list[Page], shown: Page) -> Iterator[BarItem]:
    index, stop = pages.index(shown), contents.stops.index(shown)
    for number, page in enumerate(pages[index + 1 : index + _NEIGHBOURS], stop + 1):
        name = (f" {path_text(page.title, 30)} ", "muted")
        text = Text.assemble(("│ ", "faint"), mark_of(contents, page) or " ", name)
        yield BarItem(text, f"show_stop({number})")
