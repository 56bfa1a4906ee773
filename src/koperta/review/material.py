"""The old place of these names, until their last importer follows them."""

from koperta.review.model import BUDGET

__all__ = ["BUDGET"]
