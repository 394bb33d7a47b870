"""`tree`."""

from dataclasses import dataclass

from plugin_loom.base.errors import Problem
from plugin_loom.model import is_server
from plugin_loom.operations.listing import every_key, items
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import start
from plugin_loom.resolve.scopes import DEFAULT_BUDGET


@dataclass(frozen=True)
class Enabled:
    name: str
    when: str | None
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Branch:
    path: str
    parent: str | None
    catalogs: tuple[Enabled, ...]
    added: tuple[str, ...]
    skills: tuple[str, ...]
    servers: tuple[str, ...]
    chars: int
    over_budget: bool
    checked_out: bool


@dataclass(frozen=True)
class ScopeTree:
    scopes: tuple[Branch, ...]
    budget_chars: int
    budget_is_set: bool
    everything_skills: int
    everything_chars: int
    """The listing cost with every catalog enabled."""
    warnings: tuple[Problem, ...]


def tree(request: Request) -> ScopeTree:
    with start(request) as trip:
        project, resolution = trip.resolve_to_report()
        budget, branches = project.config.budget, []
        limit = budget.chars or DEFAULT_BUDGET
        for path, loadout in resolution.loadouts.items():
            branches.append(
                Branch(
                    path,
                    next((scope.path for scope in project.chain(path)[-2:-1]), None),
                    tuple(Enabled(a.catalog, a.when, *a.at) for a in project.scopes[path].activations),
                    tuple(skill.key for skill in loadout.added),
                    tuple(skill.key for skill in loadout.skills),
                    tuple(server.key for server in loadout.servers),
                    loadout.chars,
                    loadout.chars > limit or len(loadout.skills) > (budget.skills or len(loadout.skills)),
                    loadout.checked_out,
                )
            )
        everything = list(items(trip, resolution, [key for key in every_key(project) if not is_server(key)]))
        chars = sum(item.chars or 0 for item in everything)
        return ScopeTree(tuple(branches), limit, bool(budget.chars), len(everything), chars, tuple(trip.warnings))
