"""Reading plugin-loom.yaml."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from plugin_loom.base import schema, yamltree
from plugin_loom.base.errors import Place, PluginLoomError, Problem, error, failure, suggest
from plugin_loom.base.paths import is_safe, is_within_any
from plugin_loom.components import names
from plugin_loom.model import Pin, is_server
from plugin_loom.project.layout import AGENT_FILE, CONFIG, UNTRACKED
from plugin_loom.project.remote import check_ref, check_repo

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CAUSES = (
    (r"^<{7} ", "conflict markers", "resolve the merge conflict in it"),
    (r"^```", "a Markdown code fence", "delete the lines that start with ```"),
    (r"^[ \w-]*:?\xa0", "a no-break space, as text copied from a web page can", "type plain spaces instead"),
)


@dataclass(frozen=True)
class Pick:
    """A skill or server as the config names it."""

    source: str
    name: str
    at: Place

    @property
    def key(self) -> str:
        return f"{self.source}/{self.name}"


@dataclass(frozen=True)
class Source:
    id: str
    repo: str
    ref: str | None
    path: str
    core: tuple[Pick, ...]
    catalogs: Mapping[str, tuple[Pick, ...]]
    aliases: Mapping[str, Pick]
    allow_hidden_text: bool
    index: int
    at: Place
    ref_at: Place

    def pin(self, commit: str) -> Pin:
        return Pin(self.repo, self.ref, commit, self.path, self.allow_hidden_text)

    def alias_of(self, name: str) -> str | None:
        return self.aliases[name].name if name in self.aliases else None


@dataclass(frozen=True)
class Override:
    pick: Pick
    mode: Literal["extend", "patch", "replace"]
    path: str
    reason: str | None


@dataclass(frozen=True)
class TargetChoice:
    """A built-in target by name, or else a folder."""

    name: str | None
    path: str | None
    at: Place


@dataclass(frozen=True)
class Budget:
    chars: int | None
    skills: int | None
    at: Place


@dataclass(frozen=True)
class Config:
    sources: Mapping[str, Source]
    root_agent_file: str
    core: tuple[Pick, ...]
    """The project's own `core`, then each source's."""
    catalogs: Mapping[str, tuple[Pick, ...]]
    """By `source/catalog`."""
    overrides: Mapping[str, Override]
    targets: tuple[TargetChoice, ...]
    commit_targets: bool
    budget: Budget
    problems: tuple[Problem, ...]
    """Mistakes that leave the rest of the config usable. The entries that they concern are left out."""

    def has_target(self, name: str) -> bool:
        return any(target.name == name for target in self.targets)

    def picks(self, source: str) -> list[Pick]:
        """Every mention of one of a source's skills or servers in a `core` or a catalog."""
        groups = (self.core, *self.sources[source].catalogs.values())
        return [pick for group in groups for pick in group if pick.source == source]

    def source(self, name: str) -> Source:
        if name not in self.sources:
            raise failure("unknown-source", f"there is no source `{name}`", hint=suggest(name, self.sources, "sources"))
        return self.sources[name]


def parse_yaml(text: str) -> yamltree.Node:
    try:
        return yamltree.parse(text)
    except yamltree.YamlError as bad:
        if bad.too_large:
            raise failure("limit", f"{CONFIG} is past a limit: {bad}", Place(CONFIG, bad.line)) from None
        _refuse_known_causes(text)
        hint = (
            "keep one, with the content of both" if bad.first_line else "mend that line, or a bracket or quote above it"
        )
        message = f"{CONFIG} is not valid YAML: {bad.reason()}"
        raise failure("config-syntax", message, Place(CONFIG, bad.line), hint) from None


def _refuse_known_causes(text: str) -> None:
    """For a config that has failed: these give errors that point away from the cause."""
    for pattern, cause, hint in _CAUSES:
        if found := re.search(pattern, text, re.MULTILINE):
            at = Place(CONFIG, text.count("\n", 0, found.start()) + 1)
            raise failure("config-syntax", f"{CONFIG} is not valid YAML: it has {cause}", at, hint) from None


def read_config(text: str) -> Config:
    tree = parse_yaml(text.lstrip("\ufeff"))
    data = {} if tree.is_null else _typed(tree.data())
    if isinstance(data, dict) and isinstance(version := data.get("version"), int) and version > 1:
        at = Place(CONFIG, tree.line_of("version"))
        raise failure("config-version", f"{CONFIG} has version {version}", at, "upgrade plugin-loom, which reads 1")
    problems = [
        error("config-invalid", found.message, Place(CONFIG, tree.line_of(*found.path)), found.hint)
        for found in schema.violations("config", data)
    ]
    if problems:
        _refuse_known_causes(text)
        raise PluginLoomError(*sorted(problems, key=lambda problem: problem.line or 0))
    return _Reader(tree).config(data)


def _typed(data: Any) -> Any:
    """Every scalar is read as text; these few are not meant as text."""

    def convert(mapping: Any, key: str, kind: type) -> None:
        if isinstance(mapping, dict) and isinstance(text := mapping.get(key), str):
            if kind is bool:
                mapping[key] = _BOOLEANS.get(text.lower(), text)
            elif re.fullmatch(r"-?[0-9][0-9_]{0,17}", text):
                mapping[key] = int(text.replace("_", ""))

    if isinstance(data, dict):
        convert(data, "version", int)
        convert(data, "commitTargets", bool)
        convert(data.get("budget"), "chars", int)
        convert(data.get("budget"), "skills", int)
        for source in data["sources"] if isinstance(data.get("sources"), list) else []:
            convert(source, "allowHiddenText", bool)
    return data


