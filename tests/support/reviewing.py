"""Reviews a run's prompt as the app does, and reads the pages."""

from koperta.review.model import Review
from koperta.review.pages.changed_files import ChangedFiles
from koperta.review.pages.documents import review_pages
from koperta.review.saved.viewed import ViewedMarks
from support.runs import approval


def review_of(run, text="Look.", **payload):
    """Of an approval that is added to the run."""
    run.add(approval(text=text, payload=payload))
    followed = run.follow()
    request = followed.open_prompts[-1].request
    return Review(request, followed.review_material(request))


def pages_of(review, before=None):
    tabs = review_pages(review, before or {}, "", False, ViewedMarks())
    return [
        p for tab in tabs for p in (tab.current.pages if isinstance(tab, ChangedFiles) else [tab])
    ]


def shown(page):
    return [(line.role, line.text) for line in page.lines]


def edits(page):
    return [line.source for line in page.lines if line.role in ("added", "removed")]


def said(page):
    return " ".join(line.text for line in page.lines if line.role == "remark")
