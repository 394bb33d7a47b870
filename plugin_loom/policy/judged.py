"""All that the rules of a policy look at, and how they word a breach."""

import stat
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from plugin_loom.base import tomledit
from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import NOWHERE, Place, Problem, expecting
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import is_within, is_within_any, join
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import text_of
from plugin_loom.base.trees import File, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.content import frontmatter
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.output.client_places import ClientPlaces
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.unmanaged import Unmanaged, UnmanagedFinder, is_content
from plugin_loom.project.config import Config
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.pinned import Pins


class Attempt(NamedTuple):
    """What the running command is doing. `Session` describes each of these."""

    folder: str
    claimed: Collection[str]
    is_moving_in: bool
    is_checking: bool
    typed_add: Sequence[str]


@frozen
class Judged:
    """The team's project, resolved without errors."""

    workspace: Workspace
    desired: DesiredOutput
    pins: Pins
    attempt: Attempt
    found: Sequence[Problem] = ()
    """All breaches, once they are known. A command is a remedy only if no other breach would refuse it."""

    @property
    def config(self) -> Config:
        return self.desired.project.config

    @property
    def resolution(self) -> Resolution:
        return self.desired.resolution

    @cached_property
    def places(self) -> ClientPlaces:
        return self._finder.places

    @cached_property
    def unmanaged(self) -> list[Unmanaged]:
        """What is hand-written, and stays so after the running command."""
        return [found for found in self._finder.all() if not is_within_any(found.path, self.attempt.claimed)]

    @cached_property
    def _finder(self) -> UnmanagedFinder:
        return UnmanagedFinder(self.workspace, self.desired, self.pins.stored)

    def fields_of(self, found: Unmanaged) -> dict[str, Any]:
        """Return the frontmatter of a hand-written file, or its keys if it is TOML.

        A file whose fields are missing or beyond repair declares nothing to a client either.
        """
        text = text_of(self.workspace.read_tracked(str(found.at.file)) or b"")
        with expecting("skill-frontmatter"), suppress(BadSyntax):
            fields = tomledit.read(text) if found.path.endswith(".toml") else frontmatter.read(text).fields.data()
            return fields or {}
        return {}

    def declared_name(self, found: Unmanaged) -> str:
        """Return the name that a file gives itself, which some clients prefer to the name of the file."""
        fields = {} if found.entry else self.fields_of(found)
        return str(fields.get("name") or found.name)

    def document_of(self, found: Unmanaged, main_file: str, *, is_whole: bool) -> Tree:
        """Return the main file of a hand-written document, or all its files, as a component would have them."""
        if found.kind is not SKILL or not is_whole:
            return Tree({main_file: File.of(self._bytes(str(found.at.file)))})
        paths = [file.path for file in self.places.inside(found.place) if is_within(file.path, found.path)]
        return Tree({path.removeprefix(f"{found.path}/"): self._file(path) for path in paths})

    def _file(self, path: str) -> File:
        return File.of(self._bytes(path), self._is_executable(path))

    def _bytes(self, path: str) -> bytes:
        """Return the bytes of a tracked file.

        A link to a folder, or a repository within a skill, has no bytes of its own.
        """
        with expecting("not-a-file"):
            return self.workspace.read_tracked(path, sys.maxsize) or b""
        return b""

    def _is_executable(self, path: str) -> bool:
        if path in self.places.files.executable:
            return True
        where = self.workspace.root / path
        return where.is_file() and bool(where.stat().st_mode & stat.S_IXUSR) and self.workspace.has_modes

    @property
    def is_proposed(self) -> bool:
        """Whether the running command has edited the config. Refusing it then leaves nothing to undo."""
        return CONFIG in self.workspace.edits

    @property
    def has_several_faults(self) -> bool:
        """Whether a command that mends one breach would be refused for another."""
        return len({problem.key or (problem.file, problem.line) for problem in self.found}) > 1

    def place_of(self, key: Key) -> Place:
        if key.source:
            return self.config.sources[key.source].selected.get(key, NOWHERE)
        return Place(f"{self.resolution.components[key].origin}/{key.kind.main_file}")

    def undoing(self, *words: str) -> str:
        """Return the remedy for an entry that has to go from the config: a command, or else an edit."""
        return "take it out of the config" if self.has_several_faults else f"run {spelled(*words)}"

    def breach(self, rule: PolicyRule, key: Key, fault: str, remedy: str | None = None) -> Problem:
        """Report a component that breaks a rule. Without another remedy, it has to go."""
        if remedy is None and key.source and not self.is_proposed and not self.config.is_fixed(key):
            remedy = self.undoing("remove", str(key))
        return rule.denies(fault, self.place_of(key), remedy).about(key)

    def unmanaged_breach(self, rule: PolicyRule, found: Unmanaged, fault: str, remedy: str | None = None) -> Problem:
        """Report something hand-written that breaks a rule. Without another remedy, it has to go."""
        is_exported = self._finder.is_in_export(found)
        if is_exported:
            remedy = "export that folder again, or delete it there"
        problem = rule.denies(f"{_subject(found)} {fault}", found.at, remedy or "delete it there").about(_key_of(found))
        # An export can follow the lock only after the lock has changed, so only `check` fails for what it holds.
        is_put_off = self.attempt.is_moving_in or (is_exported and not self.attempt.is_checking)
        return problem.as_warning() if is_put_off else problem

    def how_to_import(self, found: Unmanaged) -> str | None:
        """Return the remedy that keeps something hand-written, or None if it can only be deleted."""
        if is_content(self.workspace, found.scope):
            name = join(found.scope, found.place.partition("/")[0])
            return f"a client that starts in `{found.scope}` loads it, so rename `{name}` or delete it there"
        # An opencode plugin is a program.
        is_program = found.kind is HOOKS and found.entry is None
        breaks_another_rule = sum(_is_about(found, problem) for problem in self.found) > 1
        if not found.is_movable or is_program or breaks_another_rule or self.attempt.is_moving_in:
            return None
        if found.kind is None:
            return f"take it into the lock with {spelled('import', '--from', 'claude')}, then delete it there"
        remedy = f"move it into the lock with {spelled('import', '--from', 'project')}, or delete it there"
        if found.kind is SKILL and self.declared_name(found) != found.name:
            return f"give its folder and its `name` the same name, then {remedy}"
        return remedy


def _subject(found: Unmanaged) -> str:
    if found.entry and found.kind is HOOKS:
        return f"the hand-written `{found.name}` hook in `{found.path}`"
    if found.entry and found.entry.in_list:
        return f"the hand-written entry of `{found.name}` in `{found.path}`"
    noun = "program" if found.kind is HOOKS else found.word
    return f"the hand-written {noun} `{found.name}` in `{found.path}`"


def _is_about(found: Unmanaged, problem: Problem) -> bool:
    """Return True if the problem is about this hand-written component.

    The breach of a namesake has the key of the required component, and the place of the namesake.
    """
    is_at_its_file = found.entry is None and problem.file == found.at.file
    return is_at_its_file or problem.key == _key_of(found)


def _key_of(found: Unmanaged) -> str:
    return f"{found.path}#{found.name}" if found.entry else found.path
