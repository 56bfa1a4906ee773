"""Turns a review's material into lines to show, with no further look at the project."""
