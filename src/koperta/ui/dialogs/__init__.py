"""What a key opens over the main screen: dialogs, and full-screen lists."""
