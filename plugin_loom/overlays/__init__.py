"""Extend, patch and rebase: file tree in, file tree out."""
