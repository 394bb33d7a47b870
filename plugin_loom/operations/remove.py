"""`remove`."""

from collections.abc import Container, Sequence

from plugin_loom.base.errors import expecting, failure, suggest
from plugin_loom.base.yamltree import Node
from plugin_loom.components.component import Key
from plugin_loom.editing.activation import deactivate
from plugin_loom.editing.overrides import drop_override
from plugin_loom.editing.proposal import Confirm, Proposal, confirmed
from plugin_loom.editing.selecting import list_path, select_group
from plugin_loom.editing.typed_keys import namesake_hint, typed_key
from plugin_loom.kinds.known import parse_entry, parse_key
from plugin_loom.pipeline.applying import make_plan
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.resolving import expanded_project, read_project
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project import splice
from plugin_loom.project.bases import base_owned, is_inherited
from plugin_loom.project.config import Config, parse_yaml
from plugin_loom.project.groups import Group
from plugin_loom.project.scopes import Project
from plugin_loom.project.source import ConfigEntry, Source
from plugin_loom.sources.pinned import GONE


def remove(request: Request, typed: str, confirm: Confirm) -> Outcome:
    key = typed_key(typed) if "/" in typed else None
    with start(request, writes=True) as session:
        project = read_project(session)
        if key is None and typed not in project.config.sources:
            hint = _namesakes(session, typed)
            if hint:
                raise failure("unknown-source", f"there is no source `{typed}`", hint=hint)
        source = project.config.source(key.source if key else typed)
        if key is None:
            removals = sorted(_mentioned(project.config, source))
            _remove_source(session, project, source)
            _drop_accepted(session, source.id)
            _note_what_stays(session, source, None)
            return confirmed(
                session, Proposal(make_plan(session), removed_source=source.id, removals=removals), confirm
            )
        _remove_one(session, project, source, key)
        _drop_leftovers(session, source.id, session.stored.lock.groups.get(str(key), ()))
        _drop_accepted(session, source.id)
        _note_what_stays(session, source, key)
        return confirmed(session, Proposal(make_plan(session), removals=[key]), confirm)


def _note_what_stays(session: Session, source: Source, key: Key | None) -> None:
    """Say that the originals in a folder source are not deleted. Without a key, the whole source goes."""
    if not source.folder:
        return
    locked = session.stored.lock.components.get(key) if key else None
    if locked and locked.kind.is_document:
        session.notices.append(f"`{locked.origin}` stays; delete it if you no longer need it")
    else:
        session.notices.append(f"the files in `{source.folder}` stay; delete those that you no longer need")


def _namesakes(session: Session, typed: str) -> str | None:
    """Suggest what a name may mean. If a source is out of reach, only what the config spells out is known."""
    config = session.config_file.load()
    with expecting(*GONE):
        config = expanded_project(session).config
    return namesake_hint(typed, config)


def _mentioned(config: Config, source: Source) -> set[Key]:
    """Return all that the config names of a source. A group counts too, as it is removed by its text."""
    groups = (parse_entry(source.id, group.text) for group in source.groups)
    overridden = (override.key for override in config.overrides_of(source))
    return {*source.selected, *source.aliases, *source.servers, *groups, *overridden}


def _remove_source(session: Session, project: Project, source: Source) -> None:
    if source.base:
        otherwise = f"drop its entries one by one with `plugin-loom remove {source.id}/NAME`"
        raise base_owned(f"source `{source.id}`", source.at, otherwise)
    _disable_everywhere(session, project, {f"{source.id}/{name}" for name in source.catalogs})
    for override in project.config.overrides_of(source):
        drop_override(session, override)
    core = session.config_file.own_layer.data.get("core") or []
    _drop_items(session, ("core",), [item for item in core if parse_key(item).source == source.id])
    session.config_file.edit(splice.remove, ("sources", source.index))


def _remove_one(session: Session, project: Project, source: Source, key: Key) -> None:
    config = project.config
    mentioned = _mentioned(config, source)
    through_groups = _entries_through_groups(session, source, key)
    if key not in mentioned and not through_groups:
        hint = suggest(key.entry, [other.entry for other in mentioned], "selected skills")
        hint = _namesakes(session, str(key)) or hint
        raise failure("not-selected", f"the config does not mention `{key}`", hint=hint)
    if not source.repo and not source.base and set(source.servers) == {key}:
        session.notices.append(f"source `{source.id}` had nothing else in it, and goes too")
        _remove_source(session, project, source)
        return
    if key in config.overrides and not is_inherited(config.overrides[key].at):
        drop_override(session, config.overrides[key])
    _drop_from_lists(session, project, source, key)
    for catalog in through_groups:
        select_group(session, source.id, f"!{key.entry}", catalog)
    here = ("sources", source.index)
    # Without its alias, a renamed member would come back under its own name.
    if key in source.aliases and not through_groups and not is_inherited(source.aliases[key].at):
        session.config_file.edit(splice.remove, (*here, "aliases", key.entry))
    if key in source.servers and not is_inherited(source.servers[key].at):
        session.config_file.edit(splice.remove, (*here, "servers", key.name))
    if source.base and not session.workspace.edits:
        raise base_owned(f"`{key}`", source.at, "leave it, as the project does not select it")


