"""Runs on other machines: the relay that publishes them, and the source that follows them."""
