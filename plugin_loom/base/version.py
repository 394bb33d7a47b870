"""Which plugin-loom this is."""

import hashlib
import os
from functools import cache
from importlib import import_module

VERSION = "0.2.0"


@cache
def fingerprint() -> str:
    """Changes with any of the program's files. It goes by size and time, as Python does for their compiled code."""
    hasher = hashlib.sha256()
    pending = [import_module(name).__path__[0] for name in ("plugin_loom", "plugin_loom.schemas")]
    while pending:
        for entry in sorted(os.scandir(pending.pop()), key=lambda entry: entry.name):
            if entry.name.endswith((".py", ".json")):
                status = entry.stat()
                hasher.update(f"{entry.name} {status.st_size} {status.st_mtime_ns}\n".encode())
            elif entry.is_dir() and entry.name != "__pycache__":
                pending.append(entry.path)
    return hasher.hexdigest()
