"""The values that stand for components, and the interface that each kind implements."""
