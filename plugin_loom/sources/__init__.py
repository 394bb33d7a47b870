"""Turns a source into a snapshot of its files, from a remote, the cache or a folder. Only this package fetches."""
