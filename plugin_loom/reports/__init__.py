"""What several verbs work out about a resolved project in order to show it. Nothing here edits."""
