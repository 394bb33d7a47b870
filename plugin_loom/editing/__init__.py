"""What verbs share to change a project."""
