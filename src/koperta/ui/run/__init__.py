"""One run: its stages, what waits in it, and its messages."""
