"""`show`."""

from dataclasses import dataclass, replace

from plugin_loom.base.errors import NOWHERE, PluginLoomError, Problem, errors_in, expecting, failure, some, suggest
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Component, Key
from plugin_loom.components.document import UNREADABLE, document_kind
from plugin_loom.components.kinds import parse_entry, parse_key
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.components.plugins import PluginIndex
from plugin_loom.components.runs import Runs, runs_of
from plugin_loom.components.skill import SKILL
from plugin_loom.editing.lookup import look_at
from plugin_loom.editing.newconfig import new_root
from plugin_loom.editing.pluginchoice import open_plugin
from plugin_loom.editing.typed import namesake_hint
from plugin_loom.model import Cost, Pin
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.project.layout import CONFIG
from plugin_loom.resolve.build import Builder
from plugin_loom.sources.licences import Licence, licence_at, licence_of
from plugin_loom.sources.pinned import GONE, PinnedSource


@dataclass(frozen=True)
class Shown:
    """As agents get it if some scope activates it, and otherwise as upstream has it."""

    name: str
    kind: str
    description: str
    pin: Pin | None
    origin: str
    licence: Licence | None = None
    """None for the project's own, and if the source is out of reach."""
    mode: str | None = None
    active_in: tuple[str, ...] = ()
    cost: Cost | None = None
    files: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """Of a plugin."""
    runs: tuple[str, ...] = ()
    text: str | None = None
    warnings: tuple[Problem, ...] = ()


def show(request: Request, typed: str) -> Shown:
    source, _, entry = typed.rpartition("/")
    if not entry:
        raise failure(USAGE, f"`{typed}` lacks a name", hint="write SOURCE/NAME")
    with start(request, default_root=new_root(request)) as trip:
        key = _in_project(trip, typed)
        shown = _active(trip, key) if key else None
        if key and key.source:
            source, entry = key.source, key.entry
        shown = shown or _upstream(trip, source, entry)
        return replace(shown, warnings=(*trip.warnings, *shown.warnings))


def _in_project(trip: Trip, typed: str) -> Key | None:
    """A name alone is enough if the project has just one of that name."""
    keys = trip.expanded_project().keys if trip.workspace.read(CONFIG) is not None else []
    if parse_key(typed) in keys:
        return parse_key(typed)
    if "/" in typed:
        return None
    named = [key for key in keys if key.entry == typed]
    if len(named) > 1:
        raise failure(USAGE, f"`{typed}` could mean {some(map(str, named))}", hint="give one of those")
    if not named:
        hint = suggest(typed, [key.entry for key in keys], "entries") if keys else "write SOURCE/NAME"
        hint = _namesakes(trip, typed) or hint
        raise failure(SKILL.unknown, f"the project has nothing named `{typed}`", hint=hint)
    return named[0]


def _namesakes(trip: Trip, typed: str) -> str | None:
    if trip.workspace.read(CONFIG) is None:
        return None
    return namesake_hint(typed, trip.expanded_project().config)


def _active(trip: Trip, key: Key) -> Shown | None:
    resolution = trip.resolve().for_team.resolution
    if key not in resolution.components:
        errors = errors_in(resolution.problems)
        if key.source is None:
            raise PluginLoomError(*errors)
        if key in resolution.failed:
            trip.warnings += [problem.as_warning() for problem in errors]
        return None
    component = resolution.components[key]
    scopes = tuple(path for path, selection in resolution.selections.items() if key in selection.keys)
    shown = replace(_of_component(component), mode=component.inputs.mode, active_in=scopes)
    if key.source is None:
        return shown
    pinned = trip.pins.of(trip.config.sources[key.source])
    with expecting(*GONE):
        shown = replace(shown, licence=licence_of(pinned, key))
    return replace(shown, pin=pinned.pin)


def _upstream(trip: Trip, source: str, entry: str) -> Shown:
    pinned = look_at(trip, source).pinned
    if entry.startswith(PLUGIN_PREFIX):
        return _plugin(trip, pinned, entry.removeprefix(PLUGIN_PREFIX))
    key = parse_entry(pinned.source.id, entry)
    try:
        location = pinned.find(key)
    except PluginLoomError as failed:
        hint = _namesakes(trip, f"{source}/{entry}") if failed.code == key.kind.unknown else None
        if hint:
            raise failed.with_hint(hint) from None
        raise
    try:
        shown = _of_component(Builder().from_source(pinned, key, None, NOWHERE))
    except PluginLoomError as failed:
        if failed.code in GONE:
            raise
        shown = _unusable(pinned, key, failed)
    with expecting(*GONE):
        shown = replace(shown, licence=licence_at(pinned, key.kind, location))
    return replace(shown, pin=pinned.pin)


def _unusable(pinned: PinnedSource, key: Key, failed: PluginLoomError) -> Shown:
    """What cannot be installed can still be read."""
    candidate = key.kind.describe(pinned.snapshot, pinned.find(key))
    warnings = tuple(problem.as_warning() for problem in failed.problems)
    shown = Shown(str(key), key.kind.word, candidate.description, None, candidate.path, warnings=warnings)
    if key.kind.main_file:
        with expecting("bad-link", *UNREADABLE):
            return _with_document(replace(shown, cost=candidate.cost), key, pinned.upstream(key))
    return shown


def _of_component(component: Component) -> Shown:
    key = component.key
    shown = Shown(str(key), key.kind.word, component.description, None, component.origin or ".", cost=component.cost)
    if key.kind.main_file:
        return _with_document(shown, key, component.files)
    text = "".join(file.read().decode() for file in key.kind.shown(component).values())
    return replace(shown, files=tuple(sorted(component.files)), runs=tuple(key.kind.runs(component)), text=text)


def _with_document(shown: Shown, key: Key, files: Tree) -> Shown:
    main = files.get(key.kind.main_file or SKILL_FILE)
    text = main.read().decode(errors="replace") if main else None
    runs = [f"executable: {path}" for path, file in sorted(files.items()) if file.executable]
    runs += _run_lines(runs_of(key, files))
    with expecting(*UNREADABLE):
        tools = document_kind(key).read(files, key.subject).allowed_tools
        runs += [f"allowed-tools: {tools}"] if tools else []
    return replace(shown, files=tuple(sorted(files)), runs=tuple(runs), text=text)


def _run_lines(runs: Runs) -> list[str]:
    lines = [f"script: {path}" for path in runs.scripts]
    lines += [f"hook: {hook}" for hook in runs.hooks]
    return lines + [f"when loaded: {command}" for command in runs.commands]


def _plugin(trip: Trip, marketplace: PinnedSource, name: str) -> Shown:
    """One that lives in another repository is fetched from there."""
    summary = marketplace.snapshot.index(PluginIndex).named(name).summary
    opened = open_plugin(trip, marketplace, name)
    members = opened.members()
    runnable = opened.runnable()
    chars = sum(member.candidate.chars_as(member.key.name) for member in members)
    tokens = sum(member.candidate.cost.tokens for member in members if member.candidate.cost)
    runs = [f"{found.kind.prefix}{found.name}: {found.description}" for found in runnable]
    runs += [f"{member.key.entry}: executable: {path}" for member in members for path in member.executables]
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
    )
