"""The pages of a review, in order: its documents, its changes, and what is new since last time."""

from collections.abc import Mapping

from koperta.review.file_text import NOT_UTF8, about_lone_crs
from koperta.review.model import REQUEST, Document, Material, Review
from koperta.review.pages.changed_files import ChangedFiles, changed_files
from koperta.review.pages.lines import Line, ListedLines, remarks
from koperta.review.pages.page import DiffPage, Page, PageMaker, short_names
from koperta.review.saved.viewed import ViewedMarks

_CARRIED = "payload."
_OWN_TITLES = ("Form", "Details", "Changes", "Plan", "Second plan", "Last review")


def review_pages(
    review: Review,
    before: Mapping[str, str],
    rejection: str,
    has_changed: bool,
    viewed: ViewedMarks,
) -> list[Page | ChangedFiles]:
    """Build every page. It blocks for a bounded time, but does no I/O.

    `before` has the texts as last reviewed, and `rejection` is what the user said to them. What
    has changed goes first when the user is waiting to see just that: after a rejection, or when
    it `has_changed` while the prompt was open.
    """
    material, maker = review.material, PageMaker()
    titles = _titles(material.documents) | {REQUEST: "Request"}
    documents = [_document_page(d, titles[d.name], maker) for d in material.documents]
    is_awaited = has_changed or bool(rejection and (documents or material.covers_changes))
    lead = [*remarks("Your last review:"), *remarks(rejection, "said"), Line("")]
    lead = lead if rejection and is_awaited else []
    # Unless it is awaited, a new plan inside the payload is no revision of the one before.
    files = {document.name for document in material.documents if document.digest}
    revisions: list[Page] = []
    for name, title in titles.items():
        if name in before and (is_awaited or name in files):
            text = review.texts.get(name, before[name])
            if text != before[name]:
                revisions.append(_revision_page(name, title, before[name], text, lead, maker))
                lead = []  # It stands only above the first page that is shown.
    changes: list[ChangedFiles] = []
    if material.comparisons:
        above_files = lead if is_awaited and material.covers_changes else None
        changes = [changed_files(material, before, viewed, maker, revision_lead=above_files)]
        if changes[0].shown:
            return [*revisions, *changes, *documents]
    if lead:
        verdict = remarks(_about_what_stayed(material, before))
        revisions = [page := Page("", ListedLines([*lead, *verdict]))]
        page.title = "Last review"
    is_a_result = material.covers_changes and not any(map(_is_carried, material.documents))
    pages: list[Page | ChangedFiles] = (
        [*changes, *documents] if is_a_result else [*documents, *changes]
    )
    return [*revisions, *pages] if is_awaited else [*pages, *revisions]


def in_words(name: str) -> str:
    """Name a document for the screen. A reply keeps the name that the asker knows."""
    return "the plan" if name in ("payload.plan", "payload.rozkaz") else name


def _about_what_stayed(material: Material, before: Mapping[str, str]) -> str:
    """Say what is new when nothing that was reviewed has changed."""
    if not before.keys() & material.texts.keys():
        return ""
    new = [d.name for d in material.documents if d.name not in before and not d.problem]
    names = ", ".join(map(in_words, new))
    # They may have been seen again after that review, in another prompt or among the changes.
    stayed = "The documents have not changed since you last saw them."
    return f"New since then: {names}" if new else stayed


def _is_carried(document: Document) -> bool:
    return document.name.startswith(_CARRIED) and not (document.digest or document.problem)


def _titles(documents: tuple[Document, ...]) -> dict[str, str]:
    """No two are alike, and no file passes for one of koperta's own tabs."""
    short = short_names([document.name for document in documents])
    titles: dict[str, str] = {}
    for document in documents:
        title = short[document.name]
        if _is_carried(document):
            title = "Second plan" if "Plan" in titles.values() else "Plan"
        elif title in _OWN_TITLES:
            title = f"./{title}"
        titles[document.name] = title
    return titles


def _document_page(document: Document, title: str, maker: PageMaker) -> Page:
    name = document.name
    if document.problem or not document.text:
        page = Page(name, ListedLines(remarks(f"{name} {document.problem or 'is empty.'}")))
    else:
        lead = remarks(NOT_UTF8 if document.is_garbled else "")
        lead += remarks(about_lone_crs(document.text))
        page = maker.whole(name, document.text, document.language, lead)
    page.title, page.text, page.has_problem = title, document.text, bool(document.problem)
    return page


def _revision_page(
    name: str, title: str, old: str, new: str, lead: list[Line], maker: PageMaker
) -> Page:
    difference = maker.difference(old, new, "")
    remark = (
        "Changed since you last saw it:" if difference.edits else "Only its line ends have changed."
    )
    page = DiffPage(name, difference, [*lead, *remarks(remark)])
    page.text, page.title = new, f"Changes to {'the plan' if title == 'Plan' else title}"
    return page
