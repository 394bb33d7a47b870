"""What in a component's change deserves a second look. `update` and `diff --base` ask the same question."""

from collections.abc import Iterator
from dataclasses import replace

from plugin_loom.components.component import Component, Flag
from plugin_loom.kinds.runs import runs_of
from plugin_loom.kinds.subagent import SUBAGENT


def flags_between(old: Component | None, new: Component) -> Iterator[Flag]:
    yield from new.kind.flags(old, new)
    known = _in_text(old) if old else []
    yield from (flag for flag in _in_text(new) if flag not in known)


def without_text(locked: Component) -> Component:
    """For one that only a lock knows, which has no more than the hash of its text. All that it runs is then new."""
    return replace(locked, files=locked.files.only(locked.files.keys() - {locked.kind.main_file}))


def _in_text(component: Component) -> list[Flag]:
    """What its main file has a client run."""
    key = component.key
    main_file = key.kind.main_file
    if not key.kind.is_document or main_file not in component.files:
        return []
    runs = runs_of(key, component.files.only([main_file]))
    # A subagent is installed without its hooks.
    hooks = () if key.kind is SUBAGENT else runs.hooks
    flags = [Flag(str(key), "hook", new=hook) for hook in hooks]
    return flags + [Flag(str(key), "command", new=command) for command in runs.commands]
