"""Reads the transcript that a coding agent's client keeps of a conversation.

No client documents that file, so each adapter has a `TranscriptFormat` that turns one of its lines
into the `entries` that all front ends draw. `reader.py` reads from the end and on demand. koperta
stores nothing of what it reads.
"""
