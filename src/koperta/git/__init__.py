"""Runs git, and reads what it prints.

A project's repository is read through `repository.py` and `working_tree.py`, which change nothing
and start none of its programs. `own.py` changes one, as the person's own git would.
"""
