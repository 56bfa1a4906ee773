"""Documents under review, their versions, and what the reviewer has typed."""
