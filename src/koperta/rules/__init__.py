"""Rules: decisions that the user has made in advance, and that koperta sends in their name."""
