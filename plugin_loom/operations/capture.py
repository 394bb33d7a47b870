"""`override patch`: turning the edits made to a generated copy into a patch."""

from contextlib import suppress
from pathlib import Path

from plugin_loom.base.disk import on_disk, scan
from plugin_loom.base.errors import Place, PluginLoomError, about, failure, some, warning
from plugin_loom.base.paths import basename, is_litter, is_within
from plugin_loom.base.text import decode
from plugin_loom.base.trees import File, Tree, digest, hashes
from plugin_loom.components import frontmatter
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.editing.earlier import recall
from plugin_loom.model import Skill
from plugin_loom.operations.override import existing_override, save_patch
from plugin_loom.output.ownership import is_flat
from plugin_loom.output.plan import rescue_path
from plugin_loom.output.state import Base
from plugin_loom.output.writer import Step
from plugin_loom.overlays.diff import as_edited, make_patch
from plugin_loom.overlays.rebase import Merge, merge
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import Planned, Trip, start
from plugin_loom.project.layout import PACKAGE, RESCUED
from plugin_loom.resolve.build import overlaid, read_document, read_overlay, repaired
from plugin_loom.resolve.resolver import open_shelf


def capture(request: Request, key: str, origin: Path | None) -> Outcome:
    with start(request, writes=True) as trip:
        override = existing_override(trip, key, "patch")
        planned = trip.plan()
        skill = _active(planned, key)
        source = trip.config.sources[str(skill.source)]
        shelf = open_shelf(trip.cache, source, planned.resolution.pins[source.id])
        where = shelf.find(skill.name, source.alias_of(skill.name))
        upstream = shelf.snapshot.tree(where)

        edited_copies = [step.path for step in planned.plan.steps if step.rescue and _is_copy(step, skill)]
        edits, keep_patch = {}, False
        for path in [_from(trip, planned, skill, origin)] if origin else edited_copies:
            if base := planned.plan.ownership.base(path, key):
                edits[path] = _with_edits(trip, skill, path, base)
            else:
                edits[path], overruled = _without_base(trip, skill, path, upstream)
                keep_patch |= overruled
        edited = _agreed(key, {path: tree for path, tree in edits.items() if tree != skill.files}, origin)
        captured = [scan(trip.root / path) for path in edits]
        trip.claimed |= dict.fromkeys(edited_copies, captured)

        overlay = read_overlay(trip.workspace, planned.project.survey, override, []) if override else None
        document = read_document(overlaid(trip.git, shelf.snapshot, where, overlay), skill.name)
        with about(f"the edited skill `{key}`"):
            if SKILL_FILE not in edited:
                raise failure("skill-missing", f"has no {SKILL_FILE}")
            with about(f"has a {SKILL_FILE} that"):
                text = frontmatter.undo_repairs(document, decode(edited[SKILL_FILE].read()))
        edited = {**edited, SKILL_FILE: File.of(text.encode(), edited[SKILL_FILE].executable)}
        save_patch(trip, key, make_patch(upstream, edited))
        if not (overlay and keep_patch):
            return trip.sync()
        rescue = rescue_path(trip.root, basename(overlay.override.path), set())
        message = f"the edits change lines that the patch of `{key}` had changed; the old patch goes to `{rescue}`"
        trip.warnings.append(warning("rescued", message, Place(overlay.override.path)))
        return trip.commit(trip.plan(), [Step(rescue, {}, overlay.files, "local")])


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


def _is_copy(step: Step, skill: Skill) -> bool:
    """A copy that is about to be removed has no key."""
    return step.key in (skill.key, None) and basename(step.path) == skill.name and not is_flat(step.path)


def _from(trip: Trip, planned: Planned, skill: Skill, origin: Path) -> str:
    """Messages give paths from the project root, so one that is pasted from a message works in any folder."""
    starts = (trip.root / trip.folder, Path(), trip.root)
    if not (folder := next((at / origin for at in starts if (at / origin / SKILL_FILE).is_file()), None)):
        raise failure("skill-missing", f"`{origin}` is not a folder with a {SKILL_FILE} in it")
    with about(f"`{origin}`"):
        declared = read_document({SKILL_FILE: File.of((folder / SKILL_FILE).read_bytes())}).field("name")
    if declared != skill.name and any(other.name == declared for other in planned.resolution.skills.values()):
        raise failure("wrong-skill", f"`{origin}` holds the skill `{declared}`, not `{skill.name}`")
    folder = folder.resolve()
    return folder.relative_to(trip.root).as_posix() if folder.is_relative_to(trip.root) else str(folder)


def _with_edits(trip: Trip, skill: Skill, path: str, base: Base) -> Tree:
    """The skill as it is now, with the edits at `path`. Those may have been made to an earlier version."""
    merged = _merged(trip, skill, path, recall(trip, skill.key, base, [skill.files]))
    if merged.conflicts:
        message = f"`{skill.key}` has changed since it was edited, and the edits to {some(merged.conflicts)} conflict"
        saved = f"the edit stays in `{path}`" if is_within(path, RESCUED) else "`plugin-loom sync` sets the edit aside"
        raise failure("edit-conflict", message, hint=f"{saved}; make it again in a generated copy, and capture that")
    return merged.tree


def _without_base(trip: Trip, skill: Skill, path: str, upstream: Tree) -> tuple[Tree, bool]:
    """A folder of unknown descent is compared with the pin. Gives the skill, and whether it overrules the patch."""
    message = f"which version `{path}` started from is not known, so all its differences from the pin count as yours"
    trip.warnings.append(warning("base-unknown", message, hint="read the patch, in case it undoes upstream's changes"))
    with suppress(PluginLoomError):
        upstream = repaired(upstream, skill.name)
    try:
        merged = _merged(trip, skill, path, upstream)
    except PluginLoomError as failed:
        if failed.code != "rebase-impossible":
            raise
        return as_edited(skill.files, read_folder(trip, trip.root / path, skill.files)), True
    return {**merged.tree, **{name: merged.ours[name] for name in merged.conflicts}}, bool(merged.conflicts)


def _merged(trip: Trip, skill: Skill, path: str, base: Tree) -> Merge:
    with about(f"skill `{skill.key}` has changed since it was edited, and"):
        return merge(trip.git, base, as_edited(base, read_folder(trip, trip.root / path, base)), skill.files)


def _agreed(key: str, edits: dict[str, Tree], origin: Path | None) -> Tree:
    if not edits:
        where = f"`{origin}` has" if origin else f"the generated copies of `{key}` have"
        hint = f"edit the skill in `{PACKAGE}/skills` or in any target but `loom`, then run this again"
        raise failure("no-edits", f"{where} no edits to capture", hint=hint)
    if len({digest(hashes(tree)) for tree in edits.values()}) > 1:
        hint = "choose one with `--from DIR`; the others are then saved under `.plugin-loom/rescued`"
        raise failure("edits-disagree", f"the edited copies of `{key}` disagree", hint=hint, details=edits)
    return next(iter(edits.values()))
