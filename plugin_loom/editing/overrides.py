"""Declaring and dropping overrides, and choosing where their overlays go."""

import re
from collections.abc import Callable

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.filenames import OVERRIDES
from plugin_loom.base.paths import numbered
from plugin_loom.base.regex import regex
from plugin_loom.base.text import to_lf, without_bom
from plugin_loom.components.component import Key
from plugin_loom.editing.typed_keys import typed_key
from plugin_loom.kinds.server import SERVER
from plugin_loom.overlays.diff import CRLF_NOTE, FROM_SKILL_NOTE
from plugin_loom.overlays.lineends import byte_lines
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.resolving import expanded_project, read_project
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.bases import base_owned, is_inherited
from plugin_loom.project.groups import Group
from plugin_loom.project.source import Override
from plugin_loom.resolve.overlay import MAX_PATCH

_FIRST_DIFF = regex(rb"^(?:diff |--- |Index: )", re.MULTILINE)


def overridable_key(session: Session, typed: str) -> Key:
    config = expanded_project(session).config
    key = typed_key(typed)
    if key.source is None:
        local_skills = read_project(session).local_skills
        if key in local_skills:
            raise failure("local-skill", f"`{key}` is a local skill", hint=f"edit it in `{local_skills[key]}`")
        meant = [other for other in config.selected if other.entry == typed]
        hint = f"did you mean `{meant[0]}`?" if meant else None
        raise failure(USAGE, f"`{key}` is not of the form SOURCE/SKILL", hint=hint)
    if not key.kind.takes_overlays or Group.is_written_as(key.entry):
        hint = "`plugin-loom list` names each of them"
        if key.kind is SERVER:
            hint = "to change a server, give its keys under its source's `servers` in the config"
        raise failure("not-selected", f"`{key}` takes no overlay: only one skill, command or subagent does", hint=hint)
    selected = [other for other in config.source(key.source).selected if other.kind.takes_overlays]
    if key not in selected and key not in config.overrides:
        hint = suggest(typed, map(str, selected), "selected skills")
        raise failure("not-selected", f"the config selects no skill `{key}`", hint=hint)
    return key


def existing_override(session: Session, key: Key, mode: str) -> Override | None:
    override = session.config_file.load().overrides.get(key)
    if override:
        _require_own(override)
    if override and override.mode != mode:
        hint = f"a skill has one mode: edit `{override.path}`, or first run `plugin-loom override remove {key}`"
        raise failure("override-mode", f"`{key}` already has a `{override.mode}` override", override.at, hint)
    return override


def declare_override(session: Session, key: Key, **fields: str) -> None:
    session.config_file.edit(splice.put, ("overrides", str(key)), fields)


def _require_own(override: Override) -> None:
    if is_inherited(override.at):
        otherwise = "declare the project's own under `overrides`, which takes its place"
        raise base_owned(f"the override of `{override.key}`", override.at, otherwise)


def drop_override(session: Session, override: Override) -> None:
    _require_own(override)
    session.config_file.edit(splice.remove, ("overrides", str(override.key)))
    if (session.root / override.path).exists():
        session.notices.append(f"the overlay of `{override.key}` stays in `{override.path}`")


def save_patch(session: Session, key: Key, patch: bytes) -> None:
    """Write a component's patch and declare it. What someone wrote above the first diff stays."""
    override = session.config_file.load().overrides.get(key)
    if override and patch:
        old = session.workspace.read(override.path, MAX_PATCH) or b""
        session.workspace.write(override.path, _notes_in(old) + patch)
    elif override:
        session.notices.append(f"`{key}` no longer differs from upstream, so its override is dropped")
        drop_override(session, override)
    elif patch:
        path = free_overlay_path(session, key, ".patch", lambda path: session.workspace.read(path, MAX_PATCH) == patch)
        session.workspace.write(path, patch)
        declare_override(session, key, mode="patch", path=path)
    else:
        raise failure("no-edits", f"the edits to `{key}` leave it as upstream has it")


def free_overlay_path(session: Session, key: Key, suffix: str, fits: Callable[[str], bool]) -> str:
    """Choose a path for an overlay. The path is free, or holds what an earlier override left and `fits` accepts."""
    declared = {override.path for override in session.config_file.load().overrides.values()}
    paths = (path for path in numbered(f"{OVERRIDES}/{key.path}", suffix) if path not in declared)
    return next(path for path in paths if not scan(session.root / path) or fits(path))


def _notes_in(patch: bytes) -> bytes:
    preamble = _FIRST_DIFF.split(without_bom(patch), maxsplit=1)[0]
    ours = (CRLF_NOTE.encode(), FROM_SKILL_NOTE.encode())
    return b"".join(line for line in byte_lines(preamble) if to_lf(line) not in ours)
