"""`show`."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path

from plugin_loom.base.commands import our_command, spelled
from plugin_loom.base.errors import (
    NOWHERE,
    PluginLoomError,
    Problem,
    errors_in,
    expecting,
    failure,
    notes_in,
    some,
    suggest,
)
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.text import text_of
from plugin_loom.base.trees import File, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key, Kind
from plugin_loom.components.shared_files import without_texts
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.editing.lookup import entry_by_path, is_whole_source, look_at, source_and_entry
from plugin_loom.editing.new_config import ensure_config, new_root
from plugin_loom.editing.offer import OpenSource
from plugin_loom.editing.plugins import open_plugin
from plugin_loom.editing.selecting import SelectedComponent, selected_component
from plugin_loom.editing.typed_keys import namesake_hint
from plugin_loom.kinds.document import UNREADABLE
from plugin_loom.kinds.known import KINDS, parse_entry, parse_key
from plugin_loom.kinds.runs import runs_of
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import Cost, Inputs, Pin
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.resolving import expanded_project, resolve
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.bases import Base
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.project.policy import POLICY_SOURCE
from plugin_loom.resolve.build import Builder
from plugin_loom.sources.licences import Licence, licence_at, licence_of, licence_of_local
from plugin_loom.sources.pinned import GONE, PinnedSource


@frozen
class Shown:
    """A component as agents get it. If no scope activates it, it is shown without any overlay."""

    name: str
    kind: str
    description: str
    pin: Pin | None
    origin: str
    licence: Licence | None = None
    """The licence is None if the source is out of reach."""
    mode: str | None = None
    active_in: tuple[str, ...] = ()
    cost: Cost | None = None
    files: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """The entries of a plugin's members."""
    runs: tuple[str, ...] = ()
    programs: Tree = field(default_factory=Tree)
    """The files that can run. `show` reads them only if it is asked to."""
    text: str | None = None
    warnings: tuple[Problem, ...] = ()


@frozen
class ShownSource:
    id: str
    pin: Pin
    licence: Licence
    """The licence of the source's top folder. A component may have its own."""
    selected: tuple[str, ...]
    offered: Mapping[Kind, int]
    plugins: int
    warnings: tuple[Problem, ...]


def show(request: Request, typed: str, *, with_programs: bool = False) -> Shown | ShownSource:
    source, entry = source_and_entry(typed)
    if not entry:
        raise failure(USAGE, f"`{typed}` lacks a name", hint="write SOURCE/NAME, or SOURCE without the slash")
    with start(request, default_root=new_root(request)) as session, _from_outside(typed):
        has_project = session.workspace.read(CONFIG) is not None
        keys = expanded_project(session).keys if has_project else []
        ensure_config(session)
        base = next((base for base in session.config_file.load().bases if base.id == typed), None)
        if base:
            return _base(base)
        if all(key.entry != typed for key in keys) and is_whole_source(session, typed):
            return _source(session, look_at(session, typed))
        key = _in_project(session, typed, keys)
        shown = _selected(session, key) if key else _in_source(session, source, entry)
        programs = Tree({path: File.of(file.read()) for path, file in shown.programs.items() if with_programs})
        return replace(shown, programs=programs, warnings=(*session.warnings, *shown.warnings))


@contextmanager
def _from_outside(typed: str) -> Iterator[None]:
    """Say how to look at a repository that the project's policy keeps plugin-loom from contacting."""
    try:
        yield
    except PluginLoomError as failed:
        if failed.code != POLICY_SOURCE:
            raise
        source, _ = source_and_entry(typed)
        absolute = os.path.abspath(typed) if os.path.exists(typed) or os.path.exists(source) else typed
        command = our_command("show", absolute, "--cwd", Path.cwd().anchor)
        raise failed.with_hint(f"to look at it from outside the project, run `{command}`") from None


def _source(session: Session, opened: OpenSource) -> ShownSource:
    pinned = opened.pinned
    candidates = opened.candidates(KINDS, session.warnings)
    return ShownSource(
        pinned.source.id,
        pinned.pin,
        licence=licence_at(pinned, SKILL, ""),
        selected=tuple(sorted(key.entry for key in pinned.source.selected)),
        offered=Counter(candidate.kind for candidate in candidates),
        plugins=len(opened.plugins()),
        warnings=tuple(session.warnings),
    )


def _in_project(session: Session, typed: str, keys: Sequence[Key]) -> Key | None:
    """Return the project's key that was typed. A name alone is enough if only one key has it."""
    if parse_key(typed) in keys:
        return parse_key(typed)
    if "/" in typed:
        return None
    named = [key for key in keys if key.entry == typed]
    if len(named) > 1:
        raise failure(USAGE, f"`{typed}` could mean {some(map(str, named))}", hint="give one of those")
    if not named:
        hint = "write SOURCE/NAME"
        if keys:
            known = [*(key.entry for key in keys), *session.config_file.load().sources]
            hint = _namesakes(session, typed) or suggest(typed, known, "entries and sources")
        raise failure(SKILL.unknown, f"the project has nothing named `{typed}`", hint=hint)
    return named[0]


def _namesakes(session: Session, typed: str) -> str | None:
    return namesake_hint(typed, expanded_project(session).config)


def _selected(session: Session, key: Key) -> Shown:
    shown = _active(session, key)
    if shown:
        return shown
    pinned = session.pins.of(session.config_file.load().source(key.source))
    return _upstream(pinned, selected_component(pinned, key.kind.describe(pinned.snapshot, pinned.find(key)), key.name))


