"""A component, the key that names it, and what each kind of component has to say for itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import total_ordering
from posixpath import basename
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Problem, failure, suggest
from plugin_loom.base.trees import GitObject, Tree
from plugin_loom.base.values import frozen
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.model import Cost, Inputs

Record = dict[str, Any]
"""A component as the lock holds it."""


@total_ordering
@frozen
class Key:
    """The name of a component in a project: `source/name` for a skill, and `source/prefix:name` for other kinds.

    A local skill has no source.
    """

    source: str | None
    kind: "Kind"
    name: str
    folder: str = ""
    """The subfolder that a local skill is for. It is then written `./folder/name`, as no source's id can be."""

    @property
    def entry(self) -> str:
        """The key without its source, as a `core` or a catalog lists it."""
        return self.kind.prefix + self.name

    @property
    def path(self) -> str:
        """The key as a name for a file or folder. Windows allows no colon there."""
        return str(self).replace(":", ".")

    @property
    def subject(self) -> str:
        """How a message starts that is about it."""
        if self.source is None:
            return f"local {self.kind.noun} `{self}`"
        return f"{self.kind.noun} `{self}`"

    def shares_name_with(self, other: "Key") -> bool:
        """Return True if one scope cannot have both, because a client would take them for one."""
        return (self.kind.namespace, self.name) == (other.kind.namespace, other.name)

    def __str__(self) -> str:
        if self.folder:
            return f"./{self.folder}/{self.entry}"
        return f"{self.source}/{self.entry}" if self.source else self.entry

    def __lt__(self, other: "Key") -> bool:
        return str(self) < str(other)


@frozen
class Component:
    """One thing that a scope can switch on, with its overlay applied."""

    key: Key
    inputs: Inputs
    files: Tree
    origin: str | None = None
    """The component's path in its repository."""
    cost: Cost | None = None
    """The context cost, or None for a kind that is not in the prompt."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """What a client's settings get, for a kind that is not made of files alone."""
    forms: Tree = field(default_factory=Tree)
    """The component's rewritten files, by the name of the `Form`.

    The lock has their hashes, so that output can be checked without the source.
    """
    description: str = field(default="", compare=False)
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The keys of its frontmatter that a client has to account for. The lock does not have them."""
    servers: Sequence["Component"] = field(default=(), compare=False)
    """The project's servers, for a subagent whose list of tools depends on them."""
    siblings: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of the skills that it expects beside itself."""
    plugin_folder: str = ""
    """For a component that runs from its plugin's files, this is the plugin's folder in the source."""
    data_folder: str = field(default="", compare=False)
    """The folder for its plugin's data, if its text names that."""
    mentions: frozenset[Key] = field(default=frozenset(), compare=False)
    """The others of its source that its text names, selected or not."""
    rewrites: Mapping[str, str] = field(default_factory=dict, compare=False)
    """What upstream has for each piece of text that was put in."""

    @property
    def kind(self) -> "Kind":
        return self.key.kind

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def chars(self) -> int:
        return self.cost.chars if self.cost else 0


@frozen
class Form:
    """A component rewritten as one file, for a client that cannot take it as it is."""

    name: str
    kinds: tuple["Kind", ...]
    render: Callable[[Component], bytes]
    is_needed: Callable[[Component], bool] = lambda _: True

    def is_for(self, component: Component) -> bool:
        return component.kind in self.kinds and self.is_needed(component)


@frozen
class Candidate:
    """Something that a source offers, as far as is known without building it."""

    kind: "Kind"
    name: str
    location: str
    """The place where its kind finds it in the source. For a skill, its folder."""
    description: str
    cost: Cost | None = None
    config: Any = field(default=None, hash=False)
    allowed_tools: str = ""

    @property
    def path(self) -> str:
        return self.location or "."

    def chars_as(self, name: str) -> int:
        """Return the listing cost under the name that the project gives the component."""
        if not self.kind.is_listed:
            return self.cost.chars if self.cost else 0
        return len(name) + len(self.description)


@frozen
class Naming:
    """The active components of one source."""

    keys: Mapping[tuple["Kind", str], Key] = field(default_factory=dict)
    """The key of each component, by its kind and location."""
    scopes: Mapping[Key, frozenset[str]] = field(default_factory=dict)
    """The scopes that add each component."""
    kinds: Sequence["Kind"] = ()

    def is_always_beside(self, key: Key, folder: str) -> bool:
        """Return whether the skill in a folder lands beside `key` in every scope, under that folder's name."""
        other = self.keys.get((key.kind, folder))
        if other is None or other.name != basename(folder):
            return False
        return self.scopes.get(key, frozenset()) <= self.scopes[other]


@frozen
class Readers:
    """Who reads a project's skills, which decides how their paths are spelled."""

    has_other_clients: bool = True
    """Whether there is a target beside Claude Code."""
    is_global: bool = False


@frozen
class Draft:
    """What a kind builds a component from. A local skill has no snapshot."""

    key: Key
    inputs: Inputs
    files: Tree
    """These are upstream's files, with the overlay applied."""
    location: str
    snapshot: Snapshot | None = None
    warnings: list[Problem] = field(default_factory=list)
    replaced_keys: Mapping[str, Any] = field(default_factory=dict)
    """The keys of its entry that the config replaces."""
    naming: Naming = field(default_factory=Naming)
    readers: Readers = Readers()

    @property
    def origin(self) -> str:
        if self.snapshot is None:
            return self.location
        return self.snapshot.origins(self.location)[0] or "."

    @property
    def allows_hidden_text(self) -> bool:
        return self.snapshot is not None and self.snapshot.pin.allow_hidden_text

    @property
    def source(self) -> Snapshot:
        """The snapshot, for the kinds that cannot be local."""
        assert self.snapshot
        return self.snapshot


