"""plugin-loom.yaml as a value, and as YAML."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Place, Problem, failure, suggest
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.once import cached_property
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.project.accepted import Accepted
from plugin_loom.project.bases import Base
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.source import ConfigEntry, Override, Source

_CAUSES = (
    (r"^<{7} ", "conflict markers", "resolve the merge conflict in it"),
    (r"^```", "a Markdown code fence", "delete the lines that start with ```"),
    (r"^[ \w-]*:?\xa0", "a no-break space, as text copied from a web page can", "type plain spaces instead"),
)


@frozen
class TargetChoice:
    """A built-in target by name, or else a folder."""

    name: str | None
    path: str | None
    at: Place


@frozen
class Budget:
    chars: int | None
    skills: int | None
    rule_chars: int | None
    at: Place


@frozen
class Config:
    sources: Mapping[str, Source]
    root_agent_file: str
    overrides: Mapping[Key, Override]
    targets: tuple[TargetChoice, ...]
    commit_targets: bool
    budget: Budget
    problems: tuple[Problem, ...]
    """Mistakes that leave the rest of the config usable. The entries that they concern are left out."""
    accepted: tuple[Accepted, ...] = ()
    bases: tuple[Base, ...] = ()
    policy: tuple[PolicyRule, ...] = ()
    sources_as_of: Mapping[str | None, Mapping[str, Source]] = field(default_factory=dict)
    """The sources as each config file leaves them, before a later one has changed them."""

    @cached_property
    def core(self) -> list[ConfigEntry]:
        return [entry for source in self.sources.values() for entry in source.core]

    @cached_property
    def catalogs(self) -> Mapping[str, tuple[ConfigEntry, ...]]:
        """The entries of each catalog, by `source/catalog`."""
        catalogs = {}
        for source in self.sources.values():
            for name, entries in source.catalogs.items():
                catalogs[f"{source.id}/{name}"] = entries
        return catalogs

    @property
    def selected(self) -> list[Key]:
        return sorted(key for source in self.sources.values() for key in source.selected)

    @cached_property
    def selected_by_file(self) -> Mapping[str | None, set[str]]:
        """The keys that each config file selects, with the ids of their sources."""
        keys: dict[str | None, set[str]] = defaultdict(set)
        for entries in (self.core, *self.catalogs.values()):
            for entry in entries:
                keys[entry.at.file] |= {str(entry.key), str(entry.key.source)}
        return keys

    def is_fixed(self, key: Key) -> bool:
        """Return True if a base requires a component. The project may not change it, so no hint should propose that."""
        if not self.policy:
            return False
        # Most projects have no policy, and need not load this.
        from plugin_loom.project.required import required_by

        return any(key in required_by(base.file, self) for base in self.bases)

    @property
    def repositories(self) -> list[Source]:
        """The sources that have a pin."""
        return [source for source in self.sources.values() if source.repo]

    def pinned(self, only: str | None) -> list[Source]:
        """Return the source or base that a command names, or else all whose pins it can move."""
        bases = {base.id: base.source for base in self.bases}
        if only is None:
            return [*bases.values(), *(source for source in self.repositories if not source.held)]
        if only in bases:
            return [bases[only]]
        if only not in self.sources:
            hint = suggest(only, [*self.sources, *bases], "sources")
            raise failure("unknown-source", f"there is no source `{only}`", hint=hint)
        source = self.sources[only]
        if not source.repo:
            raise failure("unknown-source", f"source `{only}` has no repository, and so no pin", source.at)
        return [source]

    @property
    def folders(self) -> list[str]:
        """The folders of the project that are sources."""
        return [source.folder for source in self.sources.values() if source.folder]

    @property
    def own_overrides(self) -> list[Override]:
        """The overrides whose overlays are files of the project."""
        return [override for override in self.overrides.values() if override.files is None]

    def has_target(self, name: str) -> bool:
        return any(target.name == name for target in self.targets)

    def keep_of(self, source: str | None) -> tuple[str, ...]:
        return self.sources[source].keep if source and source in self.sources else ()

    def overrides_of(self, source: Source) -> list[Override]:
        return [override for override in self.overrides.values() if override.key.source == source.id]

    def source(self, name: str | None) -> Source:
        if name is None or name not in self.sources:
            hint = suggest(name or "", self.sources, "sources")
            raise failure("unknown-source", f"there is no source `{name}`", hint=hint)
        return self.sources[name]


def parse_yaml(text: str) -> yamltree.Node:
    try:
        return yamltree.parse(text)
    except yamltree.YamlError as bad:
        at = Place(CONFIG, bad.line)
        if bad.too_large:
            raise failure("limit", f"{CONFIG} is past a limit: {bad}", at) from None
        refuse_known_causes(text)
        hint = "mend that line, or a bracket or quote above it"
        if bad.first_line:
            hint = "keep one, with the content of both"
        raise failure("config-syntax", f"{CONFIG} is not valid YAML: {bad.reason()}", at, hint) from None


def refuse_known_causes(text: str) -> None:
    """Name the real cause of a config that has failed, where the parser's own error would point away from it."""
    for pattern, cause, hint in _CAUSES:
        found = re.search(pattern, text, re.MULTILINE)
        if found:
            at = Place(CONFIG, text.count("\n", 0, found.start()) + 1)
            raise failure("config-syntax", f"{CONFIG} is not valid YAML: it has {cause}", at, hint) from None
