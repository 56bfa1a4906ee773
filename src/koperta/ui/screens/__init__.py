"""The main screen and the views beside it."""
