"""One folder for each kind of agent: where its runs are, its quirks, and its set-up."""
