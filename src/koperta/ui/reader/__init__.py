"""Documents and changed files, to read and comment on: in a prompt, or in a review of a run."""
