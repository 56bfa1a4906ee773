"""Turns what the core knows into rows of styled text. Nothing here is markup."""
