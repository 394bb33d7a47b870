"""Reading the plugins that a project's settings switch on in Claude Code."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from plugin_loom.base.errors import Place, failure
from plugin_loom.base.paths import join
from plugin_loom.discovery.layouts.claude import MARKETPLACE
from plugin_loom.editing.plugins import open_plugin, select_plugin
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import allow_variables, select, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder, ensure_source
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
_KNOWN = "extraKnownMarketplaces"
_BUILT_IN = {"claude-plugins-official": {"source": {"source": "github", "repo": "anthropics/claude-plugins-official"}}}
_NO_COUNTERPART = {"lspServers": ".lsp.json", "outputStyles": "output-styles"}
"""The keys of a manifest, each with the place that needs no key."""


def read_enabled_plugins(session: Session) -> ImportedProject:
    text = session.workspace.text(CLAUDE_SETTINGS) or "{}"
    settings = parse_their_json(CLAUDE_SETTINGS, text.encode())
    if not isinstance(settings, dict) or ENABLED not in settings:
        raise failure("import-missing", f"the project has no `{ENABLED}` in {CLAUDE_SETTINGS}")
    for key in (ENABLED, _KNOWN):
        if not isinstance(settings.get(key, {}), dict):
            raise failure("import-invalid", f"`{key}` of {CLAUDE_SETTINGS} is not an object", _place(text, key))
    marketplaces = _BUILT_IN | settings.get(_KNOWN, {})
    entries = [
        ImportedEntry(name, _place(text, name), partial(_take, session, name, marketplaces))
        for name, is_on in settings[ENABLED].items()
        if is_on
    ]
    advice = f"take the imported plugins out of `{ENABLED}` in {CLAUDE_SETTINGS}, or Claude Code loads them twice"
    return ImportedProject(CLAUDE_SETTINGS, entries, ("claude",), advice, advice)


def _place(text: str, key: str) -> Place:
    above, found, _ = text.partition(f'"{key}"')
    return Place(CLAUDE_SETTINGS, above.count("\n") + 1 if found else None)


def _take(session: Session, listed: str, marketplaces: Mapping[str, Any]) -> Addition:
    """Import one plugin with its servers and hooks, because Claude Code runs those today."""
    name, _, market = listed.rpartition("@")
    if not name:
        raise failure("import-invalid", "it is not written as PLUGIN@MARKETPLACE")
    had = set(session.config_file.load().sources)
    marketplace = _marketplace(session, market, marketplaces.get(market))
    opened = open_plugin(session, marketplace, name)
    source = opened.pinned.source.id
    runnable = [selected_component(opened.pinned, candidate) for candidate in opened.runnable()]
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
    require_usable(session, source, choices)
    if marketplace.source.id not in {*had, source}:
        # It only listed the plugin.
        session.config_file.edit(splice.remove, ("sources", marketplace.source.index))
    return Addition(source, opened.pinned.pin, tuple(choices), variables=variables)


def _marketplace(session: Session, name: str, entry: Any) -> PinnedSource:
    source: Any = entry.get("source") if isinstance(entry, dict) else None
    match source:
        case {"source": "directory", "path": str(path)} if plain_folder(session.root, session.root / path):
            folder = str(plain_folder(session.root, session.root / path))
            return ensure_folder(session, SourceRequest(folder, may_number_id=True))
        case {"source": "github" | "git", "path": str(path)} if path.removeprefix("./") != MARKETPLACE:
            raise failure("import-invalid", f"its marketplace is at `{path}`, and only `{MARKETPLACE}` is read")
        case {"source": "github", "repo": str(short)}:
            repo = github(short)
        case {"source": "git", "url": str(url)}:
            repo = url
        case None:
            hint = "add it with `plugin-loom add OWNER/REPO --plugin NAME`"
            raise failure("import-invalid", f"`{_KNOWN}` does not say where `{name}` is", hint=hint)
        case _:
            message = f"its marketplace, `{name}`, is neither a git repository nor a folder of the project"
            raise failure("import-invalid", message)
    ref = source.get("ref")
    return ensure_source(session, SourceRequest(repo, ref if isinstance(ref, str) else None, may_number_id=True))
