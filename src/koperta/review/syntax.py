"""The old place of these names, until their last importer follows them."""

from koperta.review.file_text import language_of

__all__ = ["language_of"]
