"""What several verbs share to change a project in memory."""
