"""The old place of these names, until their last importer follows them."""

from koperta.review.pages.lines import SplitText

__all__ = ["SplitText"]
