"""`override extend`, `replace` and `remove`, and the declaring of patches."""

import re
from collections.abc import Callable
from itertools import count

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import about, failure, suggest
from plugin_loom.base.paths import basename, is_litter
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import MIB, Tree
from plugin_loom.components import frontmatter
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.components.validate import check_paths
from plugin_loom.model import is_server
from plugin_loom.overlays.diff import CRLF_NOTE, FROM_SKILL_NOTE
from plugin_loom.overlays.lineends import byte_lines
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.config import Override
from plugin_loom.project.layout import LOCAL_SKILLS, OVERRIDES
from plugin_loom.resolve.resolver import open_shelf, pinned_commit


def extend(request: Request, key: str) -> Outcome:
    with start(request, writes=True) as trip:
        override = existing_override(trip, key, "extend")
        path = override.path if override else _folder_for(trip, key, whole_skill=False)
        if trip.workspace.read(f"{path}/{SKILL_FILE}") is None:
            trip.workspace.write(f"{path}/{SKILL_FILE}", b"")
        if not override:
            _declare(trip, key, {"mode": "extend", "path": path})
        trip.notices.append(f"write what to add to the skill in `{path}/{SKILL_FILE}`, then run `plugin-loom sync`")
        return trip.sync()


def replace(request: Request, key: str, reason: str) -> Outcome:
    if not (reason := " ".join(reason.split())):
        raise failure(USAGE, "`--reason` is empty", hint="say why the project departs from upstream")
    with start(request, writes=True) as trip:
        override = existing_override(trip, key, "replace")
        path = override.path if override else _folder_for(trip, key, whole_skill=True)
        if override:
            trip.edit_config(lambda text: splice.put(text, ("overrides", key, "reason"), reason))
        else:
            if not scan(trip.root / path):
                for name, file in _starting_point(trip, key).items():
                    if not is_litter(name):
                        trip.workspace.write(f"{path}/{name}", file.read(), file.executable)
            _declare(trip, key, {"mode": "replace", "path": path, "reason": reason})
        trip.notices.append(f"edit the skill in `{path}/{SKILL_FILE}`, then run `plugin-loom sync`")
        return trip.sync()


def remove(request: Request, key: str) -> Outcome:
    with start(request, writes=True) as trip:
        if key not in (overrides := trip.config.overrides):
            raise failure(
                "unknown-override", f"there is no override of `{key}`", hint=suggest(key, overrides, "overrides")
            )
        drop_override(trip, overrides[key])
        return trip.sync()


def drop_override(trip: Trip, override: Override) -> None:
    trip.edit_config(lambda text: splice.remove(text, ("overrides", override.pick.key)))
    if (trip.root / override.path).exists():
        trip.notices.append(f"the overlay of `{override.pick.key}` stays in `{override.path}`")


def save_patch(trip: Trip, key: str, data: bytes) -> None:
    """Write a skill's patch and declare it. What someone wrote above the first diff stays."""
    override = trip.config.overrides.get(key)
    if override and not data:
        trip.notices.append(f"`{key}` no longer differs from upstream, so its override is dropped")
        drop_override(trip, override)
    elif override:
        old = trip.workspace.read(override.path, 250 * MIB) or b""
        preamble = re.split(rb"^(?:\xef\xbb\xbf)?(?:diff |--- |Index: )", old, maxsplit=1, flags=re.MULTILINE)[0]
        notes = [
            line for line in byte_lines(preamble) if to_lf(line).decode("latin-1") not in (CRLF_NOTE, FROM_SKILL_NOTE)
        ]
        trip.workspace.write(override.path, b"".join(notes) + data)
    elif data:
        path = _free_path(trip, key, ".patch", lambda path: trip.workspace.read(path, 250 * MIB) == data)
        trip.workspace.write(path, data)
        _declare(trip, key, {"mode": "patch", "path": path})
    else:
        raise failure("no-edits", f"the edits to `{key}` leave it as upstream has it")


def existing_override(trip: Trip, key: str, mode: str) -> Override | None:
    config, (source, _, name) = trip.config, key.partition("/")
    if not name:
        if key in trip.project().local_skills:
            raise failure("local-skill", f"`{key}` is a local skill", hint=f"edit it in `{LOCAL_SKILLS}/{key}`")
        known = [pick.key for other in config.sources for pick in config.picks(other) if pick.name == key]
        hint = f"did you mean `{known[0]}`?" if known else None
        raise failure(USAGE, f"`{key}` is not of the form SOURCE/SKILL", hint=hint)
    picked = {pick.key for pick in config.picks(config.source(source).id) if not is_server(pick.name)}
    if key not in picked and key not in config.overrides:
        raise failure(
            "not-selected", f"the config selects no skill `{key}`", hint=suggest(key, picked, "selected skills")
        )
    if (override := config.overrides.get(key)) and override.mode != mode:
        hint = f"a skill has one mode: edit `{override.path}`, or first run `plugin-loom override remove {key}`"
        raise failure("override-mode", f"`{key}` already has a `{override.mode}` override", override.pick.at, hint)
    return override


def _starting_point(trip: Trip, key: str) -> Tree:
    """Upstream's files. They need not be valid, as mending them is one reason to replace a skill."""
    source, name = trip.config.sources[key.partition("/")[0]], basename(key)
    shelf = open_shelf(trip.cache, source, source.pin(pinned_commit(source, trip.stored, trip.cache, [])))
    with about(f"source `{source.id}`", source.at):
        folder = shelf.find(name, source.alias_of(name))
    with about(f"skill `{key}`"):
        tree = shelf.snapshot.tree(folder)
        check_paths(tree)
        return tree


def _declare(trip: Trip, key: str, entry: dict[str, str]) -> None:
    trip.edit_config(lambda text: splice.put(text, ("overrides", key), entry))


def _folder_for(trip: Trip, key: str, whole_skill: bool) -> str:
    """What an earlier override of the same mode left is taken up again."""

    def fits(path: str) -> bool:
        text = trip.workspace.text(f"{path}/{SKILL_FILE}")
        return text is not None and whole_skill == (frontmatter.split(text) is not None)

    return _free_path(trip, key, "", fits)


def _free_path(trip: Trip, key: str, suffix: str, fits: Callable[[str], bool]) -> str:
    declared = {override.path for override in trip.config.overrides.values()}
    paths = (f"{OVERRIDES}/{key}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in paths if path not in declared and (not scan(trip.root / path) or fits(path)))
