"""The Python API: a folder's resolution as plain, frozen values."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from plugin_loom import model
from plugin_loom.base.errors import Problem
from plugin_loom.base.trees import Tree
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import start
from plugin_loom.resolve.build import read_document


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str = field(repr=False)
    """The SKILL.md below its frontmatter, with any overlay applied."""
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    """By POSIX path within the skill, SKILL.md included."""
    source: str | None
    """None for a local skill, as is `commit`."""
    commit: str | None
    mode: model.Mode


@dataclass(frozen=True)
class Server:
    name: str
    config: Mapping[str, Any] = field(hash=False)
    """As in the source's mcp.json, with tuples for lists."""
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    """The plugin's files if the server uses them. `./` and `${PLUGIN_ROOT}` in `config` stand for their top."""
    source: str
    commit: str


@dataclass(frozen=True)
class Catalog:
    name: str
    when: str | None
    scope: str


@dataclass(frozen=True)
class Loaded:
    scope: str
    skills: tuple[Skill, ...]
    servers: tuple[Server, ...]
    catalogs: tuple[Catalog, ...]
    warnings: tuple[Problem, ...]


def load(path: str | os.PathLike[str] = ".", *, offline: bool = False) -> Loaded:
    """Resolve the folder at `path` from its project's lock. Only the cache is written.

    Raises `PluginLoomError` if the project has a problem, or its lock is missing or out of date.
    """
    with start(Request(cwd=Path(path), offline=offline)) as trip:
        project, resolution = trip.resolve_locked()
        loadout = resolution.loadout(trip.folder)
        return Loaded(
            loadout.scope,
            tuple(_skill(skill) for skill in loadout.skills),
            tuple(Server(s.name, _frozen(s.config), _read(s.files), s.source, s.commit) for s in loadout.servers),
            tuple(
                Catalog(activation.catalog, activation.when, scope.path)
                for scope in project.chain(trip.folder)
                for activation in scope.activations
            ),
            resolution.problems,
        )


def _skill(skill: model.Skill) -> Skill:
    files, recipe = _read(skill.files), skill.recipe
    body = read_document(skill.files).body.lstrip("\r\n")
    return Skill(skill.name, skill.description, body, files, skill.source, recipe.commit, recipe.mode)


def _read(tree: Tree) -> Mapping[str, bytes]:
    return MappingProxyType({path: tree[path].read() for path in sorted(tree)})


def _frozen(value: Any) -> Any:
    if isinstance(value, Mapping):
        return MappingProxyType({key: _frozen(item) for key, item in value.items()})
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