@frozen
class Flag:
    """Something in an update that deserves a second look."""

    key: str
    kind: str
    path: str = ""
    old: str | None = None
    new: str | None = None


class Kind(ABC):
    """One module for each kind says how it is found, built, locked and described. `kinds/known.py` lists them."""

    word: str
    """The kind's name in JSON."""
    noun: str
    """The kind's name in messages."""
    prefix: str
    """What stands before its name in the config."""
    section: str
    """The key under which the lock and JSON list them."""
    option: str
    """The option of `add` that selects one."""
    unknown: str
    ambiguous: str
    duplicate: str
    """`unknown`, `ambiguous` and `duplicate` are the codes of the problems with a name."""
    main_file = ""
    """The name of the Markdown file that agents read, in a kind that is a document."""
    is_document = False
    """Whether a component is text that agents read. Otherwise it is an entry in a client's config, which runs."""
    is_listed = False
    """Whether its name and description are in every prompt, so that it has a context cost."""
    takes_overlays = False
    may_be_global = False
    may_be_personal = False
    """Whether one checkout may link it or leave it out. That needs files which the team does not share."""
    is_user_only = False
    """Whether the model is not offered a component, unless its author says that it should be."""
    offers_tools = False
    """Whether text can name its tools, as in `mcp__NAME__tool`."""
    package_folder: str | None
    """The folder of the package that holds each component. None means that a manifest of the package lists them."""
    package_suffix = ""
    """With a suffix, a component is one file in that folder. Otherwise it is a folder."""
    comes_with_plugin = False
    """Whether `plugin:` and patterns select it. What a client would run by itself must be named."""

    def __repr__(self) -> str:
        return self.word

    @property
    def namespace(self) -> str:
        """Two components of one scope cannot have the same name in the same namespace."""
        return self.word

    @abstractmethod
    def name_problem(self, key: Key) -> Problem | None:
        """Say why the config cannot select a component by this name."""

    @abstractmethod
    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        """Return what a listing shows. A name appears more than once only where it is ambiguous."""

    @abstractmethod
    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        """Return the location of the component that the config selects by a name.

        Fails with `unknown` or `ambiguous`.
        """

    @abstractmethod
    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        """Describe the component at a location.

        Bad content is no failure here: it matters only once the component is selected, and an overlay may mend it.
        """

    @abstractmethod
    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        """Return the files that it is made of, not yet fetched."""

    @abstractmethod
    def build(self, draft: Draft) -> Component: ...

    @abstractmethod
    def to_lock(self, component: Component) -> Record: ...

    @abstractmethod
    def from_lock(self, key: Key, record: Record) -> Component: ...

    @abstractmethod
    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        """Flag what an update changes that deserves a second look. Both have the files that upstream has."""

    def upstream(self, snapshot: Snapshot, location: str) -> Tree:
        return snapshot.load(self.objects(snapshot, location), location)

    def version(self, snapshot: Snapshot, location: str) -> object:
        """Return what tells one version from another, without fetching the files."""
        return self.objects(snapshot, location)

    def shown(self, component: Component) -> Tree:
        """Return the files that `diff` compares."""
        return component.files

    def summary(self, component: Component) -> str:
        """Describe a component in one line, for `list`."""
        return component.description

    def main_path(self, location: str) -> str:
        """Return the file in the source that `describe` reads."""
        return location

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        """Return the locations of a plugin's components of this kind."""
        return []

    def left_behind(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        """Return the names of what lies in a plugin's folder, but is not loaded by the plugin's own client."""
        return []

    def member_name(self, plugin: Plugin, name: str) -> str:
        """Return the name that a component gets through `plugin:`."""
        return name

    def name_at(self, location: str) -> str:
        """Return the name that its location alone suggests."""
        return basename(location)

    def is_named_in(self, text: str, name: str) -> bool:
        """Return whether a text of the same plugin relies on the component of that name, without naming the plugin."""
        return False

    def check(self, snapshot: Snapshot, location: str, replaced_keys: Mapping[str, Any]) -> None:
        """Fail if a component could never be built. This runs even while no scope activates the component."""
        return

    def plugin_files(self, component: Component) -> Tree:
        """Return the files that a component needs in the project's copy of its plugin, by path from the top of the
        source.
        """
        return Tree()

    def keys(self, component: Component) -> Mapping[str, Any]:
        """Return each key of a component that a client has to account for, in the usual spelling."""
        return {**component.config, **component.fields}

    def runs(self, component: Component) -> list[str]:
        """Return what a client would start by itself for it."""
        return []

    def only_match(self, snapshot: Snapshot, typed: str, locations: Sequence[str], known: Iterable[str]) -> str:
        """Return the only location, or fail because there is none or several. `known` are the names to suggest."""
        if len(locations) == 1:
            return locations[0]
        if not locations:
            message = f"{snapshot.subject} has no {self.noun} `{typed}` at {snapshot.pin}"
            raise failure(self.unknown, message, hint=suggest(typed, known, self.section))
        alias = ": ".join(yamltree.scalar(text, flow=True) for text in (self.prefix + typed, locations[0]))
        message = f"{snapshot.subject} has {len(locations)} {self.noun}s that `{typed}` could mean"
        raise failure(
            self.ambiguous, message, hint=f"choose one by its path: `aliases: {{{alias}}}`", details=locations
        )


def shown_of(component: Component | None) -> Tree:
    return component.kind.shown(component) if component else Tree()
