"""`require`: a component is active in every folder, and is what the file that requires it has declared."""

import os
from collections.abc import Callable, Iterator, Mapping
from posixpath import basename

from plugin_loom.base.errors import Place, Problem
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.trees import changed_paths
from plugin_loom.clients.hooks.launches import with_overlays
from plugin_loom.components.component import Component, Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.document import is_named_like_a_script
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.known import parse_key
from plugin_loom.policy.excluded import is_changed_by_exclude
from plugin_loom.policy.hidden import hidden
from plugin_loom.policy.judged import Judged
from plugin_loom.project.bases import is_inherited
from plugin_loom.project.config import parse_yaml
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.required import required_keys
from plugin_loom.project.source import Source


def missing_or_changed(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    active = {component.key for component in judged.resolution.scopes["."].components}
    present: set[Key] = set()
    for text in rule.values:
        keys = required_keys(text, rule, judged.config)
        if not keys:
            yield rule.denies(f"nothing that `{text}` stands for is selected", _entry_of(parse_key(text), judged))
        for key in keys:
            if key in active or _has_twin(key, judged):
                present.add(key)
                yield from _changes(rule, key, judged)
            else:
                yield _missing(rule, key, judged)
    yield from hidden(rule, sorted(present), judged)


def _has_twin(key: Key, judged: Judged) -> bool:
    """Return True if the root selects it, and holds an identical component of another source in its place."""
    return key in judged.resolution.selections["."].keys and key in judged.resolution.components


def _missing(rule: PolicyRule, key: Key, judged: Judged) -> Problem:
    source = judged.config.sources_as_of[CONFIG][str(key.source)]
    taking_out = [group for group in source.groups if group.excludes and not is_inherited(group.at)]
    group = next((group for group in taking_out if group.plugin or group.matches(key)), None)
    fault = f"{key.subject} is not active in every folder"
    if judged.is_proposed:
        return rule.denies(fault).about(key)
    if group:
        return rule.denies(fault, group.at, f"delete `{group.text}`, then run `plugin-loom sync`").about(key)
    remedy = f"put `{key}` under `core`, then run `plugin-loom sync`"
    return rule.denies(fault, _entry_of(key, judged), remedy).about(key)


def _changes(rule: PolicyRule, key: Key, judged: Judged) -> Iterator[Problem]:
    """Report each way in which a later file has changed a component that a base requires."""
    as_of = judged.config.sources_as_of
    declared = as_of[rule.at.file].get(str(key.source))
    final = as_of[CONFIG][str(key.source)]
    later_files = list(as_of)[list(as_of).index(rule.at.file) + 1 :]
    changed = list(_changed_keys(declared, final, key)) if declared else []
    if declared and is_changed_by_exclude(key, declared, judged):
        changed.append("exclude")
    for name in changed:
        fault = f"{key.subject} is changed by `{name}` of source `{final.id}`"
        remedy = None if judged.is_proposed else f"delete that `{name}`, then run `plugin-loom sync`"
        yield rule.denies(fault, _entry_of(key, judged), remedy).about(key)
    for override in judged.config.overrides.values():
        if override.at.file in later_files and _reaches(override.key, key, judged.resolution):
            remedy = None if judged.is_proposed else judged.undoing("override", "remove", str(override.key))
            yield rule.denies(f"{key.subject} is changed by an overlay", override.at, remedy).about(key)


def _changed_keys(declared: Source, final: Source, key: Key) -> Iterator[str]:
    for name, value_in in _SHAPING.items():
        is_tightened = name == "optionalHooks" and not final.optional_hooks
        if value_in(declared, key) != value_in(final, key) and not is_tightened:
            yield "folder" if name == "repo" and final.folder else name


def _reaches(overlaid: Key, required: Key, resolution: Resolution) -> bool:
    """Return whether an overlay changes a component. A server or a hook runs among its plugin's overlaid files."""
    if overlaid == required or overlaid not in resolution.components or required.kind.is_document:
        return overlaid == required
    runner = resolution.components[required]
    changed = changed_paths(runner.files, with_overlays(runner, [resolution.components[overlaid]]))
    return any(_may_be_read(path, runner) for path in changed)


def _may_be_read(path: str, runner: Component) -> bool:
    """Return False only for a Markdown file that neither the runner's entry nor a script of its plugin names."""
    name = basename(path)
    if not name.endswith(".md") or name in str(runner.config):
        return True
    scripts = (file for inner, file in runner.files.items() if file.executable or is_named_like_a_script(inner))
    return any(os.fsencode(name) in file.read() for file in scripts if file.is_readable)


def _entry_of(key: Key, judged: Judged) -> Place:
    """Return the line of a source's entry in the project's own config, or else the top of that file."""
    source = judged.config.sources.get(key.source or "")
    if source is None or source.index is None:
        return Place(CONFIG, 1)
    return Place(CONFIG, parse_yaml(judged.workspace.text(CONFIG) or "").line_of("sources", source.index))


_SHAPING: Mapping[str, Callable[[Source, Key], object]] = {
    "repo": lambda source, _: (source.repo, source.folder),
    "ref": lambda source, _: (source.ref, source.held),
    "path": lambda source, _: source.path,
    "optionalHooks": lambda source, key: source.optional_hooks and key.kind is HOOKS,
    "settings": lambda source, _: source.plugin_settings,
    "aliases": lambda source, key: source.aliases[key].target if key in source.aliases else None,
    "servers": lambda source, key: source.servers[key].values if key in source.servers else None,
}
"""The keys of a source that decide what one of its components is. `exclude` is judged by its effect."""
