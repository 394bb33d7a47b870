"""`export`."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from plugin_loom.base import schema
from plugin_loom.base.disk import on_disk, scan
from plugin_loom.base.errors import PluginLoomError, Problem, about, failure, warning
from plugin_loom.base.locking import locked
from plugin_loom.base.paths import basename, is_litter, is_safe, real
from plugin_loom.base.trees import File, Hashes, Tree, digest, hashes, matches, single, without_litter
from plugin_loom.clients.package import CONTAINERS, NAME, package_outputs, server_warnings
from plugin_loom.model import Loadout, Pin
from plugin_loom.output import writer
from plugin_loom.output.plan import home_block, rescue_path
from plugin_loom.output.state import load
from plugin_loom.output.writer import Step
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.layout import CONFIG, EXPORT_RECORD
from plugin_loom.project.scopes import in_client_folder

_LICENSES = "licenses"
_CONTAINERS = (*CONTAINERS, _LICENSES)
_LICENSE = re.compile(r"(un)?licen[cs]e|copying|notice", re.IGNORECASE)
_MANIFESTS = ("plugin.json", "mcp.json", ".mcp.json")


@dataclass(frozen=True)
class Exported:
    path: str
    name: str
    version: str
    scope: str
    skills: tuple[str, ...]
    servers: tuple[str, ...]
    changed: bool
    warnings: tuple[Problem, ...]


def export(request: Request, destination: Path, name: str | None) -> Exported:
    name = NAME if name is None else name
    if found := schema.violations("plugin", name, "name"):
        raise failure(USAGE, f"`--name` {found[0].message.removeprefix('the file ')}")
    with start(request, writes=True) as trip:
        project, resolution = trip.resolve_locked()
        loadout, claude = resolution.loadout(trip.folder), project.config.has_target("claude")
        folder = destination.resolve()
        if folder.is_relative_to(trip.root) and in_client_folder(folder.relative_to(trip.root).as_posix()):
            raise failure(
                "export-refused", f"`{destination}` is among the folders that `sync` writes", hint="choose another"
            )
        used = {s.source for s in loadout.skills if s.source} | {server.source for server in loadout.servers}
        pins = {source: resolution.pins[source] for source in sorted(used)}
        extras = {
            f"{_LICENSES}/{source}": files for source, pin in pins.items() if (files := _licenses(trip, source, pin))
        }
        unversioned = {output.path: output.files for output in package_outputs("", loadout, claude, name=name)} | extras
        # A letter leads, as a pre-release part of only digits could not start with 0.
        version = f"0.0.0-h{digest({path: digest(hashes(tree)) for path, tree in unversioned.items()})[:12]}"
        wanted = {o.path: o.files for o in package_outputs("", loadout, claude, name=name, version=version)} | extras
        wanted = {EXPORT_RECORD: single(_record(pins, loadout, wanted))} | wanted
        changed = _write(trip, folder, str(destination), wanted)
        warnings = (*trip.warnings, *resolution.problems, *server_warnings(loadout, claude))
        skills, servers = tuple(s.name for s in loadout.skills), tuple(s.name for s in loadout.servers)
        return Exported(str(destination), name, version, loadout.scope, skills, servers, changed, warnings)


def _licenses(trip: Trip, source: str, pin: Pin) -> Tree:
    """From the top of the repository, and from the source's `path`, which wins."""
    files = {}
    with about(f"source `{source}`"):
        for snapshot in (trip.cache.snapshot(other, source) for other in (replace(pin, subfolder=""), pin)):
            for name in filter(_LICENSE.match, snapshot.children("")):
                # A `LICENSES` folder holds one text for each licence.
                for path in (name, *(f"{name}/{inner}" for inner in snapshot.children(name))):
                    if is_safe(path) and (entry := snapshot.file(path)):
                        files[path] = File.of(snapshot.read(entry))
    return files


def _record(pins: Mapping[str, Pin], loadout: Loadout, wanted: Mapping[str, Tree]) -> bytes:
    return schema.dump_json(
        {
            "version": 1,
            "scope": loadout.scope,
            "sources": {
                source: {"repo": pin.repo, "ref": pin.ref, "commit": pin.commit, "path": pin.subfolder or "."}
                for source, pin in pins.items()
            },
            "skills": {
                skill.name: {"source": skill.source, "commit": skill.recipe.commit}
                | {"origin": skill.origin, "mode": skill.recipe.mode}
                for skill in loadout.skills
            },
            "servers": {server.name: {"source": server.source, "commit": server.commit} for server in loadout.servers},
            "written": {path: _content(hashes(tree)) for path, tree in wanted.items()},
        }
    )


def _content(found: Hashes) -> str:
    """Without modes, which a copy to another file system may lose."""
    return digest({path: value[:64] for path, value in without_litter(found).items()})


def _write(trip: Trip, folder: Path, typed: str, wanted: Mapping[str, Tree]) -> bool:
    if folder.exists() and (not folder.is_dir() or (folder / CONFIG).exists()):
        raise _refusal(typed)
    if trip.request.dry_run:
        return bool(_steps(trip, folder, typed, wanted)[0])
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder, lambda: trip.request.observer.waiting(f"another export to `{typed}`")):
            writer.recover(folder)
            steps, rescues = _steps(trip, folder, typed, wanted)
            trip.write([*home_block(trip.workspace), *rescues] if rescues else [])
            writer.apply(folder, steps)
            return bool(steps)
    finally:
        with suppress(OSError):
            for path in created:
                path.rmdir()


def _steps(trip: Trip, folder: Path, typed: str, wanted: Mapping[str, Tree]) -> tuple[list[Step], list[Step]]:
    """Those in the export, and those that first save its hand edits in the project."""
    match load(folder / EXPORT_RECORD):
        case {"version": 1, "written": dict(written)}:
            pass
        case _ if not any(not is_litter(name) for name in _children(folder)):
            written = {}
        case _:
            raise _refusal(typed)
    # The writer would refuse this too, but only once the rescues are in the project.
    if link := next((name for name in _CONTAINERS if real(folder, name) != name), None):
        raise failure("export-refused", f"`{link}` in `{typed}` is a link", hint="remove it, or choose a new folder")
    steps, rescues, taken = [], [], set[str]()
    for path in dict.fromkeys([*wanted, *_ours(folder)]):
        found, after = scan(folder / path), wanted.get(path, {})
        if matches(found, hashes(after), trip.workspace.has_modes):
            continue
        steps.append(Step(path, found, after, "output"))
        if (
            path != EXPORT_RECORD
            and without_litter(found)
            and _content(found) not in (written.get(path), _content(hashes(after)))
        ):
            rescues.append(Step(rescue_path(trip.root, basename(path), taken), {}, on_disk(folder / path), "local"))
            trip.warnings.append(
                warning("rescued", f"`{path}` was edited in `{typed}`; that copy goes to `{rescues[-1].path}`")
            )
    return steps, rescues


def _ours(folder: Path) -> Iterator[str]:
    """Anything else at the top, such as `.git` or a README, is left alone."""
    yield from _MANIFESTS
    for container in _CONTAINERS:
        names = [name for name in _children(folder / container) if not is_litter(name)]
        yield from (f"{container}/{name}" for name in names if container[0] != "." or name == _MANIFESTS[0])


def _children(folder: Path) -> list[str]:
    return sorted(os.listdir(folder)) if folder.is_dir() else []


def _refusal(typed: str) -> PluginLoomError:
    return failure(
        "export-refused", f"`{typed}` is not empty, and is not an earlier export", hint="choose a new folder"
    )
