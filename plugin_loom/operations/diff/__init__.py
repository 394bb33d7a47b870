"""`diff`."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import basename

from plugin_loom.base.disk import on_disk, skipping
from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.filenames import PACKAGE
from plugin_loom.base.paths import is_litter, is_within
from plugin_loom.base.trees import Tree, changed_paths
from plugin_loom.base.values import frozen
from plugin_loom.clients.client import SKILL_KINDS
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.clients.known import folder_holding
from plugin_loom.components.component import Key, shown_of
from plugin_loom.editing.edited_copy import with_modes_of
from plugin_loom.lock.freshness import Difference, differences
from plugin_loom.output.client_file_text import ClientFileText
from plugin_loom.output.plan import Plan
from plugin_loom.output.step import EntryChange, Step
from plugin_loom.overlays.diff import FileDiff, compare, unknown_change
from plugin_loom.pipeline.applying import make_plan
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.session import Session, start
from plugin_loom.reports.earlier import VERSION_GONE, earlier_files


@frozen
class Diffed:
    scope: str
    differences: tuple[Difference, ...]
    files: tuple[FileDiff, ...]
    steps: tuple[Step, ...]
    new_notes: tuple[Problem, ...]


def diff(request: Request, *, effective: bool) -> Diffed:
    with start(request) as session:
        plan = make_plan(session)
        steps = [step for step in plan.steps if step.is_generated or step.role in ("authored", "lock", "shared")]
        files: list[FileDiff] = []
        if effective:
            steps = [step for step in steps if is_within(step.path, PACKAGE)]
            for step in steps:
                files += _on_disk(session, plan, step, step.path.removeprefix(f"{PACKAGE}/"))
            return Diffed(plan.scope.path, (), tuple(files), tuple(steps), plan.new_notes)
        # First the lock's changes, which cover every scope; then what else differs on disk.
        changes = differences(session.stored.lock, plan.desired.lock)
        keys = [change.key for change in changes if change.key]
        for key in keys:
            files += _in_lock(session, plan, key)
        for step in _not_yet_shown(steps, {key.name for key in keys if key.kind in SKILL_KINDS}):
            files += _on_disk(session, plan, step, step.path)
        return Diffed(plan.scope.path, tuple(changes), tuple(files), tuple(steps), plan.new_notes)


def _in_lock(session: Session, plan: Plan, key: Key) -> Iterator[FileDiff]:
    new = shown_of(plan.desired.lock.components.get(key))
    old = shown_of(session.stored.lock.components.get(key))
    base = plan.ownership.locked_origin(key)
    if base and key.kind.is_document:
        steps = [step for step in plan.steps if folder_holding(step.path).name_in(step.path) == key.name]
        copies = (on_disk(session.root / step.path, skipping(step.data)) for step in steps)
        old = earlier_files(session, key, base, itertools.chain([new], copies)).only(old)
    for path in changed_paths(old, new):
        try:
            yield from compare(old.only([path]), new.only([path]), str(key))
        except PluginLoomError as failed:
            if failed.code != VERSION_GONE:
                raise
            yield unknown_change(f"{key}/{path}", old[path], new.get(path))


def _not_yet_shown(steps: list[Step], shown: set[str]) -> Iterator[Step]:
    """Yield one step for each name, and one for each different hand edit."""
    for step in sorted(steps, key=lambda step: not step.before):
        if step.role == "shared":
            yield step
        name = basename(step.path)
        identity = name
        if step.rescue:
            identity = f"{name} {step.before.without_litter().digest()}"
        elif not folder_holding(step.path).holds_copies:
            continue
        if step.role == "output" and identity not in shown:
            shown = shown | {identity, name}
            yield step


def _on_disk(session: Session, plan: Plan, step: Step, prefix: str) -> Iterator[FileDiff]:
    if step.entries:
        return _in_entries(step, step.entries)
    found = on_disk(session.root / step.path, skipping(step.data))
    old = found.only(path for path in found if path in step.after or not is_litter(path))
    if not session.workspace.has_modes:
        old = with_modes_of(step.after, old)
    # A file that no version ships may be a login that the skill saved, so it is only named.
    unknown = old.keys() - step.after.keys() - plan.ownership.shipped(step.path) if step.role == "output" else set()
    old.update({path: replace(old[path], is_readable=False) for path in unknown})
    return compare(old, step.after, prefix)


def _in_entries(step: Step, change: EntryChange) -> Iterator[FileDiff]:
    """Compare a client's file as if it held only our entries, because its other lines may hold secrets."""

    def alone(entries: Sequence[ClientEntry]) -> Tree:
        in_order = sorted(entries, key=lambda entry: entry.id)
        return Tree.single(ClientFileText(change.path, "").edited(in_order).text.encode(errors="backslashreplace"))

    old = alone(change.before) if step.before else Tree()
    new = alone(change.after) if step.after else Tree()
    return compare(old, new, step.path)
