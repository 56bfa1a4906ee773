"""These have moved to `koperta.rules`."""
