"""Reading a project of APM. Its lock says what is installed, and from which commits."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from posixpath import basename
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.disk import on_disk, scan
from plugin_loom.base.errors import Place, Problem, expecting, failure
from plugin_loom.base.filenames import APM_LOCKS
from plugin_loom.base.paths import is_within, join, parent, real
from plugin_loom.base.regex import regex
from plugin_loom.base.text import is_text
from plugin_loom.base.trees import File, Hashes, sha256
from plugin_loom.base.values import frozen
from plugin_loom.clients.hand_written import FOLDERS
from plugin_loom.components.component import Kind
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.skills import SkillIndex
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import select, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder, ensure_source
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.operations.import_.apm_entries import HOOK_FILE, ApmEntries
from plugin_loom.operations.import_.imported import (
    ImportedEntry,
    ImportedProject,
    not_imported,
    require_free_name,
    require_usable,
)
from plugin_loom.operations.import_.project.moving import client_at
from plugin_loom.pipeline.session import Session
from plugin_loom.project.remote import check_ref, is_url
from plugin_loom.reports.movable import MAX_APM_LOCK
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.locator import plain_folder
from plugin_loom.sources.pinned import PinnedSource

APM_CONFIG = "apm.yml"
_DEPLOYED: dict[Kind, re.Pattern[str]] = {
    SKILL: regex(r"(\.\w+/skills/(\w[\w.-]*))(/.+)?"),
    SUBAGENT: regex(r"(\.\w+/agents/(\w[\w.-]*?)(?:\.agent)?\.(?:md|toml))"),
    COMMAND: regex(r"(\.\w+/(?:commands|prompts)/(\w[\w.-]*?)(?:\.prompt)?\.(?:md|toml))"),
    RULE: regex(r"(\.\w+/(?:rules|instructions|steering)/(\w[\w.-]*?)(?:\.instructions)?\.mdc?)"),
}
"""Each pattern finds the path of an installed copy, and its name."""
_IN_A_PACKAGE: dict[Kind, tuple[str, ...]] = {
    SUBAGENT: ("*{}.agent.md", "*agents/{}.md"),
    COMMAND: ("*{}.prompt.md", "*commands/{}.md"),
    RULE: ("*{}.instructions.md", "*rules/{}.md", "*rules/{}.mdc"),
}
_ONLY_DESCRIBE = (
    *("name", "version", "description", "author", "license", "homepage", "repository", "keywords", "type"),
    *("target", "targets", "includes", "dependencies", "devDependencies"),
)
"""The keys of the config that hold nothing to keep once the dependencies are imported."""


@frozen
class _Package:
    """An entry of APM's lock."""

    fields: Mapping[str, Any]
    url: str
    at: Place

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    @property
    def deployed(self) -> list[str]:
        paths = self.fields.get("deployed_files")
        return [str(path) for path in paths] if isinstance(paths, list) else []

    @property
    def name(self) -> str:
        return self.text("local_path") or join(self.text("repo_url"), self.text("virtual_path"))


@frozen
class _Installed:
    package: _Package
    kind: Kind
    name: str
    copies: frozenset[str]


def read_apm(session: Session) -> ImportedProject:
    config = _parse(session, APM_CONFIG)
    path = next((path for path in APM_LOCKS if session.workspace.watch(path)), APM_LOCKS[0])
    lock = _parse(session, path)
    listed = lock.data().get("dependencies") or []
    if not isinstance(listed, list) or not all(isinstance(fields, dict) for fields in listed):
        at = Place(path, lock.line_of("dependencies"))
        raise failure("import-invalid", f"the `dependencies` of {path} are not a list of packages", at)
    declared = list(_declared(config, "apm"))
    entries = []
    left: list[Problem] = []
    packages = [
        _Package(fields, _url(fields, declared), Place(path, lock.line_of("dependencies", index)))
        for index, fields in enumerate(listed)
    ]
    own = _own_package(lock, path)
    deployed = [file for package in (*packages, own) for file in package.deployed]
    targets = {"agents": None, "claude": None}
    for package in [*packages, own]:
        for installed in _installed(package, left):
            name = f"{package.name}/{installed.kind.prefix}{installed.name}"
            entries.append(ImportedEntry(name, package.at, partial(_take, session, installed)))
            targets |= dict.fromkeys(client_at(copy) for copy in sorted(installed.copies) if parent(copy) in FOLDERS)
    servers = _servers(config, lock, path)
    in_clients = ApmEntries(session, servers, set(filter(HOOK_FILE.fullmatch, deployed)))
    left += _not_in_lock(declared, listed)
    left += _without_files(packages, in_clients.packages)
    left += _not_installed(servers, {copy.name for copy in in_clients.servers})
    left += _other_keys(config)

    def finish() -> tuple[Sequence[Addition], Sequence[Problem]]:
        moved = in_clients.move()
        return moved.additions, moved.left

    when_all = f"{APM_CONFIG}, {path} and `apm_modules` can now be deleted"
    when_some = (
        f"keep {APM_CONFIG} for what was not imported, and take the rest out of it, or APM will install it again"
    )
    return ImportedProject(path, entries, list(targets), when_all, when_some, left, finish)


