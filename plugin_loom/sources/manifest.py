"""A source's plugin.json, judged by the Agent Plugins specification. Messages are completed by `errors.about`."""

import re
from dataclasses import dataclass

from plugin_loom.base import schema
from plugin_loom.base.errors import Problem, about, failure, warning
from plugin_loom.sources.snapshot import Snapshot

MANIFEST = "plugin.json"
SUPPORTED = ("1.0.0", "1.1.0")
_CATALOGS = "plugin-loom.catalogs.yaml"
_DECLARATION = r"https://agent-plugins\.org/schemas/([^/\s\"]+)/"


@dataclass(frozen=True)
class Manifest:
    version: str | None
    """Of the specification, or None for a source that is not an Agent Plugin."""
    warnings: tuple[Problem, ...]


def schema_url(kind: str, version: str = SUPPORTED[0]) -> str:
    return f"https://agent-plugins.org/schemas/{version}/{kind}.schema.json"


def read_manifest(snapshot: Snapshot) -> Manifest:
    warnings = []
    if _CATALOGS in snapshot.entries:
        hint = "catalogs belong in the project's config, under the source's `catalogs`"
        warnings.append(warning("source-catalogs", f"carries a {_CATALOGS}, which is not read", hint=hint))
    if MANIFEST not in snapshot.entries:
        return Manifest(None, tuple(warnings))
    snapshot.follow(MANIFEST)
    with about(f"has a {MANIFEST} that"):
        data = snapshot.read(entry) if (entry := snapshot.file(MANIFEST)) else b"{}"
    try:
        document = schema.parse_json(data)
    except ValueError as bad:
        if re.search(_DECLARATION.encode(), data):
            raise failure("manifest-invalid", f"has a {MANIFEST} that is not JSON: {bad}") from None
        document = None
    declared = re.match(_DECLARATION, str(document.get("$schema"))) if isinstance(document, dict) else None
    if not declared:
        return Manifest(None, tuple(warnings))
    if declared[1] not in SUPPORTED:
        hint = f"this plugin-loom reads {' and '.join(SUPPORTED)}; upgrade it, or pin an older ref"
        raise failure("manifest-invalid", f"is an Agent Plugin of version {declared[1]}", hint=hint)
    if isinstance(document.get("extensions"), dict):
        # We implement no namespace, and the others are not ours to judge.
        del document["extensions"]
    fatal = []
    for found in schema.violations("plugin", document):
        if len(found.path) == 1 and (found.unknown_key or found.path == ("extensions",)):
            message = f"has a {MANIFEST} with a field that is ignored: {found.message}"
            warnings.append(warning("manifest-field", message))
        else:
            fatal.append(found.message)
    if fatal:
        hint = "ask its maintainers to mend it, or pin another ref"
        raise failure("manifest-invalid", f"has a {MANIFEST} that breaks the specification", hint=hint, details=fatal)
    return Manifest(declared[1], tuple(warnings))
