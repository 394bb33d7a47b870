"""Reading the plugins that a project's settings, or the user's, switch on in Claude Code."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import Place, failure, note
from plugin_loom.base.paths import join
from plugin_loom.clients.connection import needs_launcher
from plugin_loom.clients.user_folders import UserPath
from plugin_loom.components.component import Candidate, Component
from plugin_loom.discovery.layouts.claude import MARKETPLACE
from plugin_loom.editing.plugins import OpenPlugin, open_plugin, select_plugin
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import allow_variables, select, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder, ensure_source
from plugin_loom.kinds.server import SERVER
from plugin_loom.operations.import_.imported import (
    ImportedEntry,
    ImportedProject,
    parse_their_json,
    require_free_name,
    require_usable,
)
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.sources.links import github
from plugin_loom.sources.locator import plain_folder
from plugin_loom.sources.pinned import PinnedSource

CLAUDE_SETTINGS = ".claude/settings.json"
ENABLED = "enabledPlugins"
USER_SETTINGS = UserPath(".claude", "settings.json", moved_by="CLAUDE_CONFIG_DIR")
_ADDED_BY_USER = UserPath(".claude", "plugins/known_marketplaces.json", moved_by="CLAUDE_CONFIG_DIR")
_KNOWN = "extraKnownMarketplaces"
_BUILT_IN = {"claude-plugins-official": {"source": {"source": "github", "repo": "anthropics/claude-plugins-official"}}}
_NO_COUNTERPART = {"lspServers": ".lsp.json", "outputStyles": "output-styles"}
"""The keys of a manifest, each with the place that needs no key."""


def read_enabled_plugins(session: Session) -> ImportedProject:
    path = USER_SETTINGS.spelled if session.request.is_global else CLAUDE_SETTINGS
    text = session.workspace.text(path) or "{}"
    settings = parse_their_json(path, text.encode())
    if not isinstance(settings, dict) or ENABLED not in settings:
        raise failure("import-missing", f"there is no `{ENABLED}` in {path}")
    for key in (ENABLED, _KNOWN):
        if not isinstance(settings.get(key, {}), dict):
            raise failure("import-invalid", f"`{key}` of {path} is not an object", _place(path, text, key))
    marketplaces = _BUILT_IN | _users_marketplaces() | settings.get(_KNOWN, {})
    entries = [
        ImportedEntry(name, _place(path, text, name), partial(_take, session, name, marketplaces))
        for name, is_on in settings[ENABLED].items()
        if is_on
    ]
    advice = f"take the imported plugins out of `{ENABLED}` in {path}, or Claude Code loads them twice"
    return ImportedProject(path, entries, ("claude",), advice, advice)


def _users_marketplaces() -> dict[str, Any]:
    """Return the marketplaces that `/plugin marketplace add` or the user's own settings have made known."""
    declared = _users_object(USER_SETTINGS).get(_KNOWN)
    return _users_object(_ADDED_BY_USER) | (declared if isinstance(declared, dict) else {})


def _users_object(path: UserPath) -> dict[str, Any]:
    document = parse_their_json(path.spelled, path.place.read_bytes()) if path.place.is_file() else {}
    return document if isinstance(document, dict) else {}


def _place(path: str, text: str, key: str) -> Place:
    above, found, _ = text.partition(f'"{key}"')
    return Place(path, above.count("\n") + 1 if found else None)


def _take(session: Session, listed: str, marketplaces: Mapping[str, Any]) -> Addition:
    """Import one plugin with its servers and hooks, because Claude Code runs those today."""
    name, _, market = listed.rpartition("@")
    if not name:
        raise failure("import-invalid", "it is not written as PLUGIN@MARKETPLACE")
    had = set(session.config_file.load().sources)
    marketplace = _marketplace(session, market, marketplaces.get(market))
    opened = open_plugin(session, marketplace, name)
    source = opened.pinned.source.id
    runnable = [selected_component(opened.pinned, candidate) for candidate in _filled_in(session, opened)]
    choices = [*runnable, *opened.members()]
    plugin = opened.plugin
    present = opened.pinned.snapshot.entries
    lacking = [
        key for key, usual in _NO_COUNTERPART.items() if plugin.declared(key) or join(plugin.folder, usual) in present
    ]
    if lacking:
        raise failure("import-invalid", f"it has `{lacking[0]}`, which only Claude Code's own plugins can bring")
    if not choices:
        raise failure("import-invalid", "it has nothing of a kind that plugin-loom installs")
    for choice in choices:
        require_free_name(session, choice.key)
    select_plugin(session, opened, None)
    select(session, opened.pinned, runnable, None)
    variables = allow_variables(session, source, runnable)
    built = require_usable(session, source, choices)
    if session.request.is_global:
        _require_global(built)
    if marketplace.source.id not in {*had, source}:
        # It only listed the plugin.
        session.config_file.edit(splice.remove, ("sources", marketplace.source.index))
    return Addition(source, opened.pinned.pin, tuple(choices), variables=variables)


def _filled_in(session: Session, opened: OpenPlugin) -> Iterator[Candidate]:
    """Yield a plugin's servers and hooks, without the servers that only hold a place for the user's own URL."""
    source = opened.pinned.source.id
    for candidate in opened.runnable():
        if candidate.kind is not SERVER or not isinstance(candidate.config, dict) or candidate.config.get("url") != "":
            yield candidate
            continue
        scope = ["--global"] if session.request.is_global else []
        command = our_command("add", *scope, source, "--mcp", candidate.name, "--url", "URL")
        message = f"the server `{candidate.name}` of plugin `{opened.plugin.name}` is left out, as its `url` is empty"
        session.warnings.append(note("not-imported", message, hint=f"to use it, run `{command}`"))


def _require_global(components: Iterable[Component]) -> None:
    for component in components:
        if not component.kind.may_be_global or (component.kind is SERVER and needs_launcher(component)):
            message = f"it has the {component.kind.noun} `{component.name}`, which only a project can have"
            raise failure("import-invalid", message, hint="keep it in Claude Code, or add it to your projects")


def _marketplace(session: Session, name: str, entry: Any) -> PinnedSource:
    source: Any = entry.get("source") if isinstance(entry, dict) else None
    match source:
        case {"source": "directory", "path": str(path)} if plain_folder(session.root, session.root / path):
            folder = str(plain_folder(session.root, session.root / path))
            return ensure_folder(session, SourceRequest(folder, may_number_id=True))
        case {"source": "directory", "path": str(path)} if session.request.is_global and Path(path, ".git").exists():
            repo = path
        case {"source": "github" | "git", "path": str(path)} if path.removeprefix("./") != MARKETPLACE:
            raise failure("import-invalid", f"its marketplace is at `{path}`, and only `{MARKETPLACE}` is read")
        case {"source": "github", "repo": str(short)}:
            repo = github(short)
        case {"source": "git", "url": str(url)}:
            repo = url
        case None:
            hint = "add it with `plugin-loom add OWNER/REPO --plugin NAME`"
            raise failure(
                "import-invalid", f"neither `{_KNOWN}` nor your Claude Code says where `{name}` is", hint=hint
            )
        case _:
            message = f"its marketplace, `{name}`, is neither a git repository nor a folder of the project"
            raise failure("import-invalid", message)
    ref = source.get("ref")
    return ensure_source(session, SourceRequest(repo, ref if isinstance(ref, str) else None, may_number_id=True))