def _active(session: Session, key: Key) -> Shown | None:
    team = resolve(session).for_team
    resolution = team.resolution
    if key not in resolution.components:
        errors = errors_in(resolution.problems)
        if key.source is None:
            raise PluginLoomError(*errors)
        if key in resolution.failed:
            session.warnings.extend(problem.as_warning() for problem in errors)
        return None
    component = resolution.components[key]
    notes = tuple(found for found in notes_in(team.problems) if found.key == str(key))
    scopes = tuple(resolution.scopes_selecting().get(key, ()))
    shown = replace(_of_component(component), mode=component.inputs.mode, active_in=scopes, warnings=notes)
    if key.source is None:
        return replace(shown, licence=licence_of_local(component))
    pinned = session.pins.of(session.config_file.load().sources[key.source])
    with expecting(*GONE):
        shown = replace(shown, licence=licence_of(pinned, key))
    return replace(shown, pin=pinned.pin)


def _in_source(session: Session, source: str, entry: str) -> Shown:
    opened = look_at(session, source)
    pinned = opened.pinned
    if entry.startswith(PLUGIN_PREFIX):
        return _plugin(session, pinned, entry.removeprefix(PLUGIN_PREFIX))
    wanted = parse_entry(pinned.source.id, entry)
    try:
        choice = opened.look_up(wanted.kind, wanted.name)
    except PluginLoomError as failed:
        hint = _way_out(session, source, wanted, failed)
        if hint:
            raise failed.with_hint(hint) from None
        raise
    for key in pinned.source.selected:
        # The project may have it under another name.
        if key.kind is wanted.kind and pinned.look_for(key) == choice.candidate.location:
            return _selected(session, key)
    return _upstream(pinned, choice)


def _way_out(session: Session, source: str, wanted: Key, failed: PluginLoomError) -> str | None:
    kind = wanted.kind
    if failed.code == kind.unknown:
        return _namesakes(session, f"{source}/{wanted.entry}")
    if failed.code == kind.ambiguous:
        entry = entry_by_path(kind, failed.problems[0].details[0])
        return f"choose one by its path: {spelled('show', f'{source}/{entry}')}"
    return None


def _upstream(pinned: PinnedSource, choice: SelectedComponent) -> Shown:
    key = choice.key
    pinned = choice.found_in(pinned)
    try:
        shown = _of_component(Builder().from_source(pinned, key, None, NOWHERE))
    except PluginLoomError as failed:
        if failed.code in GONE:
            raise
        shown = _unusable(pinned, key, failed)
    with expecting(*GONE):
        shown = replace(shown, licence=licence_of(pinned, key))
    return replace(shown, pin=pinned.pin)


def _unusable(pinned: PinnedSource, key: Key, failed: PluginLoomError) -> Shown:
    """Describe a component that cannot be installed, as far as it can be read."""
    candidate = key.kind.describe(pinned.snapshot, pinned.find(key))
    warnings = tuple(problem.as_warning() for problem in failed.problems)
    shown = Shown(str(key), key.kind.word, candidate.description, None, candidate.path, warnings=warnings)
    if key.kind.is_document:
        with expecting("bad-link", *UNREADABLE):
            return _with_files(
                replace(shown, cost=candidate.cost), Component(key, Inputs("shared"), pinned.upstream(key))
            )
    return shown


def _of_component(component: Component) -> Shown:
    key = component.key
    shown = Shown(str(key), key.kind.word, component.description, None, component.origin or ".", cost=component.cost)
    return _with_files(shown, component)


def _with_files(shown: Shown, component: Component) -> Shown:
    kind = component.kind
    files = without_texts(component.files)
    main = files.only(files.keys() & {kind.main_file}) if kind.is_document else kind.shown(component)
    runs = runs_of(component)
    return replace(
        shown,
        files=tuple(sorted(files)),
        runs=tuple(runs.lines()),
        text="".join(text_of(file.read()) for file in main.values()) if main else None,
        programs=files.only([*runs.executables, *runs.scripts]),
    )


def _plugin(session: Session, marketplace: PinnedSource, name: str) -> Shown:
    """Describe a plugin. A plugin that lives in another repository is fetched from there."""
    summary = marketplace.snapshot.index(PluginIndex).named(name).summary
    opened = open_plugin(session, marketplace, name)
    members = opened.members()
    runnable = opened.runnable()
    chars = sum(member.candidate.chars_as(member.key.name) for member in members)
    tokens = sum(member.candidate.cost.tokens for member in members if member.candidate.cost)
    choices = [*(selected_component(opened.pinned, found) for found in runnable), *members]
    parts = {choice.key.entry: _upstream(opened.pinned, choice) for choice in choices}
    runs = [f"{entry}: {line}" for entry, part in parts.items() for line in part.runs or _unknown_runs(part)]
    programs = {f"{entry}/{path}": file for entry, part in parts.items() for path, file in part.programs.items()}
    return Shown(
        f"{marketplace.source.id}/{PLUGIN_PREFIX}{name}",
        "plugin",
        summary,
        opened.pinned.pin,
        opened.pinned.snapshot.origins(opened.plugin.folder)[0] or ".",
        licence=licence_at(opened.pinned, SKILL, opened.plugin.folder),
        cost=Cost(chars, tokens),
        members=tuple(member.key.entry for member in members),
        runs=tuple(runs),
        programs=Tree(programs),
    )


def _unknown_runs(part: Shown) -> list[str]:
    """Keep a part that could not be read from passing for one that runs nothing."""
    return [f"not known, as it cannot be read: {part.description}"] if part.warnings and not part.files else []


def _base(base: Base) -> Shown:
    return Shown(base.id, "base", "", base.pin, base.files.path, text=base.files.text)
