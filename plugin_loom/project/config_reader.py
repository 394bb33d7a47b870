"""From the layers of a project and its bases to one `Config`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from plugin_loom.base.errors import NOWHERE, Place, PluginLoomError, Problem, error, suggest
from plugin_loom.base.filenames import AGENT_FILE, HOME, UNTRACKED
from plugin_loom.base.paths import clean_path, is_within_any, join
from plugin_loom.base.patterns import is_pattern
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Key
from plugin_loom.kinds.known import parse_entry, parse_key
from plugin_loom.kinds.server import SERVER
from plugin_loom.project.accepted import Accepted
from plugin_loom.project.bases import amended, sparing
from plugin_loom.project.config import Budget, Config, TargetChoice
from plugin_loom.project.groups import Group
from plugin_loom.project.layer import Layer
from plugin_loom.project.personal import LINK_HINT
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.project.source import Alias, ConfigEntry, MarketplaceEntry, Override, ServerKeys, Source

Data = Mapping[str, Any]
Steps = tuple[str | int, ...]
_NOTHING = Config({}, AGENT_FILE, {}, (), False, Budget(None, None, None, NOWHERE), ())


def combined(layers: Sequence[Layer]) -> Config:
    """Combine the bases in order, then the project's own."""
    config = _NOTHING
    for layer in layers:
        config = _Reader(layer, config).config()
    return config


