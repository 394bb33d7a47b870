"""Where each component is switched on, and what the others of its source are called there."""

from collections import defaultdict
from collections.abc import Mapping

from plugin_loom.base.paths import lineage
from plugin_loom.components.component import Key, Naming
from plugin_loom.components.resolution import Selection
from plugin_loom.kinds.known import KINDS


def scopes_adding(selections: Mapping[str, Selection]) -> dict[Key, frozenset[str]]:
    """For each active component, the scopes that have it and do not inherit it."""
    selected = {path: set(selection.keys) for path, selection in selections.items()}
    adding = defaultdict(set)
    for path, keys in selected.items():
        inherited = [selected[above] for above in lineage(path)[:-1] if above in selected]
        for key in keys.difference(*inherited):
            adding[key].add(path)
    return {key: frozenset(paths) for key, paths in adding.items()}


def naming_of(locations: Mapping[Key, str], active: Mapping[Key, frozenset[str]]) -> Naming:
    """Of two names for one component, the first counts."""
    keys = {(key.kind, locations[key]): key for key in sorted(locations, reverse=True) if key in active}
    return Naming(keys, active, KINDS)
