"""One module per verb. Each makes the same trip (see `trip`) and returns a value."""
