"""`override patch`, `extend`, `replace` and `remove`."""

from pathlib import Path

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, failure, located, suggest, warning
from plugin_loom.base.paths import is_litter
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.components.component import Key
from plugin_loom.content import frontmatter
from plugin_loom.content.validate import check_paths
from plugin_loom.editing.overrides import (
    declare_override,
    drop_override,
    existing_override,
    free_overlay_path,
    overridable_key,
    save_patch,
)
from plugin_loom.editing.typed_keys import typed_key
from plugin_loom.operations.override.capture import Capture
from plugin_loom.operations.override.new_files import NewFiles
from plugin_loom.output.file_steps import RescuePaths
from plugin_loom.output.step import Step
from plugin_loom.pipeline.applying import apply_plan, make_plan, plan_and_apply
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.resolving import personal_of
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project import splice
from plugin_loom.resolve.overlay import MAX_PATCH


def override_patch(request: Request, typed: str, origin: Path | None, new_files: NewFiles) -> Outcome:
    with start(request, writes=True) as session:
        key = overridable_key(session, typed)
        _require_pinned(session, key)
        override = existing_override(session, key, "patch")
        captured = Capture(session, key, new_files).edits(origin)
        old_patch = session.workspace.read(override.path, MAX_PATCH) if override else None
        save_patch(session, key, captured.patch)
        if not (override and old_patch and captured.overrules_patch):
            return plan_and_apply(session)
        rescue = RescuePaths(session.root).take(override.path)
        message = f"the edits change lines that the patch of `{key}` had changed; the old patch goes to `{rescue}`"
        session.warnings.append(warning("rescued", message, Place(override.path)))
        return apply_plan(session, make_plan(session), [Step(rescue, Hashes(), Tree.single(old_patch), "local")])


def override_extend(request: Request, typed: str) -> Outcome:
    with start(request, writes=True) as session:
        key = overridable_key(session, typed)
        override = existing_override(session, key, "extend")
        path = override.path if override else _folder_for(session, key, with_frontmatter=False)
        file = f"{path}/{key.kind.main_file}"
        if session.workspace.read(file) is None:
            session.workspace.write(file, b"")
        if not override:
            declare_override(session, key, mode="extend", path=path)
        session.notices.append(f"write what to add to the {key.kind.noun} in `{file}`, then run `plugin-loom sync`")
        return plan_and_apply(session)


def override_replace(request: Request, typed: str, reason: str) -> Outcome:
    reason = " ".join(reason.split())
    if not reason:
        raise failure(USAGE, "`--reason` is empty", hint="say why the project departs from upstream")
    with start(request, writes=True) as session:
        key = overridable_key(session, typed)
        override = existing_override(session, key, "replace")
        if override:
            path = override.path
            session.config_file.edit(splice.put, ("overrides", str(key), "reason"), reason)
        else:
            path = _folder_for(session, key, with_frontmatter=True)
            if not scan(session.root / path):
                _copy_upstream(session, key, path)
            declare_override(session, key, mode="replace", path=path, reason=reason)
        session.notices.append(
            f"edit the {key.kind.noun} in `{path}/{key.kind.main_file}`, then run `plugin-loom sync`"
        )
        return plan_and_apply(session)


def override_remove(request: Request, typed: str) -> Outcome:
    key = typed_key(typed)
    with start(request, writes=True) as session:
        overrides = session.config_file.load().overrides
        if key not in overrides:
            hint = suggest(typed, map(str, overrides), "overrides")
            raise failure("unknown-override", f"there is no override of `{key}`", hint=hint)
        drop_override(session, overrides[key])
        return plan_and_apply(session)


def _require_pinned(session: Session, key: Key) -> None:
    """Fail unless the component is read from a pinned commit.

    A patch is the difference from a commit, which the generated copy must have been built from.
    """
    source = session.config_file.load().source(key.source)
    if source.folder:
        raise failure("local-skill", f"`{key}` is in a folder of the project", hint=f"edit it in `{source.folder}`")
    if source.id in personal_of(session).links:
        message = f"`{source.id}` is linked, so a patch would take in the working copy's changes too"
        hint = f"edit it in `{personal_of(session).links[source.id]}`, or first run `plugin-loom unlink {source.id}`"
        raise failure("personal-refused", message, hint=hint)


def _copy_upstream(session: Session, key: Key, folder: str) -> None:
    """Start an overlay from upstream's files. They need not be valid, as mending them is one reason to replace."""
    source = session.config_file.load().source(key.source)
    with located(source.at):
        upstream = session.pins.of(source).upstream(key)
    check_paths(upstream, key.subject)
    for path, file in upstream.items():
        if not is_litter(path):
            session.workspace.write(f"{folder}/{path}", file.read(), executable=file.executable)


def _folder_for(session: Session, key: Key, *, with_frontmatter: bool) -> str:
    """Choose an overlay's folder. One that an earlier override of the same mode left is taken up again."""

    def fits(path: str) -> bool:
        text = session.workspace.text(f"{path}/{key.kind.main_file}")
        if text is None:
            return False
        return with_frontmatter == (frontmatter.split(text) is not None)

    return free_overlay_path(session, key, "", fits)
