"""How components differ between two locks. `update` and `diff --base` both ask this module."""

from collections.abc import Mapping
from dataclasses import replace

from plugin_loom.base.once import cached_property
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Flag, Key, shown_of
from plugin_loom.components.shared_files import without_texts
from plugin_loom.kinds.known import in_kind_order
from plugin_loom.kinds.runs import runs_of
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.lock.freshness import Action, action_between
from plugin_loom.overlays.diff import FileDiff, compare


@frozen
class Change:
    """The two versions of one component. A version is None where its lock does not have the component."""

    key: Key
    old: Component | None
    new: Component | None

    @property
    def action(self) -> Action:
        return action_between(self.old, self.new)

    @cached_property
    def files(self) -> tuple[FileDiff, ...]:
        """The differences in a document's files, or in the config of any other kind."""
        if self.key.kind.is_document:
            return self._file_diffs()
        return tuple(compare(shown_of(self.old), shown_of(self.new), str(self.key)))

    @cached_property
    def plugin_files(self) -> tuple[FileDiff, ...]:
        """The differences in the files that a server or a hook runs from."""
        return () if self.key.kind.is_document else self._file_diffs()

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        """What in the change deserves a second look."""
        if self.new is None:
            return ()
        old = _without_unknown_text(self.old) if self.old else None
        known = _run_by_text(old) if old else []
        in_text = [flag for flag in _run_by_text(self.new) if flag not in known]
        return (*self.key.kind.flags(old, self.new), *in_text)

    def _file_diffs(self) -> tuple[FileDiff, ...]:
        before = without_texts(self.old.files) if self.old else Tree()
        after = without_texts(self.new.files) if self.new else Tree()
        return tuple(compare(before, after, str(self.key)))


def changes_between(old: Mapping[Key, Component], new: Mapping[Key, Component]) -> list[Change]:
    """Pair up the components of two locks, in the order of their kinds. Those that are the same are left out."""
    keys = sorted({*old, *new}, key=in_kind_order)
    return [Change(key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]


def _without_unknown_text(component: Component) -> Component:
    """Drop a main file that cannot be read. All that the new text runs then counts as new."""
    main = component.files.get(component.kind.main_file)
    if main is None or main.is_readable:
        return component
    return replace(component, files=component.files.only(component.files.keys() - {component.kind.main_file}))


def _run_by_text(component: Component) -> list[Flag]:
    """Flag each hook and command that the main file has a client run, and each download that is not pinned."""
    key = component.key
    runs = runs_of(replace(component, files=component.files.only(component.files.keys() & {key.kind.main_file})))
    # A subagent is installed without its hooks.
    hooks = () if key.kind is SUBAGENT else runs.hooks
    flags = [Flag(str(key), "hook", new=hook) for hook in hooks]
    flags += [Flag(str(key), "command", new=command) for command in runs.commands]
    return flags + [Flag(str(key), "unpinned", new=found.package) for found in runs.unpinned]