class _Reader:
    """Turns data that fits the schema into values, and finds what a schema cannot."""

    def __init__(self, layer: Layer, earlier: Config) -> None:
        self.layer = layer
        self.at = layer.at
        self.earlier = earlier
        self.problems: list[Problem] = []
        self.fatal: list[Problem] = []

    def config(self) -> Config:
        data = self.layer.data
        earlier = self.earlier
        sources = self.sources(data.get("sources") or [])
        self.add_project_core(sources, data.get("core") or [])
        overrides = self.overrides(sources, data.get("overrides") or {})
        targets = [self.target(entry, index) for index, entry in enumerate(data.get("targets") or [])]
        own = {(target.name, target.path) for target in targets}
        inherited = [target for target in earlier.targets if (target.name, target.path) not in own]
        root_agent_file = self.project_path(data.get("rootAgentFile") or AGENT_FILE, self.at("rootAgentFile"))
        if self.fatal:
            raise PluginLoomError(*self.fatal, *self.problems)
        bases = [self.layer.base] if self.layer.base else []
        policy = (*earlier.policy, *self.layer.rules)
        overridden = frozenset({*earlier.overrides, *overrides})
        return Config(
            sources={name: replace(source, policy=policy, overridden=overridden) for name, source in sources.items()},
            root_agent_file=root_agent_file,
            overrides={**earlier.overrides, **overrides},
            targets=(*inherited, *targets),
            commit_targets=bool(data.get("commitTargets")),
            budget=self.budget(data.get("budget") or {}),
            problems=(*earlier.problems, *self.problems),
            accepted=(*earlier.accepted, *self.accepted(data.get("accept") or {})),
            bases=(*earlier.bases, *bases),
            policy=policy,
            sources_as_of={**earlier.sources_as_of, self.layer.file: sources},
        )

    def sources(self, listed: list[Data]) -> dict[str, Source]:
        inherited = {name: sparing(source, self.layer.file) for name, source in self.earlier.sources.items()}
        sources = dict(inherited)
        for index, data in enumerate(listed):
            source = self.source(data, index)
            if self.layer.base:
                source = self.layer.base.lend(source)
            at = self.at("sources", index, "id")
            if source.id in inherited:
                source = amended(inherited.pop(source.id), source, data)
            elif source.id.casefold() in map(str.casefold, sources):
                self.fatal.append(error("config-invalid", f"two sources have the id `{source.id}`", at, "rename one"))
            elif not data.keys() & {"repo", "folder", "servers"}:
                message = f"source `{source.id}` has no `repo`, and no base has a source of that id"
                hint = suggest(source.id, self.earlier.sources, "sources of the bases")
                self.fatal.append(error("config-invalid", message, at, hint))
            sources[source.id] = source
        return sources

    def source(self, data: Data, index: int) -> Source:
        name = data["id"]
        here = ("sources", index)
        if "repo" in data:
            self.fatal += check_repo(data["repo"], self.at(*here, "repo"))
        if "marketplace" in data:
            self.fatal += check_repo(data["marketplace"]["repo"], self.at(*here, "marketplace"))
        self.fatal += check_ref(data.get("ref"), self.at(*here, "ref"))
        path = self.subfolder(data, self.at(*here, "path"))
        core = self.entries(name, data.get("core"), (*here, "core"))
        catalogs = {
            catalog: self.entries(name, listed, (*here, "catalogs", catalog))
            for catalog, listed in (data.get("catalogs") or {}).items()
        }
        aliases = {
            parse_entry(name, alias): Alias(target, self.at(*here, "aliases", alias))
            for alias, target in (data.get("aliases") or {}).items()
        }
        return Source(
            id=name,
            repo=data.get("repo", ""),
            ref=data.get("ref"),
            path=path,
            core=core,
            catalogs=catalogs,
            aliases=aliases,
            allow_hidden_text=bool(data.get("allowHiddenText")),
            exclude=self.patterns(data.get("exclude"), (*here, "exclude")),
            keep=self.patterns(data.get("keep"), (*here, "keep")),
            servers=self.server_keys(data, here),
            plugin_settings=dict(data.get("settings") or {}),
            optional_hooks=bool(data.get("optionalHooks")),
            allow_env=tuple(data.get("allowEnv") or ()),
            groups=tuple(self.groups(data, here)),
            folder=self.folder(data, here),
            listed_in=MarketplaceEntry(**data["marketplace"]) if "marketplace" in data else None,
            index=index,
            at=self.at(*here, "folder" if "folder" in data else "repo"),
            ref_at=self.at(*here, "ref" if "ref" in data else "repo"),
        )

    def folder(self, data: Data, here: Steps) -> str:
        if "folder" not in data:
            return ""
        for key in sorted(data.keys() & {"repo", "ref"}):
            message = f"source `{data['id']}` has a `folder`, which is read as it is, so it cannot have a `{key}`"
            self.fatal.append(error("config-invalid", message, self.at(*here, key), "keep one of the two"))
        typed = data["folder"]
        path = clean_path(typed)
        if path is None or path == "." or typed.startswith("~") or is_within_any(path, (HOME,)):
            message = f"the `folder` of source `{data['id']}` must lie below the project root, outside `{HOME}`"
            self.fatal.append(error("unsafe-path", message, self.at(*here, "folder"), LINK_HINT))
        return path or typed

    def patterns(self, listed: list[str] | None, where: Steps) -> tuple[str, ...]:
        for index, line in enumerate(listed or []):
            if not is_pattern(line):
                hint = "write it as a line of `.gitignore`, with `/` between folders"
                self.fatal.append(error("config-invalid", f"`{line}` is not a pattern", self.at(*where, index), hint))
        return tuple(listed or ())

    def accepted(self, listed: Mapping[str, str | list[str] | None]) -> Iterator[Accepted]:
        for code, keys in listed.items():
            if isinstance(keys, str):
                yield Accepted(code, keys, self.at("accept", code))
                continue
            for index, key in enumerate(keys or []):
                yield Accepted(code, key, self.at("accept", code, index))

    def subfolder(self, data: Data, at: Place) -> str:
        path = clean_path(data.get("path") or ".")
        if path is None:
            message = f"the `path` of source `{data['id']}` leaves the repository"
            self.fatal.append(error("unsafe-path", message, at, "give a subfolder, such as `skills`"))
        return join(path or "")

    def entries(self, source: str, listed: list[str] | None, where: Steps) -> tuple[ConfigEntry, ...]:
        entries = [
            ConfigEntry(parse_entry(source, text), self.at(*where, index))
            for index, text in enumerate(listed or [])
            if not Group.is_written_as(text)
        ]
        return tuple(entry for entry in entries if self.is_well_named(entry))

    def add_project_core(self, sources: dict[str, Source], listed: list[str]) -> None:
        """Add each entry of the top-level `core` to its source, before the source's own entries."""
        for index, text in reversed(list(enumerate(listed))):
            entry = ConfigEntry(parse_key(text), self.at("core", index))
            if not self.has_source(entry, sources):
                continue
            source = sources[str(entry.key.source)]
            if Group.is_written_as(entry.key.entry):
                sources[source.id] = replace(source, groups=(Group(entry.key.entry, entry.at), *source.groups))
            elif self.is_well_named(entry):
                sources[source.id] = replace(source, core=(entry, *source.core))

    def overrides(self, sources: Mapping[str, Source], listed: Mapping[str, Data]) -> dict[Key, Override]:
        overrides = {}
        for text, data in listed.items():
            entry = ConfigEntry(parse_key(text), self.at("overrides", text))
            if self.has_source(entry, sources) and self.is_well_named(entry) and self.takes_overlays(entry):
                path = self.project_path(data["path"], self.at("overrides", text, "path"))
                override = Override(entry.key, entry.at, data["mode"], path, data.get("reason"))
                base = self.layer.base
                if base:
                    files = base.files.overlays.get(text, Tree())
                    override = replace(override, path=f"{base.id}/{base.inner(path)}", files=files)
                overrides[entry.key] = override
        return overrides

    def target(self, entry: str | Data, index: int) -> TargetChoice:
        at = self.at("targets", index)
        if isinstance(entry, str):
            return TargetChoice(entry, None, at)
        return TargetChoice(None, self.project_path(entry["path"], at), at)

    def has_source(self, entry: ConfigEntry, sources: Mapping[str, Source]) -> bool:
        if entry.key.source in sources:
            return True
        hint = suggest(entry.key.source or "", sources, "sources")
        self.problems.append(error("unknown-source", f"`{entry.key}` names no source", entry.at, hint))
        return False

    def is_well_named(self, entry: ConfigEntry) -> bool:
        problem = entry.key.kind.name_problem(entry.key)
        if problem:
            self.problems.append(problem.located(entry.at))
        return problem is None

    def takes_overlays(self, entry: ConfigEntry) -> bool:
        if entry.key.kind.takes_overlays:
            return True
        message = f"{entry.key.subject} cannot have an override, as it has no text to change"
        self.problems.append(error("config-invalid", message, entry.at))
        return False

    def project_path(self, text: str, at: Place) -> str:
        path = clean_path(text)
        if path is None or path == "." or is_within_any(path, UNTRACKED):
            hint = "give a path below the project root, outside `.git` and the generated folders"
            self.fatal.append(error("unsafe-path", f"`{text}` is not a place for the project's files", at, hint))
        return path or text

    def groups(self, data: Data, here: Steps) -> Iterator[Group]:
        lists: dict[str | None, list[str] | None] = {None: data.get("core"), **(data.get("catalogs") or {})}
        for catalog, listed in lists.items():
            where = ("core",) if catalog is None else ("catalogs", catalog)
            for index, text in enumerate(listed or []):
                if Group.is_written_as(text):
                    yield Group(text, self.at(*here, *where, index), catalog)

    def server_keys(self, data: Data, here: Steps) -> dict[Key, ServerKeys]:
        return {
            Key(data["id"], SERVER, name): ServerKeys(values, self.at(*here, "servers", name))
            for name, values in (data.get("servers") or {}).items()
        }

    def budget(self, data: Data) -> Budget:
        earlier = self.earlier.budget
        if not data and (earlier.chars or earlier.skills or earlier.rule_chars):
            return earlier
        return Budget(
            data.get("chars") or earlier.chars,
            data.get("skills") or earlier.skills,
            data.get("ruleChars") or earlier.rule_chars,
            self.at("budget"),
        )
