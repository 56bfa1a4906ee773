"""The prompt: reading, commenting, filling in and deciding."""
