"""The lock as a value, and its JSON."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.trees import File, Tree
from plugin_loom.model import Cost, Pin, Recipe, Selection, Server, Skill, is_server
from plugin_loom.project.layout import LOCK

VERSION = 2


@dataclass(frozen=True)
class Lock:
    pins: Mapping[str, Pin] = field(default_factory=dict)
    scopes: Mapping[str, Selection] = field(default_factory=dict)
    skills: Mapping[str, Skill] = field(default_factory=dict)
    servers: Mapping[str, Server] = field(default_factory=dict)
    manifests: Mapping[str, str] = field(default_factory=dict)
    targets: tuple[str, ...] = ()


def render(lock: Lock) -> bytes:
    """Sorted keys put `commit` beside `ref`, so that a merge cannot take one from each branch."""
    document = {
        "version": VERSION,
        "sources": {
            name: {"repo": pin.repo, "ref": pin.ref, "commit": pin.commit}
            | _filled(subfolder=pin.subfolder, allowHiddenText=pin.allow_hidden_text)
            for name, pin in lock.pins.items()
        },
        "scopes": {
            path: {"catalogs": selection.catalogs, "skills": [key for key in selection.keys if not is_server(key)]}
            | _filled(servers=[key for key in selection.keys if is_server(key)])
            for path, selection in lock.scopes.items()
        },
        "skills": {
            key: {"origin": skill.origin, "mode": skill.recipe.mode}
            | {"cost": {"chars": skill.cost.chars, "tokens": skill.cost.tokens}}
            | _filled(commit=skill.recipe.commit, aliasOf=skill.recipe.alias_of, overlay=skill.recipe.overlay)
            | _filled(flat=skill.flat and skill.flat.digest, **_render_files(skill.files))
            for key, skill in lock.skills.items()
        },
    }
    servers = {
        key: {"commit": server.commit, "config": server.config} | _filled(**_render_files(server.files))
        for key, server in lock.servers.items()
    }
    return schema.dump_json(document | _filled(servers=servers, manifests=lock.manifests, targets=lock.targets))


def _filled(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _render_files(tree: Tree) -> dict[str, Any]:
    return {
        "files": {path: file.digest for path, file in tree.items()},
        "executable": sorted(path for path, file in tree.items() if file.executable),
    }


def damaged(reason: str, line: int | None = None) -> PluginLoomError:
    hint = f"restore it with `git checkout -- {LOCK}`, or delete it and run `plugin-loom sync` to pin every source anew"
    return failure("lock-invalid", f"{LOCK} is damaged: {reason}", Place(LOCK, line), hint)


def parse(text: str) -> tuple[Lock, int]:
    """The lock and its version. Of version 1 only the pins are read."""
    try:
        document = schema.parse_json(text)
    except ValueError as bad:
        raise damaged(f"it is not JSON ({getattr(bad, 'msg', bad)})", getattr(bad, "lineno", None)) from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        message = f"{LOCK} has version {version}, and this plugin-loom reads up to {VERSION}"
        raise failure("lock-version", message, Place(LOCK), "upgrade plugin-loom")
    if found := schema.violations("lock", document, "version1" if version == 1 else None):
        raise damaged(found[0].message)
    if version == 1:
        return Lock(
            {entry["id"]: Pin(entry["repo"], entry.get("ref"), entry["commit"]) for entry in document["sources"]}
        ), 1
    return Lock(
        {name: parse_pin(entry) for name, entry in document["sources"].items()},
        {
            path: Selection(tuple(entry["catalogs"]), tuple(sorted(entry["skills"] + entry.get("servers", []))))
            for path, entry in document["scopes"].items()
        },
        {key: _parse_skill(key, entry) for key, entry in document["skills"].items()},
        {
            key: Server(key, entry["commit"], entry["config"], _parse_files(key, entry))
            for key, entry in document.get("servers", {}).items()
        },
        document.get("manifests", {}),
        tuple(document.get("targets", ())),
    ), VERSION


def parse_pin(entry: Mapping[str, Any]) -> Pin:
    return Pin(
        entry["repo"], entry["ref"], entry["commit"], entry.get("subfolder", ""), entry.get("allowHiddenText", False)
    )


def _parse_skill(key: str, entry: Mapping[str, Any]) -> Skill:
    recipe = Recipe(entry["mode"], entry.get("commit"), entry.get("aliasOf"), entry.get("overlay"))
    flat = File(entry["flat"], False, _unreadable(key)) if "flat" in entry else None
    return Skill(key, entry["origin"], recipe, Cost(**entry["cost"]), _parse_files(key, entry), flat)


def _parse_files(key: str, entry: Mapping[str, Any]) -> Tree:
    executable, read = set(entry.get("executable", ())), _unreadable(key)
    return {path: File(digest, path in executable, read) for path, digest in entry.get("files", {}).items()}


def _unreadable(key: str) -> Callable[[], bytes]:
    def read() -> bytes:
        raise failure("offline", f"the files of `{key}` are not in the cache", hint="run it once without `--offline`")

    return read
