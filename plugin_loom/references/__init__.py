"""Rewriting the paths and names in a component's text, so that they still work where it is installed."""
