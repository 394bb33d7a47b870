"""Finding the plugins, skills and servers that a source offers."""