def clean_path(text: str) -> str | None:
    """A relative path as people type it (`./a/`, `a\\b`), or None if it leaves its folder."""
    path = posixpath.normpath(text.replace("\\", "/"))
    return path if path == "." or is_safe(path) else None


class _Reader:
    """Turns data that fits the schema into values, and finds what a schema cannot."""

    def __init__(self, tree: yamltree.Node) -> None:
        self.tree = tree
        self.problems: list[Problem] = []
        self.fatal: list[Problem] = []

    def at(self, *path: str | int) -> Place:
        return Place(CONFIG, self.tree.line_of(*path))

    def config(self, data: Mapping[str, Any]) -> Config:
        sources: dict[str, Source] = {}
        first_uses: dict[str, int] = {}
        for index, entry in enumerate(data.get("sources") or []):
            if first_uses.setdefault(entry["id"].casefold(), index) != index:
                message = f"two sources have the id `{entry['id']}`"
                self.fatal.append(error("config-invalid", message, self.at("sources", index, "id"), "rename one"))
            sources[entry["id"]] = self.source(entry, index)
        core = [
            pick
            for index, key in enumerate(data.get("core") or [])
            for pick in self.reference(key, sources, self.at("core", index))
        ]
        overrides = {
            key: Override(pick, entry["mode"], self.path(entry["path"], "overrides", key, "path"), entry.get("reason"))
            for key, entry in (data.get("overrides") or {}).items()
            for pick in self.reference(key, sources, self.at("overrides", key))
        }
        targets = [
            TargetChoice(entry, None, self.at("targets", index))
            if isinstance(entry, str)
            else TargetChoice(None, self.path(entry["path"], "targets", index), self.at("targets", index))
            for index, entry in enumerate(data.get("targets") or [])
        ]
        root_agent_file = self.path(data.get("rootAgentFile") or AGENT_FILE, "rootAgentFile")
        if self.fatal:
            raise PluginLoomError(*self.fatal, *self.problems)
        budget = data.get("budget") or {}
        return Config(
            sources,
            root_agent_file,
            (*core, *(pick for source in sources.values() for pick in source.core)),
            {f"{s.id}/{name}": picks for s in sources.values() for name, picks in s.catalogs.items()},
            overrides,
            tuple(targets),
            bool(data.get("commitTargets")),
            Budget(budget.get("chars"), budget.get("skills"), self.at("budget")),
            tuple(self.problems),
        )

    def source(self, entry: Mapping[str, Any], index: int) -> Source:
        name, here = entry["id"], ("sources", index)
        self.fatal += check_repo(entry["repo"], self.at(*here, "repo"))
        self.fatal += check_ref(entry.get("ref"), self.at(*here, "ref"))
        if (path := clean_path(entry.get("path") or ".")) is None:
            message = f"the `path` of source `{name}` leaves the repository"
            self.fatal.append(
                error("unsafe-path", message, self.at(*here, "path"), "give a subfolder, such as `skills`")
            )

        def picks(listed: list[str] | None, *where: str | int) -> tuple[Pick, ...]:
            found = (Pick(name, item, self.at(*here, *where, n)) for n, item in enumerate(listed or []))
            return tuple(pick for pick in found if self.is_well_named(pick))

        return Source(
            name,
            entry["repo"],
            entry.get("ref"),
            "" if path in (None, ".") else str(path),
            picks(entry.get("core"), "core"),
            {key: picks(listed, "catalogs", key) for key, listed in (entry.get("catalogs") or {}).items()},
            {key: Pick(name, to, self.at(*here, "aliases", key)) for key, to in (entry.get("aliases") or {}).items()},
            bool(entry.get("allowHiddenText")),
            index,
            self.at(*here, "repo"),
            self.at(*here, "ref" if "ref" in entry else "repo"),
        )

    def reference(self, key: str, sources: Mapping[str, Source], at: Place) -> Iterator[Pick]:
        source, _, name = key.partition("/")
        if source not in sources:
            message = f"`{key}` names no source"
            self.problems.append(error("unknown-source", message, at, suggest(source, sources, "sources")))
        elif self.is_well_named(pick := Pick(source, name, at)):
            yield pick

    def is_well_named(self, pick: Pick) -> bool:
        if names.is_valid(pick.name) or ("/" not in pick.name and is_server(pick.name)):
            return True
        if is_server(pick.name.partition("/")[0]):
            message = f"`{pick.name}` cannot be selected: it is an MCP server with a `/` in its name"
            self.problems.append(error("skill-name", message, pick.at))
            return False
        better = names.slug(posixpath.basename(pick.name.rstrip("/"))) or "new-name"
        hint = (
            f"select it as `{better}`, if need be through `aliases: {{{better}: {yamltree.scalar(pick.name, True)}}}`"
        )
        if pick.name.startswith(f"{pick.source}/"):
            hint = f"within a source, write `{better}` without the source's id"
        self.problems.append(
            error("skill-name", f"`{pick.name}` cannot be a skill's name: {names.RULE}", pick.at, hint)
        )
        return False

    def path(self, text: str, *where: str | int) -> str:
        path = clean_path(text)
        if path is None or path == "." or is_within_any(path, UNTRACKED):
            hint = "give a path below the project root, outside `.git` and the generated folders"
            self.fatal.append(
                error("unsafe-path", f"`{text}` is not a place for the project's files", self.at(*where), hint)
            )
        return path or text
