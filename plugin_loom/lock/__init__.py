"""The lock: its format, its freshness, and its repair after a merge."""
