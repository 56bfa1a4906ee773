"""The old place of these names, until their last importer follows them."""

from koperta.review.file_text import as_text

__all__ = ["as_text"]
