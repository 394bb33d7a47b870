"""`export`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from plugin_loom.base import schema
from plugin_loom.base.errors import Problem, failure, without_notes
from plugin_loom.base.filenames import EXPORT_RECORD
from plugin_loom.base.paths import is_safe
from plugin_loom.base.trees import File, Hashes, Tree
from plugin_loom.clients.package import DEFAULT_NAME, Package
from plugin_loom.components.component import Record
from plugin_loom.components.resolution import ScopeContents
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import Pin
from plugin_loom.operations.export.folder import LICENSES, ExportFolder, content_digest
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.resolving import resolve_locked
from plugin_loom.pipeline.session import start
from plugin_loom.project.personal import Personal
from plugin_loom.sources.pinned import PinnedSource

_LICENSE = re.compile(r"(un)?licen[cs]e|copying|notice", re.IGNORECASE)


@dataclass(frozen=True)
class Exported:
    path: str
    name: str
    version: str
    scope: ScopeContents
    changed: bool
    warnings: tuple[Problem, ...]


def export(request: Request, destination: Path, name: str | None) -> Exported:
    name = DEFAULT_NAME if name is None else name
    violations = schema.violations("plugin", name, "name")
    if violations:
        raise failure(USAGE, f"`--name` {violations[0].message.removeprefix('the file ')}")
    with start(request, writes=True) as session:
        desired = resolve_locked(session, Personal())
        folder = ExportFolder(session, destination)
        scope = desired.resolution.at(session.folder)
        used = sorted({component.key.source for component in scope.components if component.key.source})
        sources = [session.pins.of(desired.project.config.sources[source]) for source in used]
        licenses = {f"{LICENSES}/{pinned.source.id}": _licenses(pinned) for pinned in sources}
        licenses = {path: files for path, files in licenses.items() if files}
        version = _version(_files(desired.package(session.folder, name=name)) | licenses)
        wanted = _files(desired.package(session.folder, name=name, version=version)) | licenses
        changed = folder.write({EXPORT_RECORD: Tree.single(_record(sources, scope, wanted))} | wanted)
        left_out = desired.unaccepted(desired.left_out_of_package.values())
        problems = (*session.warnings, *without_notes(desired.problems), *left_out)
        return Exported(destination.as_posix(), name, version, scope, changed, problems)


def _files(package: Package) -> dict[str, Tree]:
    return {output.path: output.files for output in package.outputs("")}


def _version(wanted: Mapping[str, Tree]) -> str:
    content = Hashes({path: tree.hashes().digest() for path, tree in wanted.items()})
    # A letter leads, as a pre-release part of only digits could not start with 0.
    return f"0.0.0-h{content.digest()[:12]}"


def _licenses(pinned: PinnedSource) -> Tree:
    """Read the licence files at the top of the repository and in the source's `path`. Those in `path` win."""
    files = Tree()
    whole = replace(pinned, pin=replace(pinned.pin, subfolder=""))
    for snapshot in (whole.snapshot, pinned.snapshot):
        for name in filter(_LICENSE.match, snapshot.children("")):
            # A `LICENSES` folder holds one text for each licence.
            paths = [name, *(f"{name}/{inner}" for inner in snapshot.children(name))]
            for path in filter(is_safe, paths):
                data = snapshot.read(path)
                if data is not None:
                    files[path] = File.of(data)
    return files


def _record(sources: list[PinnedSource], scope: ScopeContents, wanted: Mapping[str, Tree]) -> bytes:
    record: Record = {
        "version": 1,
        "scope": scope.path,
        "sources": {pinned.source.id: _source_record(pinned.pin) for pinned in sources if pinned.pin.repo},
        "written": {path: content_digest(tree.hashes()) for path, tree in wanted.items()},
        SKILL.section: {},
        SERVER.section: {},
    }
    for component in scope.components:
        entry = {"source": component.key.source, "commit": component.inputs.commit}
        if component.kind.is_document:
            entry |= {"origin": component.origin, "mode": component.inputs.mode}
        record.setdefault(component.kind.section, {})[component.name] = entry
    return schema.dump_json(record)


def _source_record(pin: Pin) -> Record:
    return {"repo": pin.repo, "ref": pin.ref, "commit": pin.commit, "path": pin.subfolder or "."}
