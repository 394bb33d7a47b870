"""`override patch`, `extend`, `replace` and `remove`."""

from pathlib import Path

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, failure, located, suggest, warning
from plugin_loom.base.paths import is_litter
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.components.component import Key
from plugin_loom.content import frontmatter
from plugin_loom.content.validate import check_paths
from plugin_loom.editing.capture import Capture
from plugin_loom.editing.overrides import (
    declare_override,
    drop_override,
    existing_override,
    free_overlay_path,
    overridable_key,
    save_patch,
)
from plugin_loom.editing.typed import typed_key
from plugin_loom.output.step import Step
from plugin_loom.output.steps import RescuePaths
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.resolve.overlay import MAX_PATCH


def override_patch(request: Request, typed: str, origin: Path | None) -> Outcome:
    with start(request, writes=True) as trip:
        key = overridable_key(trip, typed)
        _require_pinned(trip, key)
        override = existing_override(trip, key, "patch")
        captured = Capture(trip, key).edits(origin)
        old_patch = trip.workspace.read(override.path, MAX_PATCH) if override else None
        save_patch(trip, key, captured.patch)
        if not (override and old_patch and captured.overrules_patch):
            return trip.sync()
        rescue = RescuePaths(trip.root).take(override.path)
        message = f"the edits change lines that the patch of `{key}` had changed; the old patch goes to `{rescue}`"
        trip.warnings.append(warning("rescued", message, Place(override.path)))
        return trip.commit(trip.plan(), [Step(rescue, Hashes(), Tree.single(old_patch), "local")])


def override_extend(request: Request, typed: str) -> Outcome:
    with start(request, writes=True) as trip:
        key = overridable_key(trip, typed)
        override = existing_override(trip, key, "extend")
        path = override.path if override else _folder_for(trip, key, with_frontmatter=False)
        file = f"{path}/{key.kind.main_file}"
        if trip.workspace.read(file) is None:
            trip.workspace.write(file, b"")
        if not override:
            declare_override(trip, key, mode="extend", path=path)
        trip.notices.append(f"write what to add to the {key.kind.noun} in `{file}`, then run `plugin-loom sync`")
        return trip.sync()


def override_replace(request: Request, typed: str, reason: str) -> Outcome:
    reason = " ".join(reason.split())
    if not reason:
        raise failure(USAGE, "`--reason` is empty", hint="say why the project departs from upstream")
    with start(request, writes=True) as trip:
        key = overridable_key(trip, typed)
        override = existing_override(trip, key, "replace")
        if override:
            path = override.path
            trip.edit_config(splice.put, ("overrides", str(key), "reason"), reason)
        else:
            path = _folder_for(trip, key, with_frontmatter=True)
            if not scan(trip.root / path):
                _copy_upstream(trip, key, path)
            declare_override(trip, key, mode="replace", path=path, reason=reason)
        trip.notices.append(f"edit the {key.kind.noun} in `{path}/{key.kind.main_file}`, then run `plugin-loom sync`")
        return trip.sync()


def override_remove(request: Request, typed: str) -> Outcome:
    key = typed_key(typed)
    with start(request, writes=True) as trip:
        overrides = trip.config.overrides
        if key not in overrides:
            hint = suggest(typed, map(str, overrides), "overrides")
            raise failure("unknown-override", f"there is no override of `{key}`", hint=hint)
        drop_override(trip, overrides[key])
        return trip.sync()


def _require_pinned(trip: Trip, key: Key) -> None:
    """A patch is the difference from a commit, which the generated copy must have been built from."""
    source = trip.config.source(key.source)
    if source.folder:
        raise failure("local-skill", f"`{key}` is in a folder of the project", hint=f"edit it in `{source.folder}`")
    if source.id in trip.personal.links:
        message = f"`{source.id}` is linked, so a patch would take in the working copy's changes too"
        hint = f"edit it in `{trip.personal.links[source.id]}`, or first run `plugin-loom unlink {source.id}`"
        raise failure("personal-refused", message, hint=hint)


def _copy_upstream(trip: Trip, key: Key, folder: str) -> None:
    """The files need not be valid, as mending them is one reason to replace a skill."""
    source = trip.config.source(key.source)
    with located(source.at):
        upstream = trip.pins.of(source).upstream(key)
    check_paths(upstream, key.subject)
    for path, file in upstream.items():
        if not is_litter(path):
            trip.workspace.write(f"{folder}/{path}", file.read(), executable=file.executable)


def _folder_for(trip: Trip, key: Key, *, with_frontmatter: bool) -> str:
    """What an earlier override of the same mode left is taken up again."""

    def fits(path: str) -> bool:
        text = trip.workspace.text(f"{path}/{key.kind.main_file}")
        if text is None:
            return False
        return with_frontmatter == (frontmatter.split(text) is not None)

    return free_overlay_path(trip, key, "", fits)
