"""Writing what `add` has selected into the config and the agent file, in memory."""

from collections.abc import Sequence
from dataclasses import replace

from plugin_loom.base.errors import failure
from plugin_loom.base.values import frozen
from plugin_loom.editing.activation import activate
from plugin_loom.editing.own_servers import declare_own_server, set_server_keys
from plugin_loom.editing.plugins import select_plugin
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import SelectedComponent, allow_variables, select, select_group
from plugin_loom.editing.settings import put_settings
from plugin_loom.kinds.server import SERVER
from plugin_loom.operations.add.options import AddOptions, ServerOptions
from plugin_loom.operations.add.select import AddSelection, SelectedPlugin
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.resolving import read_project
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import PinnedSource


@frozen
class Edited:
    additions: Sequence[Addition]
    scope: str | None
    """The folder that `--path` names."""


def edit_config(session: Session, selection: AddSelection, options: AddOptions, *, is_new_source: bool) -> Edited:
    pinned = selection.pinned
    put_settings(session, [plugin.opened.pinned for plugin in selection.plugins] or [pinned], options.setting_values)
    additions = [_add_plugin(session, plugin, options) for plugin in selection.plugins]
    choices = (*selection.offered, *selection.named)
    if options.follows:
        _follow(session, selection, options.catalog)
        additions.append(replace(_add(session, pinned, selection.named, options), choices=choices))
    elif choices:
        additions.append(_add(session, pinned, choices, options))
    sources = list(dict.fromkeys(addition.source for addition in additions))
    if is_new_source and pinned.source.id not in sources:
        # It was only the marketplace that listed the plugins.
        session.config_file.edit(splice.remove, session.config_file.entry_of(pinned.source.id))
    scope = None
    for source in sources:
        scope = _enable_catalog(session, source, options)
    return Edited(additions, scope)


def _add(session: Session, pinned: PinnedSource, choices: Sequence[SelectedComponent], options: AddOptions) -> Addition:
    source_id = pinned.source.id
    for choice in choices:
        if choice.key.kind is SERVER and options.server and pinned.source.repo:
            source = session.config_file.load().sources[source_id]
            set_server_keys(session, source, choice.key.name, options.server.entry())
    select(session, pinned, choices, options.catalog)
    return Addition(source_id, pinned.pin, tuple(choices), variables=allow_variables(session, source_id, choices))


def _add_plugin(session: Session, plugin: SelectedPlugin, options: AddOptions) -> Addition:
    members = select_plugin(session, plugin.opened, options.catalog)
    addition = _add(session, plugin.opened.pinned, plugin.asked_for, options)
    return replace(addition, choices=(*plugin.asked_for, *members), not_asked_for=plugin.not_asked_for)


def _follow(session: Session, selection: AddSelection, catalog: str | None) -> None:
    """Select every skill of the source by a pattern, so that an update brings the new ones."""
    source = session.config_file.load().sources[selection.pinned.source.id]
    for skill in selection.renamed:
        if skill.key not in source.aliases:
            path = (*session.config_file.entry_of(source.id), "aliases", skill.key.entry)
            session.config_file.edit(splice.put, path, as_path(skill.candidate.location))
    for text in ("*", *selection.exclusions):
        select_group(session, source.id, text, catalog)


def _enable_catalog(session: Session, source: str, options: AddOptions) -> str | None:
    """Enable the catalog if the options say when. Return the folder that `--path` names."""
    if not options.catalog:
        return None
    catalog = f"{source}/{options.catalog}"
    if options.when is not None:
        folder = activate(session, catalog, options.when, options.path)
        return folder if options.path else None
    if not any(catalog in scope.catalogs for scope in read_project(session).scopes.values()):
        session.notices.append(f"switch it on with `plugin-loom enable {catalog} --when TEXT --path DIR`")
    return None


def declare_server(session: Session, name: str, options: ServerOptions) -> PinnedSource:
    """Put a server into the source `project`, which is made if need be."""
    entry = options.entry()
    if "url" not in entry and "command" not in entry:
        raise failure(USAGE, "a server needs `--url URL`, or a command after `--`")
    return declare_own_server(session, name, entry)
