"""Reads a project's git repository, without changing it or running any of its programs."""
