"""Writing the values of `add --set` into a source's `settings`."""

from collections.abc import Mapping, Sequence

from plugin_loom.base.errors import failure, suggest
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.discovery.settings import declared_settings
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.sources.pinned import PinnedSource


def put_settings(session: Session, sources: Sequence[PinnedSource], values: Mapping[str, str]) -> None:
    """Put each value on the sources whose plugins have that setting."""
    if not values:
        return
    keys = {pinned.source.id: _keys_of(pinned) for pinned in sources}
    for key, value in values.items():
        takers = [source for source, own in keys.items() if key in own]
        known = set().union(*keys.values())
        if not takers and known:
            raise failure(USAGE, f"no plugin here has the setting `{key}`", hint=suggest(key, known, "settings"))
        # A plugin may use a setting without declaring any.
        for source in takers or keys:
            session.config_file.edit(splice.put, (*session.config_file.entry_of(source), "settings", key), value)


def _keys_of(pinned: PinnedSource) -> set[str]:
    return {key for plugin in pinned.snapshot.index(PluginIndex).here for key in declared_settings(plugin)}
