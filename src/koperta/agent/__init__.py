"""The asking side: the Python API, waiting, and the Claude Code hook."""
