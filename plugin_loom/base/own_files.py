"""The JSON in which plugin-loom keeps notes for itself."""

import json
from pathlib import Path
from typing import Any


def load_own(file: Path) -> Any:
    """Read a file of our own, or None if it is missing or damaged."""
    try:
        return json.loads(file.read_bytes()) if file.is_file() else None
    except (OSError, ValueError, RecursionError):
        return None


def dump(document: object) -> bytes:
    """Return the document as one line of JSON. A dataclass is written as its fields."""
    return json.dumps(document, sort_keys=True, default=vars).encode() + b"\n"
