"""`override patch`: turning the edits made to a generated copy into a patch."""

from pathlib import Path

from plugin_loom.errors import about, failure, some
from plugin_loom.files import (
    PACKAGE,
    SKILL_FILE,
    File,
    Tree,
    basename,
    decode,
    digest,
    hashes,
    is_litter,
    on_disk,
    scan,
)
from plugin_loom.model import Skill
from plugin_loom.operations.override import existing_override, save_patch
from plugin_loom.operations.recall import recall
from plugin_loom.operations.request import Outcome, Request
from plugin_loom.operations.trip import Planned, Trip, start
from plugin_loom.output.ownership import is_flat
from plugin_loom.output.state import Base, read_state
from plugin_loom.overlays.diff import as_edited, make_patch
from plugin_loom.overlays.rebase import merge
from plugin_loom.resolve import open_shelf
from plugin_loom.skills import frontmatter
from plugin_loom.weave import overlaid, read_document, read_overlay


def capture(request: Request, key: str, origin: Path | None) -> Outcome:
    with start(request, writes=True) as trip:
        override = existing_override(trip, key, "patch")
        planned = trip.plan()
        skill = _active(planned, key)
        copies = [o.path for o in planned.plan.outputs.values() if o.key == key and not is_flat(o.path)]
        copies += [
            s.path
            for s in planned.plan.steps
            if s.rescue and not s.key and basename(s.path) == skill.name and not is_flat(s.path)
        ]
        edits = {}
        for step in planned.plan.steps:
            if step.rescue and step.path in copies and not origin:
                edits[step.path] = _edited(
                    trip, skill, trip.root / step.path, planned.plan.ownership.base(step.path, key)
                )
        if origin:
            folder = _from(trip, origin)
            path = folder.relative_to(trip.root).as_posix() if folder.is_relative_to(trip.root) else str(folder)
            base = planned.plan.ownership.base(path, key) if path in copies else read_state(trip.root).rescued.get(path)
            edits[path] = _edited(trip, skill, folder, base)
        edited = _agreed(key, {path: tree for path, tree in edits.items() if tree != skill.files}, origin)
        captured = [scan(trip.root / path) for path in edits]
        trip.claimed |= dict.fromkeys(copies, captured)

        source = trip.config.sources[str(skill.source)]
        shelf = open_shelf(trip.cache, source, planned.resolution.pins[source.id])
        where = shelf.find(skill.name, source.alias_of(skill.name))
        overlay = read_overlay(trip.workspace, planned.project.survey, override, []) if override else None
        with about(f"the edited skill `{key}`"):
            if SKILL_FILE not in edited:
                raise failure("skill-missing", f"has no {SKILL_FILE}")
            document = read_document(overlaid(trip.git, shelf.snapshot, where, overlay), skill.name)
            with about(f"has a {SKILL_FILE} that"):
                text = frontmatter.undo_repairs(document, decode(edited[SKILL_FILE].read()))
        edited = {**edited, SKILL_FILE: File.of(text.encode(), edited[SKILL_FILE].executable)}
        save_patch(trip, key, make_patch(shelf.snapshot.tree(where), edited))
        return trip.sync()


def read_folder(trip: Trip, folder: Path, like: Tree) -> Tree:
    """A skill that someone has edited, without the litter and the line ends that editors bring."""
    found = {path: value for path, value in scan(folder).items() if path in like or not is_litter(path)}
    if odd := [path for path, value in found.items() if " " in value]:
        raise failure("bad-link", f"the edited skill has {some(odd)}: a patch holds only real files, not links")
    tree = {path: file for path, file in on_disk(folder).items() if path in found}
    if not trip.workspace.has_modes:
        tree = {path: File(f.digest, path in like and like[path].executable, f.read) for path, f in tree.items()}
    return tree


def _active(planned: Planned, key: str) -> Skill:
    if key not in planned.resolution.skills:
        raise failure(
            "not-active", f"no scope activates `{key}`", hint=f"`plugin-loom why {key}` says how to enable it"
        )
    return planned.resolution.skills[key]


def _from(trip: Trip, origin: Path) -> Path:
    """Messages give paths from the project root, so one that is pasted from a message works in any folder."""
    for start_at in (trip.root / trip.folder, Path(), trip.root):
        if (start_at / origin / SKILL_FILE).is_file():
            return (start_at / origin).resolve()
    raise failure("skill-missing", f"`{origin}` is not a folder with a {SKILL_FILE} in it")


def _edited(trip: Trip, skill: Skill, folder: Path, base: Base | None) -> Tree:
    """The skill as it is now, with the edits in `folder`. Those may have been made to an earlier version."""
    if base is None or base.files == hashes(skill.files):
        return as_edited(skill.files, read_folder(trip, folder, skill.files))
    old = recall(trip, skill.key, base.commit, base.files, [skill.files])
    with about(f"skill `{skill.key}` has changed since it was edited, and"):
        merged = merge(trip.git, old, as_edited(old, read_folder(trip, folder, old)), skill.files)
    if merged.conflicts:
        message = f"`{skill.key}` has changed since it was edited, and the edits to {some(merged.conflicts)} conflict"
        raise failure("edit-conflict", message, hint="run `plugin-loom sync`, which saves the edit, and make it again")
    return merged.tree


def _agreed(key: str, edits: dict[str, Tree], origin: Path | None) -> Tree:
    if not edits:
        where = f"`{origin}` has" if origin else f"the generated copies of `{key}` have"
        hint = f"edit the skill in `{PACKAGE}/skills` or in a target's folder, then run this again"
        raise failure("no-edits", f"{where} no edits to capture", hint=hint)
    if len({digest(hashes(tree)) for tree in edits.values()}) > 1:
        hint = "choose one with `--from DIR`; the others are then saved under `.plugin-loom/rescued`"
        raise failure("edits-disagree", f"the edited copies of `{key}` disagree", hint=hint, details=edits)
    return next(iter(edits.values()))
