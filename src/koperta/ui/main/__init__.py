"""The main screen, which holds the board or one run, and opens everything else."""
