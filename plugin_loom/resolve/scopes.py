"""What each scope ends up with, and what is wrong with that: duplicates, broken links, context cost."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from plugin_loom.base.errors import NOWHERE, Place, Problem, count, error, warning
from plugin_loom.components.names import slug
from plugin_loom.model import Loadout, Selection, Server, Skill, describe_scope
from plugin_loom.project.config import Budget
from plugin_loom.project.scopes import Project, Scope

DEFAULT_BUDGET = 8000
"""Listing characters at which the first client starts to drop descriptions."""
OVER_BUDGET = "over-budget"

_T = TypeVar("_T", Skill, Server)


def assemble(
    project: Project,
    selections: Mapping[str, Selection],
    skills: Mapping[str, Skill],
    servers: Mapping[str, Server],
    problems: list[Problem],
) -> dict[str, Loadout]:
    loadouts: dict[str, Loadout] = {}
    for scope in project.scopes.values():
        above = next((loadouts[other.path] for other in project.chain(scope.path)[-2:-1]), None)
        keys = selections[scope.path].keys
        inherited = above.skills if above else ()
        added = _add(project, scope, inherited, [skills[key] for key in keys if key in skills], problems)
        running = above.servers if above else ()
        running += _add(project, scope, running, [servers[key] for key in keys if key in servers], problems)
        loadouts[scope.path] = loadout = Loadout(
            scope.path,
            tuple(sorted(inherited + added, key=lambda skill: skill.name)),
            tuple(sorted(running, key=lambda server: server.name)),
            added,
            scope.checked_out,
        )
        problems += _inactive_siblings(project, scope, loadout)
        problems += _costs(project.config.budget, scope, loadout, above)
    return loadouts


def _add(
    project: Project, scope: Scope, inherited: tuple[_T, ...], own: list[_T], problems: list[Problem]
) -> tuple[_T, ...]:
    by_name = {item.name: item for item in inherited}
    added = []
    for item in own:
        other = by_name.setdefault(item.name, item)
        if other is item and all(item is not old for old in inherited):
            added.append(item)
        elif other.files != item.files or getattr(other, "config", None) != getattr(item, "config", None):
            problems.append(_duplicate(project, scope, other, item))
    return tuple(sorted(added, key=lambda item: item.name))


def _duplicate(project: Project, scope: Scope, first: _T, second: _T) -> Problem:
    places = [_place(project, scope, item.key) for item in (first, second)]
    labels = [f"`{item.key}`" if item.source else f"local skill `{item.key}`" for item in (first, second)]
    details = [f"{label} is selected at {at.file}:{at.line or 1}" for label, at in zip(labels, places, strict=True)]
    if isinstance(first, Server):
        code, noun, hint = "duplicate-server", "MCP servers", "select only one of them in this scope"
    else:
        shared = second if second.source else first
        code, noun = "duplicate-skill", "skills"
        hint = (
            f"give one an alias: put `aliases: {{{slug(shared.key)}: {shared.name}}}` on source `{shared.source}` and "
            "select that name; or drop one, and bring its changes to the other with an override"
        )
    message = f"{describe_scope(scope.path)} has two {noun} named `{first.name}`: {labels[0]} and {labels[1]}"
    return error(code, message, places[1], hint, details)


def _place(project: Project, scope: Scope, key: str) -> Place:
    return next((at for step in project.chain(scope.path) for at, _ in project.reasons(key, step)), NOWHERE)


def _inactive_siblings(project: Project, scope: Scope, loadout: Loadout) -> Iterator[Problem]:
    names = {skill.name for skill in loadout.skills}
    for skill in loadout.added:
        for sibling in sorted(skill.siblings - names):
            message = (
                f"skill `{skill.key}` links to `../{sibling}`, which is not active in {describe_scope(scope.path)}"
            )
            yield warning("sibling-inactive", message, _place(project, scope, skill.key), f"select `{sibling}` too")


def _costs(budget: Budget, scope: Scope, loadout: Loadout, above: Loadout | None) -> Iterator[Problem]:
    """Warnings all: `check` makes errors of those over a budget that the project set."""
    excesses = []
    if budget.chars and loadout.chars > budget.chars:
        excesses.append((OVER_BUDGET, f"{loadout.chars:,} characters, over the budget of {budget.chars:,}"))
    if budget.skills and len(loadout.skills) > budget.skills:
        excesses.append((OVER_BUDGET, f"{count(len(loadout.skills), 'skill')}, over the budget of {budget.skills:,}"))
    if not budget.chars and loadout.chars > DEFAULT_BUDGET >= (above.chars if above else 0):
        what = f"{loadout.chars:,} characters, and past {DEFAULT_BUDGET:,} clients start to drop descriptions"
        excesses.append(("context-cost", what))
    for code, what in excesses:
        costliest = sorted(loadout.skills, key=lambda skill: -skill.cost.chars)[:5]
        at = scope.activations[0].at if scope.activations else budget.at
        hint = "move skills into catalogs that only some folders enable, or set a higher `budget`"
        details = [f"{skill.key}: {skill.cost.chars:,} characters" for skill in costliest]
        yield warning(code, f"{describe_scope(scope.path)} lists {what}", at, hint, details)
