"""What people wrote into the clients' folders and files, and `import --from project` can take."""

import json
from collections.abc import Iterator
from contextlib import suppress
from posixpath import basename
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.errors import PluginLoomError, count
from plugin_loom.base.filenames import APM_HOOKS, APM_LOCKS, SKILLS_CLI_LOCK
from plugin_loom.base.paths import join, parent
from plugin_loom.base.trees import MIB
from plugin_loom.content import names
from plugin_loom.content.variables import texts_in
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.output.unmanaged import Unmanaged, UnmanagedFinder, is_content
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import Session
from plugin_loom.project.personal import Personal

MAX_APM_LOCK = 50 * MIB
_PERSONAL = ".claude/settings.local.json"
"""This file is one person's, even in a clone where git does not ignore it."""


def hand_written_in(session: Session) -> list[Unmanaged]:
    found = UnmanagedFinder(session.workspace, resolve(session, Personal()), session.stored).all()
    foreign = {scope for scope in {one.scope for one in found} if is_content(session.workspace, scope)}
    return [one for one in found if one.is_movable and one.place != _PERSONAL and one.scope not in foreign]


class Installers:
    """Tells the copies that another tool installed. They have an upstream, to which its own import keeps them tied."""

    def __init__(self, session: Session) -> None:
        self._workspace = session.workspace
        self._skills = set(self._of_skills_cli())
        locks = list(self._apm_locks())
        self._paths = {path for lock in locks for path in _deployed(lock)}
        self._servers = {basename(str(name)) for lock in locks for name in as_list(lock.get("mcp_servers") or [])}

    def tool_of(self, found: Unmanaged) -> str | None:
        """Return the tool's name as `import --from` takes it, or None for what a person wrote."""
        if found.kind is None:
            return "claude"
        if found.kind is SKILL and found.scope == "." and names.slug(basename(found.path)) in self._skills:
            return "skills"
        is_apms_server = found.kind is SERVER and found.scope == "." and found.name in self._servers
        if is_apms_server or self._is_apms_hook(found):
            return "apm"
        return None if self._paths.isdisjoint([found.path, found.at.file]) else "apm"

    def _of_skills_cli(self) -> Iterator[str]:
        # A lock that cannot be read names no copy.
        with suppress(ValueError):
            match json.loads(self._workspace.read(SKILLS_CLI_LOCK) or b"{}"):
                case {"skills": dict(skills)}:
                    yield from map(names.slug, skills)

    def _apm_locks(self) -> Iterator[dict[str, Any]]:
        for path in APM_LOCKS:
            with suppress(yamltree.YamlError):
                lock = yamltree.parse(self._workspace.text(path, MAX_APM_LOCK) or "").data()
                if isinstance(lock, dict):
                    yield lock

    def _is_apms_hook(self, found: Unmanaged) -> bool:
        """APM lists the hooks that it merged into a client's settings in a file beside those."""
        if found.entry is None or found.kind is SERVER:
            return False
        with suppress(ValueError):
            listed = json.loads(self._workspace.read(join(parent(found.path), APM_HOOKS)) or b"{}")
            return set(texts_in(found.entry.value)) <= set(texts_in(listed))
        return False


def _deployed(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _deployed(item)
    elif isinstance(node, dict):
        yield from _deployed(node.get("dependencies"))
        for key in ("deployed_files", "local_deployed_files"):
            if isinstance(node.get(key), list):
                yield from (str(path).rstrip("/") for path in node[key])


def invitations(session: Session) -> list[str]:
    """Say that there is something to move in, if there is. A fault is left for the import itself to report."""
    with suppress(PluginLoomError):
        installers = Installers(session)
        found = {(one.scope, one.word, one.name) for one in hand_written_in(session) if not installers.tool_of(one)}
        if found:
            what = count(len(found), "hand-written component")
            return [f"the clients' folders have {what}, which `plugin-loom import --from project` can move in"]
    return []
