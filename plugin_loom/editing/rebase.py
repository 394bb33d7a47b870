"""`update --rebase`: rewriting the patches that no longer fit, and keeping conflicts until someone resolves them."""

import shlex

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, PluginLoomError, Problem, about, collecting, failure, raise_errors, some
from plugin_loom.base.trees import Tree, digest, hashes, single
from plugin_loom.components.validate import check_paths
from plugin_loom.operations.capture import read_folder
from plugin_loom.operations.override import save_patch
from plugin_loom.output.plan import home_block
from plugin_loom.output.state import dump, load
from plugin_loom.output.writer import Step
from plugin_loom.overlays.diff import make_patch
from plugin_loom.overlays.patch import FAILED
from plugin_loom.overlays.rebase import marked
from plugin_loom.pipeline.trip import Trip
from plugin_loom.project.config import Override, Source
from plugin_loom.project.layout import CONFLICTS
from plugin_loom.resolve.build import overlaid, read_overlay
from plugin_loom.resolve.resolver import open_shelf, pinned_commit
from plugin_loom.resolve.upgrade import rebased
from plugin_loom.sources.cache import is_commit


def rebase_patches(trip: Trip, sources: list[Source]) -> list[Step]:
    """Put the new patches in the workspace, and give the steps that clear away resolved conflicts.

    If any patch conflicts, only the conflicts are written, and the command fails.
    """
    problems: list[Problem] = []
    conflicts: list[Step] = []
    tidying: list[Step] = []
    for source in sources:
        patches = [o for o in trip.config.overrides.values() if o.mode == "patch" and o.pick.source == source.id]
        _hold_still(trip, source, patches)
        for override in patches:
            with collecting(problems):
                tidying += _rebase(trip, source, override, conflicts)
    if conflicts:
        trip.write([*home_block(trip.workspace), *conflicts])
    raise_errors(problems)
    return tidying


def _hold_still(trip: Trip, source: Source, patches: list[Override]) -> None:
    """A resolution is finished at the commit that it was begun for, even if the branch has moved on."""
    for where in (f"{CONFLICTS}/{override.pick.key}" for override in patches):
        match load(trip.root / f"{where}.json"):
            case {"commit": str(commit), "ref": source.ref} if is_commit(commit) and (trip.root / where).is_dir():
                if trip.moved.get(source.id, commit) != commit:
                    trip.moved[source.id] = commit
                    trip.notices.append(f"`{source.id}` has moved on since the conflict; update it again for the rest")


def _rebase(trip: Trip, source: Source, override: Override, conflicts: list[Step]) -> list[Step]:
    key, name = override.pick.key, override.pick.name
    pin = source.pin(trip.moved.get(source.id) or pinned_commit(source, trip.stored, trip.cache, []))
    shelf = open_shelf(trip.cache, source, pin)
    overlay = read_overlay(trip.workspace, trip.project().survey, override, [])
    with about(f"the patch of `{key}` cannot be rebased: source `{source.id}`", override.pick.at):
        folder = shelf.find(name, source.alias_of(name))
    with about(f"skill `{key}`", override.pick.at):
        try:
            overlaid(trip.git, shelf.snapshot, folder, overlay)
            return []
        except PluginLoomError as failed:
            if failed.code != FAILED:
                raise
            if (merged := rebased(trip.cache, trip.stored, source, overlay, shelf.snapshot, folder)) is None:
                raise
        upstream = shelf.snapshot.tree(folder)
    where = f"{CONFLICTS}/{key}"
    note = {"commit": pin.commit, "ref": pin.ref, "patch": digest(hashes(overlay.files))}
    tidying = [Step(path, scan(trip.root / path), {}, "local") for path in (where, f"{where}.json")]
    if in_progress := bool(tidying[0].before):
        tree = _resolved(trip, key, note, merged.tree, [upstream, merged.ours])
    elif merged.conflicts:
        check_paths(merged.tree)
        conflicts += [
            Step(f"{where}.json", tidying[1].before, single(dump(note)), "local"),
            Step(where, {}, merged.tree, "local"),
        ]
        hint = f"resolve the markers in `{where}`, then run the same command again"
        hint = "run it without `--dry-run` to get the conflict markers" if trip.request.dry_run else hint
        message = f"the patch of `{key}` conflicts with {pin} in {some(merged.conflicts)}"
        raise failure("rebase-conflict", message, Place(f"{where}/{merged.conflicts[0]}"), hint)
    else:
        tree = merged.tree
    trip.notices.append(f"the patch of `{key}` is rebased onto {pin}")
    save_patch(trip, key, make_patch(upstream, tree))
    return tidying if in_progress else []


def _resolved(trip: Trip, key: str, note: dict[str, str | None], merged: Tree, sides: list[Tree]) -> Tree:
    where = f"{CONFLICTS}/{key}"
    began = load(trip.root / f"{where}.json")
    if not isinstance(began, dict) or any(began.get(field) != note[field] for field in ("commit", "patch")):
        message = f"`{where}` holds a resolution in progress for another commit or another patch"
        ref = began.get("ref") if isinstance(began, dict) else None
        command = shlex.join(["plugin-loom", "update", key.partition("/")[0], "--to", str(ref), "--rebase"])
        finish = f"finish it with `{command}`, or " if ref and ref != note["ref"] else ""
        raise failure("rebase-in-progress", message, Place(where), f"{finish}move that folder away to start again")
    tree = read_folder(trip, trip.root / where, merged)
    if unresolved := marked(tree, *sides):
        message = f"conflict markers remain in {some(unresolved)} of `{where}`"
        hint = "resolve them and run the same command again; to give up, delete that folder"
        raise failure("rebase-unresolved", message, Place(f"{where}/{unresolved[0]}"), hint)
    return tree
