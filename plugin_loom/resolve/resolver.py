"""A project and its sources give a resolution. Nothing here prints or writes, and a problem does not stop the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from plugin_loom.base.errors import collecting, expecting
from plugin_loom.components.component import Component, Form, Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.server import SERVER
from plugin_loom.project.bases import is_inherited
from plugin_loom.project.scopes import Project
from plugin_loom.project.source import Source
from plugin_loom.project.workspace import Workspace
from plugin_loom.resolve.build import Builder, with_servers
from plugin_loom.resolve.one_source import ResolveContext, readers_of, resolve_source
from plugin_loom.resolve.overlay import read_overlay
from plugin_loom.resolve.scopes import fill_scopes, scopes_adding
from plugin_loom.sources.pinned import GONE, Pins


def resolve_project(workspace: Workspace, project: Project, pins: Pins, forms: Sequence[Form]) -> Resolution:
    """Build every active component, and work out what each scope has.

    `project` must have its groups expanded. `forms` are those that the project's clients need.
    """
    config = project.config
    problems = list(project.problems)
    selections = {path: project.selection(scope) for path, scope in project.scopes.items()}
    active = scopes_adding(selections)
    # A base overrides for all its projects, and this one need not use that skill.
    overrides = {key: found for key, found in config.overrides.items() if key in active or not is_inherited(found.at)}
    config = replace(config, overrides=overrides)
    overlays = {}
    for key, override in config.overrides.items():
        with collecting(problems):
            overlays[key] = read_overlay(workspace, project.files, override, problems)

    context = ResolveContext(config, pins, forms, active, overlays, readers_of(workspace, config))
    results = pins.cache.in_parallel(partial(resolve_source, context), config.sources.values())
    components: dict[Key, Component] = {}
    for result in results:
        problems += result.problems
        components |= result.components
    servers = [component for component in components.values() if component.kind is SERVER]
    for result in results:
        if not result.unverified:
            components |= {key: with_servers(built, servers, forms) for key, built in result.components.items()}
    builder = Builder(forms, problems, is_committed=config.commit_targets)
    for key, folder in project.local_skills.items():
        if f"{folder}/{SKILL_FILE}" in project.files.not_checked_out:
            # Like the agent files that a sparse checkout leaves out, these are as the lock has them.
            if key in pins.stored.lock.components:
                components[key] = pins.stored.lock.components[key]
            continue
        with collecting(problems):
            components[key] = builder.local(workspace, project, key)

    scopes = fill_scopes(project, selections, components, problems)
    return Resolution(
        pins={result.source: result.pin for result in results},
        components=components,
        selections=selections,
        scopes=scopes,
        problems=tuple(dict.fromkeys(problems)),
        failed=frozenset(active.keys() - components.keys()),
        unverified=tuple(result.source for result in results if result.unverified),
    )


def with_groups_expanded(project: Project, pins: Pins) -> Project:
    """Return the project with what each `plugin:` and each pattern stands for in its place."""

    def expand(source: Source) -> Source:
        # A source that cannot be pinned says so when it is resolved.
        with expecting("lock-conflict", *GONE):
            return pins.of(source).source
        return source

    grouped = [source for source in project.config.sources.values() if source.groups]
    if not grouped:
        return project
    sources = {**project.config.sources, **{source.id: source for source in pins.cache.in_parallel(expand, grouped)}}
    return replace(project, config=replace(project.config, sources=sources))
