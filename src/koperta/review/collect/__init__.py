"""Collects a review's material from the disk and from git. `gather.py` is the way in."""
