"""A component as someone types it: `SOURCE/ENTRY` after a verb, or the options of `add`."""

from plugin_loom.base.errors import failure
from plugin_loom.components.component import Key, Kind
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.known import parse_key
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.pipeline.request import USAGE
from plugin_loom.project.config import Config
from plugin_loom.project.groups import PLUGIN_PREFIX


def typed_key(text: str) -> Key:
    key = parse_key(text)
    if not key.name or key.source == "":
        raise failure(USAGE, f"`{text}` lacks a name", hint="write SOURCE/NAME, with a name on both sides of the slash")
    return key


def namesake_hint(typed: str, config: Config) -> str | None:
    """Suggest the full keys of what the config selects under a name that was not found."""
    wanted = parse_key(typed)
    plugin = PLUGIN_PREFIX + wanted.name
    keys = []
    for source in config.sources.values():
        if wanted.source in (None, source.id):
            if plugin in (*source.matched, *(group.text for group in source.groups)):
                keys.append(f"{source.id}/{plugin}")
            keys += [str(key) for key in source.selected if _answers_to(key, wanted.name)]
    others = [f"`{key}`" for key in sorted(set(keys) - {typed})]
    return f"did you mean {' or '.join(others)}?" if others else None


def _answers_to(key: Key, name: str) -> bool:
    """Return whether a name may mean a key. A plugin's commands and subagents have its name before their own."""
    return key.name == name or (key.kind in (COMMAND, SUBAGENT, RULE) and key.name.endswith(f"-{name}"))


def options_for(kind: Kind, name: str) -> tuple[str, ...]:
    """Return the options of `add` that select a component. Hooks have the name of their plugin, and come with it."""
    if kind is HOOKS:
        return "--plugin", name, kind.option
    return kind.option, name
