"""SPDX licence expressions, and recognising a licence's text. The libraries load slowly, so only when used."""

import tempfile
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

_CUSTOM = "LicenseRef-"
_LONGEST = 200


@cache
def _licensing() -> Any:
    from license_expression import get_spdx_licensing

    return get_spdx_licensing()


@cache
def normalised(text: str) -> str | None:
    """An expression as SPDX spells it, or None if the text is not one."""
    from license_expression import ExpressionError

    if len(text) > _LONGEST:
        return None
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


def is_allowed(expression: str, allowed: Collection[str]) -> bool:
    """Both are normalised. `OR` needs one side and `AND` both. An exception only adds rights to its licence."""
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
    """The licence that a file is the text of."""
    from identify.identify import license_id

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "LICENSE")
        file.write_text(data.decode("utf-8-sig", errors="replace"), encoding="utf-8")
        found = license_id(str(file))
    return normalised(found) if found else None
