"""Hooks, and whatever else a client starts through the launcher. `delivery.py` is the place to start reading."""