def _own_package(lock: yamltree.Node, path: str) -> _Package:
    """Return what the project itself has in `.apm`."""
    data = lock.data()
    fields = {key: data.get(f"local_{key}") for key in ("deployed_files", "deployed_file_hashes")}
    return _Package(fields | {"local_path": ".apm"}, "", Place(path, lock.line_of("local_deployed_files")))


def _parse(session: Session, path: str) -> yamltree.Node:
    text = session.workspace.text(path, MAX_APM_LOCK)
    if text is None:
        hint = None if path == APM_CONFIG else "`apm install` writes it, with the commits that `import` keeps"
        raise failure("import-missing", f"there is no {path} in the project", hint=hint)
    try:
        tree = yamltree.parse(text)
    except yamltree.YamlError as bad:
        raise failure("import-invalid", f"{path} is not valid YAML: {bad.reason()}", Place(path, bad.line)) from None
    if not isinstance(tree.value, dict):
        raise failure("import-invalid", f"{path} is not a mapping, as APM writes it", Place(path, 1))
    return tree


def _declared(config: yamltree.Node, kind: str) -> Iterator[tuple[Any, Place]]:
    for section in ("dependencies", "devDependencies"):
        listed = config.child(section)
        listed = listed.child(kind) if listed else None
        if listed and isinstance(listed.value, list):
            yield from ((node.data(), Place(APM_CONFIG, node.line)) for node in listed.value)


def _spelling(dependency: Any) -> str:
    if isinstance(dependency, dict):
        dependency = dependency.get("git") or dependency.get("path") or dependency.get("name")
    return str(dependency).partition("#")[0]


def _url(fields: Mapping[str, Any], declared: list[tuple[Any, Place]]) -> str:
    """Return a package's URL. APM's lock does not say whether it was HTTPS or SSH, so its config is asked first."""
    host = str(fields.get("host") or "github.com")
    repo = str(fields.get("repo_url"))
    for dependency, _ in declared:
        url = _spelling(dependency)
        if is_url(url) and re.search(rf"[/@]{re.escape(host)}(:\d+)?[/:]{re.escape(repo)}(\.git)?/?$", url, re.I):
            return url
    port = f":{fields['port']}" if fields.get("port") else ""
    return f"https://{host}{port}/{repo}.git"


def _not_in_lock(declared: list[tuple[Any, Place]], listed: list[dict[str, Any]]) -> Iterator[Problem]:
    locked = [str(fields.get("local_path") or fields.get("repo_url")).lower() for fields in listed]
    for dependency, at in declared:
        spelling = _spelling(dependency)
        if not any(name in spelling.lower() for name in locked):
            yield not_imported(spelling, at, "APM's lock has no package of that name", "run `apm install` first")


def _without_files(packages: Sequence[_Package], with_hooks: Collection[str]) -> Iterator[Problem]:
    """Name each package that would otherwise go unmentioned. One that only brings in others is accounted for."""
    accounted_for = {*with_hooks, *(package.text("resolved_by") for package in packages)}
    for package in packages:
        if not package.deployed and accounted_for.isdisjoint([package.text("repo_url"), package.name]):
            yield not_imported(package.name, package.at, "APM's lock lists no file of it")


def _other_keys(config: yamltree.Node) -> Iterator[Problem]:
    for key, value in config.data().items():
        if value and key not in _ONLY_DESCRIBE:
            yield not_imported(key, Place(APM_CONFIG, config.line_of(key)), "plugin-loom has nothing like it")
        elif key in ("dependencies", "devDependencies") and isinstance(value, dict):
            for kind in (kind for kind, listed in value.items() if listed and kind not in ("apm", "mcp")):
                at = Place(APM_CONFIG, config.line_of(key, kind))
                yield not_imported(f"{key}.{kind}", at, "plugin-loom has nothing like it")


def _servers(config: yamltree.Node, lock: yamltree.Node, path: str) -> dict[str, tuple[Any, Place]]:
    """Return APM's servers by the name that they have in the clients' files, where a registry's has no owner."""
    servers = {_spelling(server): (server, at) for server, at in _declared(config, "mcp")}
    locked = lock.data().get("mcp_configs")
    if isinstance(locked, dict):
        for name, server in locked.items():
            servers.setdefault(name, (server, Place(path, lock.line_of("mcp_configs", name))))
    return {basename(name): server for name, server in servers.items()}


def _not_installed(servers: Mapping[str, tuple[Any, Place]], installed: Collection[str]) -> Iterator[Problem]:
    for name, (server, at) in servers.items():
        if name in installed:
            continue
        match server:
            case {"command": str(command), "args": list(arguments)}:
                rest = shlex.join(["--", command, *map(str, arguments)])
            case {"command": str(command)}:
                rest = shlex.join(["--", command])
            case {"url": str(url)}:
                rest = shlex.join(["--url", url])
            case _:
                rest = "--url URL"
        hint = f"run `plugin-loom add --mcp {names.slug(name)} {rest}`, with any `--env` or `--header`"
        yield not_imported(name, at, "it is an MCP server that APM has put in none of the project's files", hint)


