"""The lock as a value, and its JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import field

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.filenames import LOCK
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key, Record
from plugin_loom.components.records import files_in, files_record, filled
from plugin_loom.components.resolution import Selection
from plugin_loom.kinds.known import KINDS, parse_key
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import Pin
from plugin_loom.project.bases import BaseFiles

LOCK_VERSION = 3
"""Version 2 has the same keys. The number keeps older releases from undoing what this one writes."""
_ALWAYS_WRITTEN = SKILL.section
"""The other kinds have a key only where there is one of them."""


@frozen
class Lock:
    pins: Mapping[str, Pin] = field(default_factory=dict)
    scopes: Mapping[str, Selection] = field(default_factory=dict)
    components: Mapping[Key, Component] = field(default_factory=dict)
    manifests: Mapping[str, str] = field(default_factory=dict)
    targets: tuple[str, ...] = ()
    groups: Mapping[str, tuple[Key, ...]] = field(default_factory=dict)
    """What each `plugin:` and each pattern stands for."""
    entries: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The hash of each of our entries, by the client's file that holds it."""
    bases: Mapping[str, BaseFiles] = field(default_factory=dict)
    """The files of each base. The bases' pins are in `pins`."""

    def merged_over(self, other: "Lock") -> "Lock":
        return Lock(
            pins={**other.pins, **self.pins},
            scopes={**other.scopes, **self.scopes},
            components={**other.components, **self.components},
            manifests={**other.manifests, **self.manifests},
            targets=tuple(sorted({*self.targets, *other.targets})),
            groups={**other.groups, **self.groups},
            entries={**other.entries, **self.entries},
            bases={**other.bases, **self.bases},
        )


def render_lock(lock: Lock) -> bytes:
    """Write the lock. Sorted keys put `commit` beside `ref`, so that a merge cannot take one from each branch."""
    document: Record = {
        "version": LOCK_VERSION,
        "sources": {name: _pin_record(pin) for name, pin in lock.pins.items()},
        "scopes": {path: _scope_record(selection) for path, selection in lock.scopes.items()},
        _ALWAYS_WRITTEN: {},
        **filled(manifests=lock.manifests, targets=lock.targets, entries=lock.entries),
        **filled(groups={name: list(map(str, keys)) for name, keys in lock.groups.items()}),
        **filled(bases={name: _base_record(files) for name, files in lock.bases.items()}),
    }
    for key, component in lock.components.items():
        document.setdefault(key.kind.section, {})[str(key)] = key.kind.to_lock(component)
    return schema.dump_json(document)


def _pin_record(pin: Pin) -> Record:
    optional = filled(subfolder=pin.subfolder, allowHiddenText=pin.allow_hidden_text, exclude=pin.exclude)
    optional |= filled(shadowsBranch=pin.shadows_branch, settings=dict(pin.settings))
    return {"repo": pin.repo, "ref": pin.ref, "commit": pin.commit, **optional}


def _base_record(files: BaseFiles) -> Record:
    """Record a base's files. Its config goes line by line, so that a pull request shows what the base changed."""
    overlays = {key: files_record(tree) for key, tree in files.overlays.items()}
    return {"path": files.path, "config": files.text.split("\n"), **filled(overlays=overlays)}


def _parse_base(record: Record) -> BaseFiles:
    overlays = {key: files_in(parse_key(key), files) for key, files in record.get("overlays", {}).items()}
    return BaseFiles(record["path"], "\n".join(record["config"]), overlays)


def _scope_record(selection: Selection) -> Record:
    record: Record = {"catalogs": selection.catalogs, _ALWAYS_WRITTEN: []}
    for key in selection.keys:
        record.setdefault(key.kind.section, []).append(str(key))
    return record


def damaged(reason: str, line: int | None = None) -> PluginLoomError:
    hint = f"restore it with `git checkout -- {LOCK}`, or delete it and run `plugin-loom sync` to pin every source anew"
    return failure("lock-invalid", f"{LOCK} is damaged: {reason}", Place(LOCK, line), hint)


def parse_lock(text: str, *, is_validated: bool = False) -> tuple[Lock, int]:
    """Read the lock and its version. Of version 1 only the pins are read."""
    try:
        document = schema.parse_json(text)
    except ValueError as bad:
        raise damaged(f"it is not JSON ({getattr(bad, 'msg', bad)})", getattr(bad, "lineno", None)) from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > LOCK_VERSION:
        message = f"{LOCK} has version {version}, and this plugin-loom reads up to {LOCK_VERSION}"
        raise failure("lock-version", message, Place(LOCK), "upgrade plugin-loom")
    violations = [] if is_validated else schema.violations("lock", document, "version1" if version == 1 else None)
    if violations:
        raise damaged(violations[0].message)
    if version == 1:
        pins = {entry["id"]: Pin(entry["repo"], entry.get("ref"), entry["commit"]) for entry in document["sources"]}
        return Lock(pins), 1
    lock = Lock(
        pins={name: parse_pin(record) for name, record in document["sources"].items()},
        scopes={path: _parse_scope(record) for path, record in document["scopes"].items()},
        components={component.key: component for component in _parse_components(document)},
        manifests=document.get("manifests", {}),
        targets=tuple(document.get("targets", ())),
        groups={name: tuple(map(parse_key, keys)) for name, keys in document.get("groups", {}).items()},
        entries=document.get("entries", {}),
        bases={name: _parse_base(record) for name, record in document.get("bases", {}).items()},
    )
    return lock, document["version"]


def parse_pin(record: Record) -> Pin:
    return Pin(
        repo=record["repo"],
        ref=record["ref"],
        commit=record["commit"],
        subfolder=record.get("subfolder", ""),
        allow_hidden_text=record.get("allowHiddenText", False),
        exclude=tuple(record.get("exclude", ())),
        shadows_branch=record.get("shadowsBranch", False),
        settings=tuple(sorted(record.get("settings", {}).items())),
    )


def _parse_scope(record: Record) -> Selection:
    keys = [parse_key(text) for kind in KINDS for text in record.get(kind.section, ())]
    return Selection(tuple(record["catalogs"]), tuple(sorted(keys)))


def _parse_components(document: Record) -> Iterator[Component]:
    for kind in KINDS:
        for text, record in document.get(kind.section, {}).items():
            key = parse_key(text)
            if key.kind is not kind:
                raise damaged(f"`{text}` stands among the {kind.section}")
            yield kind.from_lock(key, record)
