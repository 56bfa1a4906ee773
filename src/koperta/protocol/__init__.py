"""What the messages mean. No I/O, no Textual."""
