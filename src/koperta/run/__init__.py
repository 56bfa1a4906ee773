"""The state of a run, folded from its messages. No I/O, no clock, no Textual."""
