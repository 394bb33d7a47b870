"""Skill names, by the Agent Skills specification."""

import re
import unicodedata

SKILL_FILE = "SKILL.md"
RULE = "a name is 1 to 64 lower-case letters and digits, with single hyphens between them"


def is_valid(name: str) -> bool:
    return bool(name) and slug(name) == name


def slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())
    return "-".join(words)[:64].rstrip("-")
