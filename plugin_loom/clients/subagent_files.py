"""What the clients' forms of a subagent have in common."""

import json
import re
from collections.abc import Mapping

from plugin_loom.base import yamltree
from plugin_loom.components.component import Component
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_fields, without_fields
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED


def instructions(subagent: Component) -> str:
    return SUBAGENT.read(subagent.files, subagent.key.subject).body.strip() + "\n"


def with_frontmatter(fields: Mapping[str, object], body: str) -> bytes:
    """Write a file with new frontmatter.

    Each value is written as JSON, which is YAML too, so a source's text stays text.
    """
    lines = [f"{name}: {_value(value)}\n" for name, value in fields.items()]
    return f"---\n{''.join(lines)}---\n\n{body}".encode()


def with_own_fields(subagent: Component, fields: Mapping[str, object]) -> bytes:
    """Write Claude Code's file with a client's own keys in place of those for tools and the model."""
    document = SUBAGENT.read(subagent.files, subagent.key.subject)
    rest = without_fields(document, [ALLOWED, BANNED, "model", "permissionMode", *fields])
    return with_fields(frontmatter.read(rest), {name: _value(value) for name, value in fields.items()}).encode()


def _value(value: object) -> str:
    return yamltree.quoted(value) if isinstance(value, str) else json.dumps(value)


def whole_number(text: object) -> int | None:
    return int(str(text)) if re.fullmatch(r"[1-9][0-9]{0,8}", str(text)) else None


def decimal(text: object) -> float | None:
    return float(str(text)) if re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", str(text)) else None


def toml_string(text: str) -> str:
    """Quote a text for TOML, whose escapes are JSON's, with one more for DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
