"""Moving the servers and hooks that APM put into the clients' files.

APM rewrites both for each client as it installs them, so they are taken from those files and not from their packages.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from plugin_loom.base.disk import on_disk
from plugin_loom.base.errors import Problem
from plugin_loom.base.filenames import APM_HOOKS, OWN_KIT
from plugin_loom.base.paths import join, parent
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import WHOLE, File, Tree
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.operations.import_.imported import parse_their_json
from plugin_loom.operations.import_.project import Moved, move_in
from plugin_loom.operations.import_.project.hooks import moving_hooks
from plugin_loom.operations.import_.project.kit import Kit
from plugin_loom.operations.import_.project.moving import Moving, client_of
from plugin_loom.operations.import_.project.servers import moving_servers
from plugin_loom.output.client_file_text import ClientFileText
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.pipeline.session import Session
from plugin_loom.reports.movable import hand_written_in

HOOK_FILE = regex(r"\.\w+/hooks/.+")
"""A script that APM installed for a hook, or one of Copilot's files of hooks."""
_RECORDS = tuple(f".{client}/{APM_HOOKS}" for client in ("claude", "codex", "cursor", "gemini"))
"""APM lists here what it merged into the settings in the same folder."""
_SOURCE = "_apm_source"


class ApmEntries:
    def __init__(self, session: Session, servers: Collection[str], hook_files: Collection[str]) -> None:
        self._session = session
        self._hook_files = hook_files
        self.packages: set[str] = set()
        """The packages that have hooks in a client's settings."""
        recorded = [(parent(path), entry) for path in _RECORDS for entry in self._recorded(path)]
        has_any = servers or recorded or hook_files
        found = [one for one in hand_written_in(session) if one.scope == "." and one.entry] if has_any else []
        self.servers = [one for one in found if one.kind is SERVER and one.name in servers]
        hooks = [one for one in found if one.kind is HOOKS]
        self._hooks = [one for one in hooks if one.path in hook_files or (parent(one.path), one.entry) in recorded]

    def move(self) -> Moved:
        left: list[Problem] = []
        is_taken = Kit(self._session, OWN_KIT).is_taken
        hooks = moving_hooks(self._hooks, left, is_taken, are_translations=True)
        movers = [*moving_servers(self.servers, left), *map(self._with_scripts, hooks)]
        clients = {client for mover in movers for client in mover.clients}
        moved = move_in(self._session, movers, OWN_KIT, clients, commits=False)
        if any(mover.kind is HOOKS for mover in moved.movers):
            notice = f"APM's hooks and their scripts are now your own, in `{OWN_KIT}/hooks`, and get no updates"
            self._session.notices.append(notice)
        return replace(moved, left=[*left, *moved.left])

    def _recorded(self, path: str) -> Iterator[ClientEntry]:
        events = parse_their_json(path, self._session.workspace.read(path) or b"{}")
        text = json.dumps({"hooks": self._without_sources(events)})
        return (held.entry for held in ClientFileText(path, text).entries if held.entry.in_list)

    def _without_sources(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_sources(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _SOURCE in value:
            self.packages.add(str(value[_SOURCE]))
        return {key: self._without_sources(item) for key, item in value.items() if key != _SOURCE}

    def _with_scripts(self, mover: Moving) -> Moving:
        """Give a hook set its own copy of the scripts, as APM deletes those of a package that it no longer has."""
        folder = f"{mover.copies[0].place.partition('/')[0]}/hooks"
        home = f"hooks/{mover.name}"
        files = Tree(mover.files)
        text = files[f"{home}/hooks.json"].read().decode()
        for path in self._scripts_in(folder, mover.copies):
            inner = path.removeprefix(f"{folder}/")
            found = on_disk(self._session.root / path)
            if WHOLE in found:
                files[join(home, "files", inner)] = found[WHOLE]
                old = rf'(?:(?:\\")?\$\{{?\w+_PROJECT_DIR\}}?\\"/|\$\{{?\w+_PROJECT_DIR\}}?/|\./)?{re.escape(path)}'
                text = f"${{CLAUDE_PLUGIN_ROOT}}/files/{inner}".join(re.split(old, text))
        files[f"{home}/hooks.json"] = File.of(text.encode())
        return replace(mover, files=files)

    def _scripts_in(self, folder: str, copies: Sequence[Unmanaged]) -> list[str]:
        declaring = {copy.path for copy in copies if client_of(copy) == "copilot"}
        return sorted(path for path in self._hook_files if path.startswith(f"{folder}/") and path not in declaring)
