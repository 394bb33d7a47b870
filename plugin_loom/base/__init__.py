"""Errors, paths, trees, git, locking, schemas and YAML: nothing particular to skills."""
