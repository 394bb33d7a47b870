"""The trip that every command makes, and the shortcut when nothing has changed."""
