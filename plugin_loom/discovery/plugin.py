"""A plugin of a source, whatever layout it was found in."""

import json
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from plugin_loom.base import jsonedit, yamltree
from plugin_loom.base.errors import Problem, failure
from plugin_loom.base.paths import clean_path, join
from plugin_loom.base.regex import regex
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import text_of
from plugin_loom.base.values import frozen
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.layouts.layout import Layout

ASK_MAINTAINERS = "ask its maintainers to mend it, or stop selecting it"


ROOT_PREFIX = regex(r"^\$\{((CLAUDE_|CURSOR_|CODEX_|COPILOT_)?PLUGIN_ROOT|extensionPath)\}/?")
_NO_LAYOUT = Layout("", "")


@frozen
class Elsewhere:
    """The repository that a marketplace entry lives in."""

    repo: str
    ref: str | None
    path: str


@frozen
class Plugin:
    name: str
    folder: str
    entry: Mapping[str, Any] = field(default_factory=dict)
    """The plugin's entry in the marketplace."""
    manifests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Its manifests by path, with the one that decides first."""
    listing_manifests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The manifests whose layout lets them list components."""
    elsewhere: Elsewhere | None = None
    fault: Problem | None = None
    """Why it cannot be selected. It does not stand in the way of the others."""
    layouts: tuple[Layout, ...] = ()
    """The layout of each manifest. A plugin without a manifest has the layout of its marketplace."""
    marketplace: str = ""
    """The path of the marketplace that has its entry."""
    marketplace_name: str = ""

    @property
    def layout(self) -> Layout:
        """The layout whose rules say what the plugin has."""
        return self.layouts[0] if self.layouts else _NO_LAYOUT

    def other_readings(self) -> list["Plugin"]:
        """Return the plugin as the client of each manifest but the deciding one would read it."""
        readings = []
        for layout in self.layouts[1:]:
            path = join(self.folder, layout.manifest)
            own = {path: self.manifests[path]}
            listing = own if layout.lists_components else {}
            readings.append(replace(self, entry={}, manifests=own, listing_manifests=listing, layouts=(layout,)))
        return readings

    @property
    def is_declared(self) -> bool:
        """Whether it has a manifest or an entry. If not, it is the top of a source, with its usual folders."""
        return bool(self.entry or self.manifests or self.fault)

    @property
    def manifest(self) -> Mapping[str, Any]:
        return next(iter(self.manifests.values()), {})

    def text(self, key: str) -> str:
        value = self.entry.get(key) or self.manifest.get(key)
        return value if isinstance(value, str) else ""

    def declared(self, key: str) -> list[Any] | None:
        """Return what its entry and its manifest list under a key, or None if neither has the key."""
        manifest = next(iter(self.listing_manifests.values()), {})
        values = [document[key] for document in (self.entry, manifest) if document.get(key) is not None]
        if not values:
            return None
        return [item for value in values for item in as_list(value)]

    def paths(self, key: str, default: str) -> list[str]:
        """Return the paths that the plugin lists under a key, and the default ones that these do not replace.

        They lead from the top of the source.
        """
        declared = self.declared(key)
        paths = [self.resolve(item) for item in declared or () if isinstance(item, str)]
        # The entries that share the top of a marketplace share its `skills/` too, so each has only what it lists.
        shares_the_top = not self.folder and self.entry.get(key) is not None
        if declared is None or (key in self.layout.adding_keys and not shares_the_top):
            paths += [join(self.folder, folder) for folder in self.layout.folders.get(key, (default,))]
        return list(dict.fromkeys(paths))

    def resolve(self, declared: str) -> str:
        inner = ROOT_PREFIX.sub("", declared)
        path = None if inner.startswith("/") else clean_path(join(self.folder, inner) or ".")
        if path is None:
            message = f"plugin `{self.name}` names a path that leaves the source: `{declared}`"
            raise failure("plugin-invalid", message, hint=ASK_MAINTAINERS)
        return join(path)

    def qualified(self, name: str) -> str:
        """Return the name that a subagent or a command gets through `plugin:`, since plugins reuse such names."""
        own = names.slug(self.name)
        if name == own or name.startswith(f"{own}-"):
            return name
        return names.slug(f"{own}-{name}")

    @property
    def place(self) -> str:
        return self.elsewhere.repo if self.elsewhere else self.folder or "."

    @property
    def summary(self) -> str:
        return f"cannot be added: {self.fault.message}" if self.fault else self.text("description")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read_json(snapshot: Snapshot, path: str, code: str) -> dict[str, Any]:
    """Read a JSON object in the source. `code` is that of the failure if it is not one."""
    data = snapshot.read(path)
    subject = f"`{path}` of {snapshot.subject}"
    if data is None:
        raise failure(code, f"{subject} is not a file inside the source", hint=ASK_MAINTAINERS)
    try:
        document = jsonedit.read_to_use(text_of(data))
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except (BadSyntax, ValueError) as bad:
        raise failure(code, f"{subject} is not JSON: {bad}", hint=ASK_MAINTAINERS) from None
    return document


def read_manifest_file(snapshot: Snapshot, path: str) -> dict[str, Any]:
    if path.endswith(".json"):
        return read_json(snapshot, path, "plugin-invalid")
    subject = f"`{path}` of {snapshot.subject}"
    try:
        document = yamltree.parse(text_of(snapshot.read(path) or b"")).data()
    except yamltree.YamlError as bad:
        raise failure("plugin-invalid", f"{subject} is not YAML: {bad.reason(0)}", hint=ASK_MAINTAINERS) from None
    if not isinstance(document, dict):
        raise failure("plugin-invalid", f"{subject} is not a list of `key: value` lines", hint=ASK_MAINTAINERS)
    return document
