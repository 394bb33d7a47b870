"""`export`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from plugin_loom.base import schema
from plugin_loom.base.errors import Problem, count, failure, suggest, without_notes
from plugin_loom.base.filenames import EXPORT_RECORD
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.package import DEFAULT_NAME, Package
from plugin_loom.components.component import Record
from plugin_loom.components.records import filled
from plugin_loom.components.resolution import ScopeContents
from plugin_loom.content import names
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import Pin
from plugin_loom.operations.export.folder import LICENSES, ExportFolder, content_digest
from plugin_loom.operations.export.licences import licence_files
from plugin_loom.operations.export.marketplace import marketplace_files, marketplace_limits
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.applying import count_by_noun
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.resolving import resolve_locked
from plugin_loom.pipeline.session import start
from plugin_loom.project.personal import Personal
from plugin_loom.sources.pinned import PinnedSource

_VERSION = regex(r"[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?")


@frozen
class ExportOptions:
    name: str | None = None
    description: str | None = None
    version: str | None = None
    only: Sequence[str] = ()
    """The sources whose components are exported. Without any, all components are."""
    is_marketplace: bool = False


@frozen
class Exported:
    path: str
    name: str
    version: str
    scope: ScopeContents
    changed: bool
    warnings: tuple[Problem, ...]


def export(request: Request, destination: Path, options: ExportOptions) -> Exported:
    name = _name(destination, options)
    if options.version is not None and not _VERSION.fullmatch(options.version):
        raise failure(USAGE, "`--version` must be a semantic version, such as 1.2.0")
    if options.description is not None and not options.description.strip():
        raise failure(USAGE, "`--description` is empty", hint="say what the plugin is for")
    with start(request, writes=True) as session:
        desired = resolve_locked(session, Personal())
        folder = ExportFolder(session, destination)
        package = _package(desired, session.folder, name, options)
        scope = package.scope
        used = sorted({component.key.source for component in scope.components if component.key.source})
        sources = [session.pins.of(desired.project.config.sources[source]) for source in used]
        beside = {f"{LICENSES}/{pinned.source.id}": licence_files(pinned, scope.components) for pinned in sources}
        beside = {path: files for path, files in beside.items() if files}
        keys = {component.key for component in scope.components}
        limits = [problem for key, problem in desired.left_out_of_package.items() if key in keys]
        if options.is_marketplace:
            beside |= marketplace_files(package)
            limits += marketplace_limits(package)
        version = options.version or _version(_files(package) | beside)
        wanted = _files(replace(package, fields={**package.fields, "version": version})) | beside
        changed = folder.write({EXPORT_RECORD: Tree.single(_record(sources, scope, wanted))} | wanted)
        problems = (*session.warnings, *without_notes(desired.problems), *desired.unaccepted(limits))
        return Exported(destination.as_posix(), name, version, scope, changed, problems)


def _name(destination: Path, options: ExportOptions) -> str:
    """Return the plugin's name. A marketplace's comes from its folder, and has no dots, which some manifests forbid."""
    default = names.slug(destination.resolve().name) if options.is_marketplace else DEFAULT_NAME
    name = default if options.name is None else options.name
    violations = schema.violations("plugin", name, "name")
    if violations:
        raise failure(USAGE, f"`--name` {violations[0].message.removeprefix('the file ')}")
    return name.replace(".", "-") if options.is_marketplace else name


def _package(desired: DesiredOutput, folder: str, name: str, options: ExportOptions) -> Package:
    package = desired.package(folder, name=name)
    if options.only:
        package = replace(package, scope=_limited(desired, package.scope, options.only))
    description = options.description
    if options.is_marketplace:
        package = replace(package, for_claude=True, passes_variables=True)
        counts = [count(number, noun) for noun, number in count_by_noun(package.scope.components)]
        description = description or f"A plugin with {', '.join(counts)}."
    return replace(package, fields={"name": name, **filled(description=description)})


def _limited(desired: DesiredOutput, scope: ScopeContents, only: Sequence[str]) -> ScopeContents:
    known = desired.project.config.sources
    for source in only:
        if source not in known:
            raise failure("unknown-source", f"there is no source `{source}`", hint=suggest(source, known, "sources"))
    return replace(scope, components=tuple(one for one in scope.components if one.key.source in only))


def _files(package: Package) -> dict[str, Tree]:
    return {output.path: output.files for output in package.outputs("")}


def _version(wanted: Mapping[str, Tree]) -> str:
    content = Hashes({path: tree.hashes().digest() for path, tree in wanted.items()})
    # A letter leads, as a pre-release part of only digits could not start with 0.
    return f"0.0.0-h{content.digest()[:12]}"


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
