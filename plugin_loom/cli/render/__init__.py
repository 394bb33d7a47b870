"""Each module here shows the result of one command, as text and as JSON."""
