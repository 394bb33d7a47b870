"""Plans the changes to a project's files, and applies them: all of them, or none."""
