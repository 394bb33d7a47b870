"""SPDX licence expressions, and recognising a licence's text. The libraries load slowly, so only when used."""

import re
import tempfile
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from plugin_loom.base.licence_changes import changes_terms
from plugin_loom.base.regex import regex
from plugin_loom.base.text import text_of

_CUSTOM = "LicenseRef-"
_LONGEST = 200
_OWN_EXCEPTION = regex(r"([\w.+-]+) +WITH +(?:License|Addition)Ref-([\w.-]+)", re.IGNORECASE)
_OR_LATER = regex(r"([\w.-]+)\+(?![^\s)])")
_END = "END OF TERMS AND CONDITIONS"
_COPYRIGHT = regex(r"^\s*Copyright .*$", re.MULTILINE)


@cache
def _licensing() -> Any:
    from license_expression import get_spdx_licensing

    return get_spdx_licensing()


@cache
def normalised(text: str) -> str | None:
    """Return an expression as SPDX spells it, or None if the text is not one."""
    from license_expression import ExpressionError

    if len(text) > _LONGEST:
        return None
    text = _OR_LATER.sub(_without_plus, text)
    # A known exception only adds rights. One of the author's own may take some away, so it is a licence to allow.
    text = _OWN_EXCEPTION.sub(rf"(\1 AND {_CUSTOM}\2)", text)
    try:
        parsed = _licensing().parse(text, strict=True)
    except (ExpressionError, IndexError):
        return None
    if parsed is None:
        return None
    unknown = _licensing().unknown_license_keys(parsed)
    if any(not key.startswith(_CUSTOM) or " " in key for key in unknown):
        return None
    return str(parsed)


def _without_plus(found: re.Match[str]) -> str:
    """Read `Apache-2.0+`, which offers that version or a later one. `GPL-2.0+` is an id of its own, and stays."""
    return found[0] if "gpl" in found[0].lower() else found[1]


def is_allowed(expression: str, allowed: Collection[str]) -> bool:
    """Return True if the allowed licences satisfy an expression.

    Both must be normalised. `OR` needs one side and `AND` both. An exception only adds rights to its licence.
    """
    licensing = _licensing()

    def holds(node: Any) -> bool:
        if isinstance(node, licensing.OR):
            return any(map(holds, node.args))
        if isinstance(node, licensing.AND):
            return all(map(holds, node.args))
        return str(node) in allowed or str(getattr(node, "license_symbol", node)) in allowed

    return holds(licensing.parse(expression))


@cache
def recognised(data: bytes) -> str | None:
    """Return the licence that a file is the text of."""
    from identify.identify import license_id
    from identify.vendor.licenses import LICENSES

    text = _with_appendix(text_of(data))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "LICENSE")
        file.write_text(text, encoding="utf-8")
        found = license_id(str(file))
    # The library passes any text that is within five percent of a licence's, and one sentence is less than that.
    if not found or changes_terms(text, dict(LICENSES)[found]):
        return None
    return normalised(found)


def _with_appendix(text: str) -> str:
    """Restore the appendix of the Apache licence, which many people cut short and which is no part of its terms.

    Any other text after the terms stays.
    """
    from identify.vendor.licenses import LICENSES

    terms, end, rest = text.partition(_END)
    appendix: str = dict(LICENSES)["Apache-2.0"].partition(_END)[2]
    if end and _squeezed(rest) in _squeezed(appendix):
        return terms + end + appendix
    return text


def _squeezed(text: str) -> str:
    return " ".join(_COPYRIGHT.sub("", text).split())
