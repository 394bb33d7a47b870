"""`tree`."""

from plugin_loom.base.errors import Problem
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Kind
from plugin_loom.components.resolution import ScopeContents
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_to_report
from plugin_loom.pipeline.session import start
from plugin_loom.project.agent_file import Activation
from plugin_loom.reports.global_skills import GlobalSkill, global_skills
from plugin_loom.reports.items import items_for
from plugin_loom.resolve.scopes import DEFAULT_BUDGET, is_over


@frozen
class ScopeNode:
    contents: ScopeContents
    parent: str | None
    activations: tuple[Activation, ...]
    over_budget: bool


@frozen
class ScopeTree:
    branches: tuple[ScopeNode, ...]
    budget_chars: int
    budget_is_set: bool
    everything_kinds: tuple[Kind, ...]
    """The kind of each component that would be listed with every catalog enabled."""
    everything_chars: int | None
    """The listing cost with every catalog enabled, or None if some of it is offline and not in the cache."""
    warnings: tuple[Problem, ...]
    global_skills: tuple[GlobalSkill, ...]
    namesakes: tuple[GlobalSkill, ...]
    """The global skills that have the name of one of the project's."""


def tree(request: Request) -> ScopeTree:
    with start(request) as session:
        desired = resolve_to_report(session)
        project = desired.project
        budget = project.config.budget
        branches = [
            ScopeNode(contents, project.above(path), project.scopes[path].activations, is_over(budget, contents))
            for path, contents in desired.resolution.scopes.items()
        ]
        everything = items_for(session, desired, [key for key in project.keys if key.kind.is_listed])
        costs = [item.cost.chars for item in everything if item.cost]
        theirs = global_skills(session)
        namesakes = [skill for skill in theirs if any(map(skill.key.shares_name_with, desired.resolution.components))]
        return ScopeTree(
            tuple(branches),
            budget_chars=budget.chars or DEFAULT_BUDGET,
            budget_is_set=bool(budget.chars),
            everything_kinds=tuple(item.key.kind for item in everything),
            everything_chars=sum(costs) if len(costs) == len(everything) else None,
            warnings=tuple(session.warnings),
            global_skills=tuple(theirs),
            namesakes=tuple(namesakes),
        )
