"""The Python API: a folder's resolution as plain, frozen values."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from plugin_loom import model
from plugin_loom.base.errors import Problem, notes_in, without_notes
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Component, Kind
from plugin_loom.components.shared_files import own_files
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.document import document_kind
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.rule import RULE, text_of_rule
from plugin_loom.kinds.rule_keys import ON_REQUEST, PATHS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_locked
from plugin_loom.pipeline.session import start
from plugin_loom.project.personal import Personal


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str = field(repr=False)
    """The SKILL.md below its frontmatter, with any overlay applied."""
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    """The skill's files, by their POSIX path within it. SKILL.md is among them."""
    source: str | None
    """The id of its source. For a local skill this is None, and so is `commit`."""
    commit: str | None
    mode: model.Mode


@dataclass(frozen=True)
class Server:
    name: str
    config: Mapping[str, Any] = field(hash=False)
    """The server's entry in the form of an mcp.json, with tuples for lists."""
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    """The plugin's files if the server uses them. `./` and `${PLUGIN_ROOT}` in `config` stand for their top."""
    source: str
    commit: str


@dataclass(frozen=True)
class Subagent:
    name: str
    description: str
    body: str = field(repr=False)
    tools: tuple[str, ...] | None
    """The tools that it may use, in Claude Code's names. None means that it has no such limit."""
    disallowed_tools: tuple[str, ...]
    source: str
    commit: str
    mode: model.Mode


@dataclass(frozen=True)
class Rule:
    name: str
    description: str
    body: str = field(repr=False)
    paths: tuple[str, ...]
    """The patterns of the files that it applies to, from the folder that enables it. With none, it covers all."""
    on_request: bool
    """Whether an agent reads it only when its description applies."""
    source: str
    commit: str
    mode: model.Mode


@dataclass(frozen=True)
class Hooks:
    name: str
    """The name of the plugin that the hooks belong to."""
    config: Mapping[str, Any] = field(hash=False)
    """The hooks by event, as Claude Code's settings have them."""
    files: Mapping[str, bytes] = field(repr=False, hash=False)
    """The plugin's files if the hooks use them. `${CLAUDE_PLUGIN_ROOT}` stands for their top."""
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
    commands: tuple[Skill, ...] = ()
    """The commands, each as the skill that it is installed as."""
    subagents: tuple[Subagent, ...] = ()
    hooks: tuple[Hooks, ...] = ()
    notes: tuple[Problem, ...] = ()
    """The limits of the project's clients, and the flaws of its sources."""
    rules: tuple[Rule, ...] = ()


def load(path: str | os.PathLike[str] = ".", *, offline: bool = False) -> Loaded:
    """Resolve the folder at `path` from its project's lock. Only the cache is written.

    Raises `PluginLoomError` if the project has a problem, or its lock is missing or out of date.
    """
    with start(Request(cwd=Path(path), offline=offline)) as session:
        desired = resolve_locked(session, Personal())
        contents = desired.resolution.at(session.folder)
        catalogs = []
        for scope in desired.project.chain(session.folder):
            catalogs += [Catalog(activation.catalog, activation.when, scope.path) for activation in scope.activations]
        by_section = {kind.section: tuple(map(_VALUES[kind], contents.of(kind))) for kind in KINDS}
        return Loaded(
            scope=contents.path,
            catalogs=tuple(catalogs),
            warnings=tuple(without_notes(desired.problems)),
            notes=tuple(notes_in(desired.problems)),
            **by_section,
        )


def _skill(skill: Component) -> Skill:
    document = document_kind(skill.key).read(skill.files, skill.key.subject)
    return Skill(
        name=skill.name,
        description=skill.description,
        body=document.body.lstrip("\r\n"),
        files=_read(own_files(skill.files)),
        source=skill.key.source,
        commit=skill.inputs.commit,
        mode=skill.inputs.mode,
    )


def _read(tree: Tree) -> Mapping[str, bytes]:
    return MappingProxyType({path: tree[path].read() for path in sorted(tree)})


def _frozen(value: Any) -> Any:
    if isinstance(value, Mapping):
        return MappingProxyType({key: _frozen(item) for key, item in value.items()})
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _server(server: Component) -> Server:
    return Server(
        name=server.name,
        config=_frozen(server.config),
        files=_plugin_files(server),
        source=server.key.source or "",
        commit=server.inputs.commit or "",
    )


def _subagent(subagent: Component) -> Subagent:
    tools = subagent.config.get("tools")
    return Subagent(
        name=subagent.name,
        description=subagent.description,
        body=SUBAGENT.read(subagent.files, subagent.key.subject).body.lstrip("\r\n"),
        tools=None if tools is None else tuple(tools),
        disallowed_tools=tuple(subagent.config.get("disallowedTools", ())),
        source=subagent.key.source or "",
        commit=subagent.inputs.commit or "",
        mode=subagent.inputs.mode,
    )


def _rule(rule: Component) -> Rule:
    return Rule(
        name=rule.name,
        description=rule.description,
        body=text_of_rule(rule),
        paths=tuple(rule.config.get(PATHS, ())),
        on_request=ON_REQUEST in rule.config,
        source=rule.key.source or "",
        commit=rule.inputs.commit or "",
        mode=rule.inputs.mode,
    )


def _hooks(hooks: Component) -> Hooks:
    return Hooks(
        name=hooks.name,
        config=_frozen(hooks.config),
        files=_plugin_files(hooks),
        source=hooks.key.source or "",
        commit=hooks.inputs.commit or "",
    )


def _plugin_files(component: Component) -> Mapping[str, bytes]:
    """Read the plugin's files, by their paths from the top of the plugin."""
    prefix = f"{component.plugin_folder}/" if component.plugin_folder else ""
    return _read(Tree({path.removeprefix(prefix): file for path, file in component.files.items()}))


_VALUES: Mapping[Kind, Callable[[Component], Any]] = {
    SKILL: _skill,
    COMMAND: _skill,
    SUBAGENT: _subagent,
    RULE: _rule,
    SERVER: _server,
    HOOKS: _hooks,
}
"""How a component of each kind becomes a value of the API. `Loaded` has a field for the section of each kind."""
