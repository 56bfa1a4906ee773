"""The old place of these names, until their last importer follows them."""

from koperta.review.pages.diff import DiffLines, difference

__all__ = ["DiffLines", "difference"]
