"""Each verb is a module or a package here. It opens a session and returns a value."""