def _installed(package: _Package, left: list[Problem]) -> list[_Installed]:
    copies = defaultdict(set)
    others = set()
    for path in package.deployed:
        matches = {kind: pattern.fullmatch(path.rstrip("/")) for kind, pattern in _DEPLOYED.items()}
        if not any(matches.values()) and not HOOK_FILE.fullmatch(path):
            others.add(path)
        for kind, found in matches.items():
            if found:
                copies[kind, found[2]].add(found[1])
    for path in sorted(others):
        left.append(
            not_imported(path, package.at, f"`{package.name}` has it, and it is no skill, subagent, command or rule")
        )
    return [_Installed(package, kind, name, frozenset(paths)) for (kind, name), paths in copies.items()]


def _take(session: Session, installed: _Installed) -> Addition:
    pinned = _source(session, installed.package)
    location = _locate(pinned.snapshot, installed)
    choice = selected_component(pinned, installed.kind.describe(pinned.snapshot, location), names.slug(installed.name))
    require_free_name(session, choice.key)
    select(session, pinned, [choice], None)
    require_usable(session, pinned.source.id, [choice])
    for path in sorted(installed.copies):
        _claim(session, installed.package, path)
    return Addition(pinned.source.id, pinned.pin, (choice,))


def _source(session: Session, package: _Package) -> PinnedSource:
    if package.text("local_path"):
        folder = plain_folder(session.root, session.root / package.text("local_path"))
        if not folder:
            raise failure("import-invalid", "its source is not a plain folder of the project")
        return ensure_folder(session, SourceRequest(str(folder), may_number_id=True))
    commit = package.text("resolved_commit").lower()
    if not is_commit(commit):
        raise failure("import-invalid", "its entry has no commit of a git repository")
    had = set(session.config_file.load().sources)
    ref = package.text("resolved_tag") or package.text("resolved_ref") or None
    pinned = _at_ref(session, package.url, ref)
    if pinned is None:
        pinned = ensure_source(session, SourceRequest(package.url, commit, may_number_id=True))
    source = pinned.source
    if source.id not in had:
        session.pins.moved[source.id] = commit
        return session.pins.of(source)
    notice = f"`{package.name}` was at {commit[:12]}, and takes the pin that `{source.id}` has, {pinned.pin}"
    if pinned.pin.commit != commit and notice not in session.notices:
        session.notices.append(notice)
    return pinned


def _at_ref(session: Session, url: str, ref: str | None) -> PinnedSource | None:
    """Add a source at a ref. Return None for a version range, or for a branch that is gone."""
    if check_ref(ref):
        return None
    with expecting("unknown-ref"), session.tentatively():
        return ensure_source(session, SourceRequest(url, ref, may_number_id=True))
    return None


def _locate(snapshot: Snapshot, installed: _Installed) -> str:
    """Find an installed component in its source. APM names a package that is one skill after its folder."""
    top = installed.package.text("virtual_path")
    name = installed.name
    if installed.kind is SKILL:
        folders = (join(top, ".apm/skills", name), join(top, "skills", name), top)
        found = list(filter(snapshot.index(SkillIndex).has_skill, folders))
    else:
        inside = [path for path in snapshot.entries if is_within(path, top)]
        patterns = _IN_A_PACKAGE[installed.kind]
        found = [path for path in inside if any(fnmatchcase(path, pattern.format(name)) for pattern in patterns)]
        found = [path for path in found if basename(path).startswith(f"{name}.")]
        found.sort(key=lambda path: (not is_within(path, join(top, ".apm")), path.count("/"), path))
    return found[0] if found else installed.kind.find(snapshot, names.slug(name), None)


def _claim(session: Session, package: _Package, path: str) -> None:
    """Take over one of APM's copies. It counts as edited unless APM's lock has the hash of each of its files."""
    folder = real(session.root, parent(path))
    if parent(path) not in FOLDERS or folder is None:
        session.notices.append(f"APM's copy `{path}` stays; delete it once a target of yours reaches that client")
        return
    recorded = package.fields.get("deployed_file_hashes")
    hashes = recorded if isinstance(recorded, dict) else {}
    found = scan(session.root / path)
    files = on_disk(session.root / path).only(found.without_litter())
    is_untouched = all(hashes.get(join(path, name)) in _as_apm_hashes(file) for name, file in files.items())
    versions: list[Hashes] = [found] if is_untouched else []
    if found:
        session.claimed[join(folder, basename(path))] = versions


def _as_apm_hashes(file: File) -> tuple[str, str]:
    """APM hashes a text with LF line ends, so that a checkout with CRLF is no edit. Earlier releases did not."""
    data = file.read()
    settled = data.replace(b"\r\n", b"\n") if is_text(data) else data
    return f"sha256:{file.digest}", f"sha256:{sha256(settled)}"
