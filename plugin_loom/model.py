"""The values that pass between layers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import basename, lineage
from plugin_loom.base.trees import File, Tree

Mode = Literal["shared", "extend", "patch", "replace", "local"]
SERVER_PREFIX = "mcp:"
ROOT_VARIABLE = "${PLUGIN_ROOT}"


def is_server(key: str) -> bool:
    return basename(key).startswith(SERVER_PREFIX)


def describe_scope(scope: str) -> str:
    return "the root scope" if scope == "." else f"scope `{scope}`"


def launch_line(config: Mapping[str, Any]) -> str:
    """A server's command, or its URL."""
    return " ".join(map(str, [config.get("command") or config.get("url"), *config.get("args", ())]))


@dataclass(frozen=True)
class Pin:
    """A source at one commit. The commit is empty where it could not be found out."""

    repo: str
    ref: str | None
    commit: str
    subfolder: str = ""
    allow_hidden_text: bool = False

    def __str__(self) -> str:
        if self.ref and self.commit.startswith(self.ref):
            return self.commit[:12]
        return f"{self.ref or 'HEAD'} ({self.commit[:12]})" if self.commit else self.ref or "HEAD"


@dataclass(frozen=True)
class Recipe:
    """All that a skill is built from. It is known without opening the source, so it tells when a lock is stale."""

    mode: Mode
    commit: str | None = None
    alias_of: str | None = None
    overlay: str | None = None


@dataclass(frozen=True)
class Cost:
    """`chars` of name and description are in every prompt; the body's estimated `tokens` only once it is used."""

    chars: int
    tokens: int


@dataclass(frozen=True)
class Skill:
    """A woven skill. Its key is `source/name`, or the bare name of a local one."""

    key: str
    origin: str
    recipe: Recipe
    cost: Cost
    files: Tree
    flat: File | None = None
    description: str = field(default="", compare=False)
    siblings: frozenset[str] = field(default=frozenset(), compare=False)

    @property
    def name(self) -> str:
        return basename(self.key)

    @property
    def source(self) -> str | None:
        return self.key.rpartition("/")[0] or None


@dataclass(frozen=True)
class Server:
    """An MCP server, keyed `source/mcp:name`, as its source declares it, with the plugin's files if it uses them."""

    key: str
    commit: str
    config: Mapping[str, Any]
    files: Tree

    @property
    def name(self) -> str:
        return basename(self.key).removeprefix(SERVER_PREFIX)

    @property
    def source(self) -> str:
        return self.key.partition("/")[0]


@dataclass(frozen=True)
class Selection:
    """What one scope switches on by itself, apart from what it inherits."""

    catalogs: tuple[str, ...]
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Loadout:
    """All that an agent started in one scope gets. `added` is the part that the scopes above do not have."""

    scope: str
    skills: tuple[Skill, ...]
    servers: tuple[Server, ...]
    added: tuple[Skill, ...]
    checked_out: bool

    @property
    def chars(self) -> int:
        return sum(skill.cost.chars for skill in self.skills)


@dataclass(frozen=True)
class Resolution:
    """A whole project, resolved as far as its problems allow."""

    pins: Mapping[str, Pin]
    skills: Mapping[str, Skill]
    servers: Mapping[str, Server]
    selections: Mapping[str, Selection]
    loadouts: Mapping[str, Loadout]
    problems: tuple[Problem, ...]
    failed: frozenset[str]
    """Keys that are active but could not be built."""
    unverified: tuple[str, ...]
    """Sources that are offline and not in the cache, whose skills are taken from the lock."""

    def loadout(self, folder: str) -> Loadout:
        return next(self.loadouts[path] for path in reversed(lineage(folder)) if path in self.loadouts)
