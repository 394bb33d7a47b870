"""Showing `list`: tables on a terminal, plain lines in a pipe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from plugin_loom.cli.render.counts import count_listed
from plugin_loom.cli.render.json_shapes import Shape, item_json, keys_json, pin_json, problems_json, sections_json
from plugin_loom.cli.render.tables import table
from plugin_loom.cli.terminal import Terminal
from plugin_loom.components.component import Key
from plugin_loom.model import Pin, describe_scope
from plugin_loom.operations.list_ import Inventory, ListedCatalog, ListedSource
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.reports.items import Item


class _Group(NamedTuple):
    """A source, or the local skills."""

    name: str
    about: str
    catalogs: Sequence[ListedCatalog]


def show_list(terminal: Terminal, inventory: Inventory, *, effective: bool) -> None:
    terminal.warnings(inventory.warnings)
    terminal.notes(inventory.notes)
    if terminal.as_json:
        terminal.json(_json(inventory))
    elif effective:
        _show_effective(terminal, inventory)
    else:
        _show_everything(terminal, inventory)


def _show_effective(terminal: Terminal, inventory: Inventory) -> None:
    if not terminal.is_screen:
        for item in inventory.items:
            terminal.row(*_origin_cells(item))
        return
    rows = [(*_origin_cells(item), *_cost_cells(item)) for item in inventory.items]
    if rows:
        table(terminal, ("Name", "Source", "Commit", "Mode", ">Chars", ">~Tokens"), rows)
    _show_reach(terminal, inventory)
    _show_licences(terminal, inventory)
    chars = sum(item.cost.chars for item in inventory.items if item.cost and item.key.kind.is_listed)
    listed = count_listed(item.key.kind for item in inventory.items)
    total = f"{listed} in {describe_scope(inventory.scope)}, listed in {chars:,} characters."
    terminal.status((total, "dim"))
    rule_chars = sum(item.cost.chars for item in inventory.items if item.cost and not item.key.kind.is_listed)
    if rule_chars:
        terminal.status((f"Rules add {rule_chars:,} characters to every prompt.", "dim"))
    terminal.status(("Tokens are those of the body.", "dim"))


def _show_everything(terminal: Terminal, inventory: Inventory) -> None:
    items = {item.key: item for item in inventory.items}
    groups = list(_groups(inventory))
    if not groups:
        terminal.note("There are no sources and no local skills. Add some with `plugin-loom add OWNER/REPO`.")
    if not terminal.is_screen:
        for group in groups:
            for name, catalog, *rest in list(_rows(group, items)) or [("-",) * 6]:
                terminal.row(group.name, catalog, name, *rest)
        return
    for name, pin in inventory.bases.items():
        terminal.wrapped("", [(name, "bold cyan"), f"  {pin.repo} at {pin}"], "  ")
        terminal.data()
    for group in groups:
        terminal.wrapped("", [(group.name, "bold cyan"), f"  {group.about}"], "  ")
        rows = list(_rows(group, items))
        if rows:
            table(terminal, ("Name", "Catalog", "Mode", ">Chars", ">~Tokens", "Active in"), rows)
        terminal.data()
    _show_reach(terminal, inventory)
    _show_licences(terminal, inventory)


def _show_licences(terminal: Terminal, inventory: Inventory) -> None:
    """Show the components by their licences. If no licence is known, nothing is said."""
    if not inventory.licences:
        return
    by_licence = defaultdict(list)
    for item in inventory.items:
        by_licence[inventory.licences.get(item.key, "unknown")].append(item.key.entry)
    _show_exceptions(terminal, "Licence", by_licence)


def _show_reach(terminal: Terminal, inventory: Inventory) -> None:
    by_targets = defaultdict(list)
    for item in inventory.items:
        if inventory.targets and item.targets is not None:
            by_targets[", ".join(item.targets) or "no target"].append(item.key.entry)
    _show_exceptions(terminal, "Reaches", by_targets)


def _show_exceptions(terminal: Terminal, heading: str, groups: Mapping[str, list[str]]) -> None:
    """Name the components of each group, except those of the largest, which stands for the rest."""
    ranked = sorted(groups.items(), key=lambda group: (len(group[1]), len(group[0]), group[0]))
    for label, entries in ranked:
        names = ", ".join(entries)
        if label == ranked[-1][0] and len(entries) > 1 and not terminal.verbose:
            names = "all the others" if len(ranked) > 1 else "all"
        terminal.wrapped("", [(f"{heading} ", "dim"), (f"{label}: ", "bold"), names], "  ")


def describe_source(pin: Pin) -> str:
    if pin.repo:
        return f"{pin.repo} at {pin}"
    return f"the folder {pin.subfolder}" if pin.subfolder else "declared in the config"


def _groups(inventory: Inventory) -> Iterator[_Group]:
    for source in inventory.sources:
        core = [ListedCatalog("core", source.core, (".",))] if source.core else []
        yield _Group(source.id, describe_source(source.pin), [*core, *source.catalogs])
    local = defaultdict(list)
    for item in inventory.items:
        if item.key.source is None:
            local[item.key.folder or "."].append(item.key)
    if local:
        yield _Group("local", "", [ListedCatalog("local", tuple(keys), (scope,)) for scope, keys in local.items()])


def _rows(group: _Group, items: Mapping[Key, Item]) -> Iterator[tuple[str, ...]]:
    for catalog in group.catalogs:
        for key in catalog.members:
            item = items[key]
            yield key.entry, basename(catalog.name), item.mode, *_cost_cells(item), _scopes_cell(catalog)
    for catalog in group.catalogs:
        if not catalog.members:
            yield "-", basename(catalog.name), "-", "-", "-", _scopes_cell(catalog)


def _origin_cells(item: Item) -> tuple[str, ...]:
    return item.key.entry, item.key.source or "local", (item.commit or "local")[:12], item.mode


def _cost_cells(item: Item) -> tuple[str, str]:
    if item.cost is None:
        return "-", "-"
    return str(item.cost.chars), str(item.cost.tokens)


def _scopes_cell(catalog: ListedCatalog) -> str:
    return ", ".join(catalog.enabled_in) or "-"


def _json(inventory: Inventory) -> Shape:
    return {
        "ok": True,
        "problems": problems_json(inventory.warnings),
        "notes": inventory.notes,
        "scope": inventory.scope,
        "sources": [_source_json(source) for source in inventory.sources],
        "bases": [{"id": name, "repo": pin.repo, **pin_json(pin)} for name, pin in inventory.bases.items()],
        **sections_json(
            (item.key.kind, item_json(item) | {"license": inventory.licences.get(item.key)}) for item in inventory.items
        ),
    }


def _source_json(source: ListedSource) -> Shape:
    catalogs = [
        {"name": catalog.name, "members": keys_json(catalog.members), "enabled_in": catalog.enabled_in}
        for catalog in source.catalogs
    ]
    return {
        "id": source.id,
        "repo": source.pin.repo,
        **pin_json(source.pin),
        "core": keys_json(source.core),
        "catalogs": catalogs,
    }


def show_unmanaged(terminal: Terminal, unmanaged: Sequence[Unmanaged]) -> None:
    if terminal.as_json:
        terminal.json({"ok": True, "problems": [], "unmanaged": [_unmanaged_json(found) for found in unmanaged]})
        return
    rows = [
        (found.word, found.name, f"{found.path}:{found.line}" if found.entry else found.path) for found in unmanaged
    ]
    if not rows:
        terminal.note("Everything in the clients' files comes from the lock.")
    elif terminal.is_screen:
        table(terminal, ("Kind", "Name", "Where"), rows)
    else:
        for row in rows:
            terminal.row(*row)


def _unmanaged_json(found: Unmanaged) -> Shape:
    return {"kind": found.word, "name": found.name, "file": found.at.file, "line": found.line, "scope": found.scope}
