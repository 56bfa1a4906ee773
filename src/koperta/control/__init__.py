"""Starts coding agents, reaches and interrupts them in tmux, and merges or discards their work.

A front end asks `proposals.py` for a merge or a discard. `merging.py` and `discarding.py` do it.
"""
