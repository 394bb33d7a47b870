"""Our own command lines, as hints and reports give them."""

import shlex


def our_command(*words: str) -> str:
    """Return a command of ours, ready to be pasted into a shell."""
    return shlex.join(["plugin-loom", *words])


def spelled(*words: str) -> str:
    """Return a command of ours as a sentence shows it."""
    return f"`{our_command(*words)}`"
