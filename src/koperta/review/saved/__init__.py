"""What the reviewer has typed, seen and ticked, kept in their state folder."""
