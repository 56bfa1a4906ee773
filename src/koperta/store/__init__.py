"""Finds, reads, watches and appends to runs on disk."""
