"""Telling a licence's text with its holder filled in from one whose terms someone has changed."""

import re
from difflib import SequenceMatcher

from plugin_loom.base.regex import regex

_NOTICE = regex(r"^\W*(?:copyright|\(c\)|©)\s*(?:\(c\)|©|\d{4}|[\[<{]).*$", re.IGNORECASE | re.MULTILINE)
_URL = regex(r"https?://\S+")
_RESERVED = regex(r"all\s+rights\s+reserved", re.IGNORECASE)
_WORD = regex(r"[^\W\d_]+")
_OF_RIGHTS = regex(
    r"not?|non\w*|never|cannot|only|solely|except\w*|unless|without|must|shall|may|commercial\w*|proprietary|evil"
    r"|prohibit\w*|forbid\w*|restrict\w*|requir\w*|permi\w*|clause|us(e|es|ed|age)|sell|resale|fees?|modify"
    r"|(re)?distribut\w*|sublicense|confidential"
)
_TITLE = regex(r"\b(\d|zero|two|three)[- ]clause\b", re.IGNORECASE)
_MOST_FOR_A_NAME = 5
"""People put their name in place of words such as "the copyright holder"."""


def changes_terms(text: str, model: str) -> bool:
    """Return True if a text differs from a licence's in more than its title, its notices and its holder's name."""
    if any(_speaks_of_rights(_words(notice)) for notice in _NOTICE.findall(text)):
        return True
    old = _words(_NOTICE.sub("", model))
    new = _words(_NOTICE.sub("", text))
    blocks = SequenceMatcher(None, old, new).get_opcodes()
    terms_begin = next((start for tag, start, end, *_ in blocks if tag == "equal" and end - start > 10), 0)
    for tag, start, end, new_start, new_end in blocks:
        added = new[new_start:new_end]
        if tag == "equal":
            continue
        if _speaks_of_rights(added) or not "".join(added).isascii():
            return True
        if end <= terms_begin:
            continue
        if _speaks_of_rights(old[start:end]) or len(added) > _MOST_FOR_A_NAME or (added and start == len(old)):
            return True
    return False


def _words(text: str) -> list[str]:
    for harmless in (_URL, _RESERVED, _TITLE):
        text = harmless.sub("", text)
    return _WORD.findall(text.lower())


def _speaks_of_rights(words: list[str]) -> bool:
    return any(map(_OF_RIGHTS.fullmatch, words))
