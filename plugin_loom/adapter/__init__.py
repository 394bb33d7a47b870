"""The hook adapter: it gives a hook Claude Code's input in every client, and gives the client the hook's answer.

`sync` copies this folder into a project, where it runs without plugin-loom. It therefore uses only the standard
library of Python 3.9. It starts for each call of a hook, so it avoids modules that are slow to import, such as
`typing` and `dataclasses`, and compiles a regular expression only when it needs it. `main.py` is the place to start
reading.
"""
