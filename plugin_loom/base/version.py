"""Which plugin-loom this is."""

import hashlib
import os
import sys
from functools import cache
from importlib import import_module

VERSION = "0.3.0"


@cache
def fingerprint() -> str:
    """Return a hash that changes with the program's files, with Python, and with any installed package's version.

    It goes by the size and time of each file, as Python does for compiled code.
    """
    hasher = hashlib.sha256(sys.version.encode())
    hasher.update(os.fsencode(" ".join(_installed_packages())))
    pending = [import_module(name).__path__[0] for name in ("plugin_loom", "plugin_loom.schemas")]
    while pending:
        for entry in sorted(os.scandir(pending.pop()), key=lambda entry: entry.name):
            if entry.name.endswith((".py", ".json")):
                status = entry.stat()
                hasher.update(f"{entry.name} {status.st_size} {status.st_mtime_ns}\n".encode())
            elif entry.is_dir() and entry.name != "__pycache__":
                pending.append(entry.path)
    return hasher.hexdigest()


def _installed_packages() -> list[str]:
    """List the packages' metadata folders, whose names hold their versions. `importlib.metadata` loads too slowly."""
    folders = filter(os.path.isdir, sys.path)
    return sorted({name for folder in folders for name in os.listdir(folder) if name.endswith(".dist-info")})
