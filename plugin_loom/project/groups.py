"""Entries that stand for several components: `plugin:P`, a pattern such as `gws-*`, and `!` before either or a name."""

from fnmatch import fnmatchcase

from plugin_loom.base.errors import Place
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.kinds.known import parse_entry

PLUGIN_PREFIX = "plugin:"
_EXCLUDE = "!"


@frozen
class Group:
    text: str
    at: Place
    catalog: str | None = None
    """The catalog that lists the group, or None for `core`."""
    spares: tuple[str, ...] = ()
    """The config files that come after the group's own. A `!` in a base does not take out their entries."""

    @staticmethod
    def is_written_as(text: str) -> bool:
        return text.startswith((PLUGIN_PREFIX, _EXCLUDE)) or "*" in text or "?" in text

    @property
    def excludes(self) -> bool:
        return self.text.startswith(_EXCLUDE)

    @property
    def plugin(self) -> str | None:
        entry = self.text.removeprefix(_EXCLUDE)
        return entry.removeprefix(PLUGIN_PREFIX) if entry.startswith(PLUGIN_PREFIX) else None

    @property
    def pattern(self) -> Key:
        return parse_entry(None, self.text.removeprefix(_EXCLUDE))

    def matches(self, key: Key) -> bool:
        pattern = self.pattern
        return key.kind is pattern.kind and fnmatchcase(key.name, pattern.name)
