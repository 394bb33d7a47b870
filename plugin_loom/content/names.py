"""Skill names, by the Agent Skills specification."""

import re
import unicodedata
from collections.abc import Iterable

from plugin_loom.base.regex import regex

SKILL_FILE = "SKILL.md"
SCRIPT_ENDING = regex(r"\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|ps1|bat|cmd|exe)\Z", re.IGNORECASE)
WHAT_IS_VALID = "a name is 1 to 64 lower-case letters and digits, with single hyphens between them"


def is_valid(name: str) -> bool:
    return bool(name) and slug(name) == name


def spelling_of(file: str, names: Iterable[str]) -> str | None:
    """Return the one of a folder's files that stands for `file`, in whatever letter case it was saved."""
    spellings = sorted(name for name in names if name.lower() == file.lower())
    if file in spellings:
        return file
    return spellings[0] if spellings else None


def slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())
    return "-".join(words)[:64].rstrip("-")
