"""Starts coding agents, reaches and interrupts them in tmux, and lands their work."""
