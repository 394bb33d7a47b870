"""The kinds of component, and the key that names one."""
