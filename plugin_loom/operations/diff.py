"""`diff`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from plugin_loom.base.disk import on_disk
from plugin_loom.base.errors import PluginLoomError
from plugin_loom.base.paths import basename, is_litter, is_within
from plugin_loom.base.schema import dump_json
from plugin_loom.base.trees import Tree, digest, single, without_litter
from plugin_loom.editing.earlier import GONE, recall
from plugin_loom.lock.freshness import Difference, differences
from plugin_loom.output.ownership import is_flat
from plugin_loom.output.writer import Step
from plugin_loom.overlays.diff import FileDiff, changed_paths, compare, unknown_change
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import Planned, Trip, start
from plugin_loom.project.layout import PACKAGE


@dataclass(frozen=True)
class Diffed:
    scope: str
    differences: tuple[Difference, ...]
    files: tuple[FileDiff, ...]
    steps: tuple[Step, ...]


def diff(request: Request, effective: bool) -> Diffed:
    with start(request) as trip:
        planned = trip.plan()
        scope = planned.resolution.loadout(trip.folder).scope
        steps = [step for step in planned.plan.steps if step.kind != "local" and (step.kind != "block" or step.target)]
        if effective:
            steps = [step for step in steps if is_within(step.path, PACKAGE)]
            files = [item for step in steps for item in _on_disk(trip, step, step.path.removeprefix(f"{PACKAGE}/"))]
            return Diffed(scope, (), tuple(files), tuple(steps))
        changes = differences(trip.stored.lock, planned.lock)
        return Diffed(scope, tuple(changes), tuple(_each_once(trip, planned, changes, steps)), tuple(steps))


def _each_once(trip: Trip, planned: Planned, changes: list[Difference], steps: list[Step]) -> Iterator[FileDiff]:
    """First the lock's changes, which cover every scope; then what else differs on disk."""
    shown = set()
    for change in changes:
        if change.kind == "skill":
            shown.add(basename(change.name))
            yield from _locked_change(trip, planned, change.name, steps)
        elif change.kind == "server":
            old, new = (lock.servers.get(change.name) for lock in (trip.stored.lock, planned.lock))
            was, now = (single(dump_json(server.config)) if server else {} for server in (old, new))
            yield from compare(was, now, change.name)
    for step in sorted(steps, key=lambda step: not step.before):
        name = basename(step.path)
        if step.kind != "output" or (is_flat(step.path) and not step.rescue):
            continue
        identity = f"{name} {digest(without_litter(step.before))}" if step.rescue else name
        if identity not in shown:
            shown |= {identity, name}
            yield from _on_disk(trip, step, step.path)


def _locked_change(trip: Trip, planned: Planned, key: str, steps: list[Step]) -> Iterator[FileDiff]:
    was, now = planned.plan.ownership.locked_base(key), planned.lock.skills.get(key)
    new: Tree = now.files if now else {}
    copies = (on_disk(trip.root / step.path) for step in steps if basename(step.path) == basename(key))
    old = recall(trip, key, was, chain([new], copies)) if was else {}
    for path in changed_paths(old, new):
        try:
            yield from compare({path: old[path]} if path in old else {}, {path: new[path]} if path in new else {}, key)
        except PluginLoomError as failed:
            if failed.code != GONE:
                raise
            yield unknown_change(f"{key}/{path}", old[path], new.get(path))


def _on_disk(trip: Trip, step: Step, prefix: str) -> Iterator[FileDiff]:
    found = on_disk(trip.root / step.path)
    old = {path: file for path, file in found.items() if path in step.after or not is_litter(path)}
    if not trip.workspace.has_modes:
        old = {p: replace(f, executable=step.after[p].executable) if p in step.after else f for p, f in old.items()}
    return compare(old, step.after, prefix)
