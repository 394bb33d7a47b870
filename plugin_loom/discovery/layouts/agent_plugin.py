"""A source's plugin.json, judged by the Agent Plugins specification."""

import re
from typing import Any

from plugin_loom.base import jsonedit, schema
from plugin_loom.base.errors import Problem, failure, note
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import text_of
from plugin_loom.base.values import frozen
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.layouts.layout import Layout

MANIFEST = "plugin.json"
COPILOTS_FOLDER = "com.github.copilot"
"""An Agent Plugin keeps here the components that only Copilot reads."""
SUPPORTED = ("1.0.0", "1.1.0")
_CATALOGS = "plugin-loom.catalogs.yaml"
_DECLARATION = r"https://agent-plugins\.org/schemas/([^/\s\"]+)/"


@frozen
class Manifest:
    version: str | None
    """The version of the specification, or None for a source that is not an Agent Plugin."""
    warnings: tuple[Problem, ...]


def schema_url(kind: str, version: str = SUPPORTED[0]) -> str:
    return f"https://agent-plugins.org/schemas/{version}/{kind}.schema.json"


def declared_version(document: object) -> str | None:
    """Return the version of the specification that a document says it follows."""
    if not isinstance(document, dict):
        return None
    declared = re.match(_DECLARATION, str(document.get("$schema")))
    return declared[1] if declared else None


def read_manifest(snapshot: Snapshot) -> Manifest:
    source = snapshot.subject
    warnings = []
    if _CATALOGS in snapshot.entries:
        hint = "catalogs belong in the project's config, under the source's `catalogs`"
        warnings.append(note("source-catalogs", f"{source} carries a {_CATALOGS}, which is not read", hint=hint))
    document = _read_document(snapshot)
    version = declared_version(document)
    if version is None:
        return Manifest(None, tuple(warnings))
    if version not in SUPPORTED:
        hint = f"this plugin-loom reads {' and '.join(SUPPORTED)}; upgrade it, or pin an older ref"
        raise failure("manifest-invalid", f"{source} is an Agent Plugin of version {version}", hint=hint)
    if isinstance(document.get("extensions"), dict):
        # We implement no namespace, and the others are not ours to judge.
        del document["extensions"]
    fatal = []
    for violation in schema.violations("plugin", document):
        is_unknown_field = violation.unknown_key and len(violation.path) == 1
        if is_unknown_field or violation.path == ("extensions",):
            message = f"{source} has a {MANIFEST} with a field that is ignored: {violation.message}"
            warnings.append(note("manifest-field", message))
        else:
            fatal.append(violation.message)
    if fatal:
        message = f"{source} has a {MANIFEST} that breaks the specification"
        hint = "ask its maintainers to mend it, or pin another ref"
        raise failure("manifest-invalid", message, hint=hint, details=fatal)
    return Manifest(version, tuple(warnings))


def _read_document(snapshot: Snapshot) -> Any:
    if MANIFEST not in snapshot.entries:
        return None
    data = snapshot.read(snapshot.follow(MANIFEST)) or b"{}"
    try:
        return jsonedit.read_to_use(text_of(data))
    except BadSyntax as bad:
        if re.search(_DECLARATION.encode(), data):
            raise failure("manifest-invalid", f"{snapshot.subject} has a {MANIFEST} that is not JSON: {bad}") from None
        return None


LAYOUT = Layout(
    "",
    MANIFEST,
    lists_components=False,
    recognises=lambda document, _beside: declared_version(document),
    folders={
        "agents": ("agents", f"{COPILOTS_FOLDER}/agents"),
        "commands": ("commands", f"{COPILOTS_FOLDER}/commands", f"{COPILOTS_FOLDER}/prompts"),
    },
)