def _drop_leftovers(session: Session, source_id: str, members: Sequence[Key]) -> None:
    """Drop the overrides and `!` entries that served only the members of a group that has gone."""
    if not members:
        return
    source = session.config_file.load().sources[source_id]
    expanded = session.pins.of(source).source if source.groups else source
    for override in session.config_file.load().overrides_of(source):
        if override.key in members and override.key not in expanded.selected and not is_inherited(override.at):
            drop_override(session, override)
    for group in source.groups:
        if not group.excludes or is_inherited(group.at) or not any(map(group.matches, members)):
            continue
        beside = [other for other in source.groups if other.catalog == group.catalog and not other.excludes]
        brought = [key for other in beside for key in expanded.matched.get(other.text, ())]
        named = source.catalogs[group.catalog] if group.catalog else source.core
        if not any(map(group.matches, [*brought, *(entry.key for entry in named)])):
            _drop_items(session, list_path(session, source, group.catalog), [group.text])


def _drop_accepted(session: Session, source_id: str) -> None:
    """Drop the `accept` entries about what the source no longer selects, or about a source that has gone."""
    own = [entry for entry in session.config_file.load().accepted if not is_inherited(entry.at)]
    about_source = {entry.key for entry in own if entry.key.partition("/")[0] == source_id}
    if not about_source:
        return
    project = expanded_project(session)
    staying = {*map(str, project.keys), *project.config.sources}
    # A key may also be a scope or a path, in a folder that has the name of the source.
    gone = {key for key in about_source - staying if not (session.root / key).exists()}
    for code, listed in session.config_file.own_layer.data["accept"].items():
        keys = [listed] if isinstance(listed, str) else listed
        if keys and gone.issuperset(keys):
            session.config_file.edit(splice.remove, ("accept", code))
        else:
            _drop_items(session, ("accept", code), gone)
    if not session.config_file.own_layer.data["accept"]:
        session.config_file.edit(splice.remove, ("accept",))


def _disable_everywhere(session: Session, project: Project, catalogs: set[str]) -> None:
    for scope in project.scopes.values():
        dropped = scope.catalogs & catalogs
        if dropped:
            deactivate(session, project, scope.path, dropped)


def _drop_items(session: Session, path: splice.Path, going: Container[str]) -> None:
    node: Node | None = parse_yaml(session.config_file.text)
    for step in path:
        node = node.child(step) if node else None
    if node is None or not isinstance(node.value, list):
        return
    for index, item in reversed(list(enumerate(node.data()))):
        if item in going:
            session.config_file.edit(splice.remove, (*path, index))


def _entries_through_groups(session: Session, source: Source, key: Key) -> list[str | None]:
    """Return the lists in which a `plugin:`, a pattern or a base brings it."""
    if Group.is_written_as(key.entry):
        inherited = [group for group in source.groups if is_inherited(group.at) and not group.excludes]
        return [group.catalog for group in inherited if group.text == key.entry]
    if source.groups:
        source = session.pins.of(source).source

    def brings(entry: ConfigEntry) -> bool:
        return entry.key == key and (entry.group is not None or is_inherited(entry.at))

    lists = [(None, source.core), *source.catalogs.items()]
    return [name for name, entries in lists if any(map(brings, entries))]


def _drop_from_lists(session: Session, project: Project, source: Source, key: Key) -> None:
    emptied = [name for name in source.catalogs if _is_all_of(source, name, key)]
    _disable_everywhere(session, project, {f"{source.id}/{name}" for name in emptied})
    _drop_items(session, ("core",), [str(key)])
    if source.index is None:
        return
    for name in (None, *source.catalogs):
        if name in emptied:
            session.config_file.edit(splice.remove, list_path(session, source, name))
            session.notices.append(f"catalog `{source.id}/{name}` had nothing else in it, and goes too")
        else:
            _drop_items(session, list_path(session, source, name), [key.entry])


def _written_in(source: Source, catalog: str) -> set[str]:
    """Return what a catalog selects by. An exclusion selects nothing."""
    groups = {group.text for group in source.groups if group.catalog == catalog and not group.excludes}
    return groups | {entry.key.entry for entry in source.catalogs[catalog]}


def _is_all_of(source: Source, catalog: str, key: Key) -> bool:
    """Return whether a catalog selects by nothing else, and is the project's alone."""
    places = [entry.at for entry in source.catalogs[catalog]]
    places += [group.at for group in source.groups if group.catalog == catalog]
    return _written_in(source, catalog) == {key.entry} and not any(map(is_inherited, places))
