"""A component, the key that names it, and what each kind of component has to say for itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import total_ordering
from posixpath import basename
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Problem, failure, suggest
from plugin_loom.base.trees import GitObject, Tree
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.model import Cost, Inputs

Record = dict[str, Any]
"""A component as the lock holds it."""


@total_ordering
@dataclass(frozen=True)
class Key:
    """Written `source/name` for a skill and `source/prefix:name` for other kinds. A local skill has no source."""

    source: str | None
    kind: "Kind"
    name: str
    folder: str = ""
    """That a local skill is for, if not the root. It is then written `./folder/name`, as no source's id can be."""

    @property
    def entry(self) -> str:
        """As it is written within its source."""
        return self.kind.prefix + self.name

    @property
    def path(self) -> str:
        """For a file or folder that stands for it. Windows allows no colon there."""
        return str(self).replace(":", ".")

    @property
    def subject(self) -> str:
        """How a message starts that is about it."""
        if self.source is None:
            return f"local {self.kind.noun} `{self}`"
        return f"{self.kind.noun} `{self}`"

    def __str__(self) -> str:
        if self.folder:
            return f"./{self.folder}/{self.entry}"
        return f"{self.source}/{self.entry}" if self.source else self.entry

    def __lt__(self, other: "Key") -> bool:
        return str(self) < str(other)


@dataclass(frozen=True)
class Component:
    """One thing that a scope can switch on, with its overlay applied."""

    key: Key
    inputs: Inputs
    files: Tree
    origin: str | None = None
    """Its path in the repository."""
    cost: Cost | None = None
    """None for a kind that is not in the prompt."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """What a client's settings get, for a kind that is not made of files alone."""
    forms: Tree = field(default_factory=Tree)
    """By the name of the `Form`. The lock has their hashes, so that output can be checked without the source."""
    description: str = field(default="", compare=False)
    siblings: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of the skills that it expects beside itself."""
    plugin_folder: str = ""
    """In the source, for one that runs from its plugin's files."""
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


@dataclass(frozen=True)
class Form:
    """A component rewritten as one file, for a client that cannot take it as it is."""

    name: str
    kinds: tuple["Kind", ...]
    render: Callable[[Component], bytes]


@dataclass(frozen=True)
class Candidate:
    """Something that a source offers, as far as is known without building it."""

    kind: "Kind"
    name: str
    location: str
    """Where its kind finds it. For a skill, its folder."""
    description: str
    cost: Cost | None = None
    config: Any = None
    allowed_tools: str = ""

    @property
    def path(self) -> str:
        return self.location or "."

    def chars_as(self, name: str) -> int:
        """Its listing cost under the name that the project gives it."""
        return len(name) + len(self.description)


@dataclass(frozen=True)
class Naming:
    """The active components of one source."""

    keys: Mapping[tuple["Kind", str], Key] = field(default_factory=dict)
    """By kind and location."""
    scopes: Mapping[Key, frozenset[str]] = field(default_factory=dict)
    """Those that add each."""
    kinds: Sequence["Kind"] = ()

    def is_always_beside(self, key: Key, folder: str) -> bool:
        """Whether the skill in a folder lands beside `key` in every scope, under that folder's name."""
        other = self.keys.get((key.kind, folder))
        if other is None or other.name != basename(folder):
            return False
        return self.scopes.get(key, frozenset()) <= self.scopes[other]


@dataclass(frozen=True)
class Draft:
    """What a kind builds a component from. A local skill has no snapshot."""

    key: Key
    inputs: Inputs
    files: Tree
    """Upstream's, with the overlay applied."""
    location: str
    snapshot: Snapshot | None = None
    warnings: list[Problem] = field(default_factory=list)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The keys of its entry that the config replaces."""
    naming: Naming = field(default_factory=Naming)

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
        """For the kinds that only a source has."""
        assert self.snapshot
        return self.snapshot


@dataclass(frozen=True)
class Flag:
    """Something in an update that deserves a second look."""

    key: str
    kind: str
    path: str = ""
    old: str | None = None
    new: str | None = None


class Kind(ABC):
    """One module for each kind says how it is found, built, locked and described. `kinds.KINDS` lists them."""

    word: str
    """What JSON calls it."""
    noun: str
    """What messages call it."""
    prefix: str
    """What stands before its name in the config."""
    section: str
    """The key under which the lock and JSON list them."""
    option: str
    """The option of `add` that selects one."""
    unknown: str
    ambiguous: str
    duplicate: str
    """These three are problem codes."""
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
        """Why the config cannot select one by this name."""

    @abstractmethod
    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        """What a listing shows. A name appears more than once only where it is ambiguous."""

    @abstractmethod
    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        """The location of the one that the config selects by a name. Fails with `unknown` or `ambiguous`."""

    @abstractmethod
    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        """Never fails on its content: that matters only once it is selected, and an overlay may mend it."""

    @abstractmethod
    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        """The files that it is made of, not yet fetched."""

    @abstractmethod
    def build(self, draft: Draft) -> Component: ...

    @abstractmethod
    def to_lock(self, component: Component) -> Record: ...

    @abstractmethod
    def from_lock(self, key: Key, record: Record) -> Component: ...

    @abstractmethod
    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        """What an update changes that deserves a second look. Both have the files that upstream has."""

    def upstream(self, snapshot: Snapshot, location: str) -> Tree:
        return snapshot.load(self.objects(snapshot, location), location)

    def version(self, snapshot: Snapshot, location: str) -> object:
        """What tells one version from another, without fetching the files."""
        return self.objects(snapshot, location)

    def shown(self, component: Component) -> Tree:
        """What `diff` compares."""
        return component.files

    def summary(self, component: Component) -> str:
        """One line for `list`."""
        return component.description

    def main_path(self, location: str) -> str:
        """The file in the source that `describe` reads."""
        return location

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        """The locations of those that a plugin has."""
        return []

    def member_name(self, plugin: Plugin, name: str) -> str:
        """The name that one gets through `plugin:`."""
        return name

    def name_at(self, location: str) -> str:
        """The name that its location alone suggests."""
        return basename(location)

    def is_named_in(self, text: str, name: str) -> bool:
        """Whether a text of the same plugin relies on the one of that name, without saying of which plugin."""
        return False

    def check(self, snapshot: Snapshot, location: str, settings: Mapping[str, Any]) -> None:
        """Fails for one that could never be built, even while no scope activates it."""
        return

    def plugin_files(self, component: Component) -> Tree:
        """Those that it needs in the project's copy of its plugin, by path from the top of the source."""
        return Tree()

    def runs(self, component: Component) -> list[str]:
        """What a client would start by itself for it."""
        return []

    def only_match(self, snapshot: Snapshot, typed: str, locations: Sequence[str], known: Iterable[str]) -> str:
        """For `find`. `known` are the names to suggest."""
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
