"""The kinds of component, and reading a key. A new kind is added to `KINDS`."""

from plugin_loom.components.component import Key, Kind
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT

KINDS: tuple[Kind, ...] = (SKILL, COMMAND, SUBAGENT, RULE, SERVER, HOOKS)


def parse_entry(source: str | None, entry: str) -> Key:
    """Return an entry as it is written within a source. With no known prefix, it names a skill."""
    for kind in KINDS:
        if kind.prefix and entry.startswith(kind.prefix):
            return Key(source, kind, entry.removeprefix(kind.prefix))
    return Key(source, SKILL, entry)


def parse_key(text: str) -> Key:
    """Parse `source/entry`, or an entry alone."""
    if text.startswith("./"):
        folder, _, name = text.removeprefix("./").rpartition("/")
        return Key(None, SKILL, name, folder)
    source, slash, entry = text.partition("/")
    if slash:
        return parse_entry(source, entry)
    return parse_entry(None, text)


def in_kind_order(key: Key) -> tuple[int, Key]:
    """Sort by the order of `KINDS`, and then by name."""
    return KINDS.index(key.kind), key
