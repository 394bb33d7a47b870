"""Planning the writes to a project, and the only code that makes them."""
