"""The board of all runs."""
