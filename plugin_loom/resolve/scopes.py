"""What each scope ends up with, and what is wrong with that: duplicates, broken links, context cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from plugin_loom.base import yamltree
from plugin_loom.base.errors import NOWHERE, Place, Problem, count, error, note, some, warning
from plugin_loom.base.paths import lineage
from plugin_loom.components.component import Component, Key, Naming
from plugin_loom.components.resolution import ScopeContents, Selection
from plugin_loom.content.names import slug
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import describe_scope
from plugin_loom.project.config import Budget
from plugin_loom.project.scopes import Project, Scope

DEFAULT_BUDGET = 8000
"""The number of characters in a listing of skills at which the first client starts to drop descriptions."""
OVER_BUDGET = "over-budget"
CONTEXT_COST = "context-cost"


def fill_scopes(
    project: Project, selections: Mapping[str, Selection], components: Mapping[Key, Component], problems: list[Problem]
) -> dict[str, ScopeContents]:
    filled_scopes: dict[str, ScopeContents] = {}
    for scope in project.scopes.values():
        above = filled_scopes.get(project.above(scope.path) or "")
        inherited = above.components if above else ()
        own = [components[key] for key in selections[scope.path].keys if key in components]
        added, rivals = _new_names(inherited, own)
        problems += [_duplicate(project, scope, first, second) for first, second in rivals]
        contents = ScopeContents(scope.path, _by_name([*inherited, *added]), _by_name(added), scope.checked_out)
        problems += _inactive_siblings(project, contents)
        problems += _missing_dependencies(project, contents)
        problems += _cost_warnings(project.config.budget, scope, contents, above)
        problems += _rule_cost_warnings(project.config.budget, scope, contents)
        filled_scopes[scope.path] = contents
    return filled_scopes


def _by_name(components: Iterable[Component]) -> tuple[Component, ...]:
    return tuple(sorted(components, key=lambda component: (KINDS.index(component.kind), component.name)))


def _new_names(
    inherited: Iterable[Component], own: Iterable[Component]
) -> tuple[list[Component], list[tuple[Component, Component]]]:
    """Return a scope's own components that bring a new name, and each pair that has one name and different content."""
    taken = {(component.kind.namespace, component.name): component for component in inherited}
    added = []
    rivals = []
    for component in own:
        name = (component.kind.namespace, component.name)
        first = taken.get(name)
        if first is None:
            taken[name] = component
            added.append(component)
        elif first.files != component.files or first.config != component.config:
            rivals.append((first, component))
    return added, rivals


def _duplicate(project: Project, scope: Scope, first: Component, second: Component) -> Problem:
    kind = second.kind
    details = []
    for component in (first, second):
        at = _place(project, scope.path, component.key)
        details.append(f"{_label(component.key)} is selected at {at.file}:{at.line or 1}")
    both = f"{_label(first.key)} and {_label(second.key)}"
    message = f"{describe_scope(scope.path)} has two {kind.noun}s named `{first.name}`: {both}"
    free = [key for key in (second.key, first.key) if key.source and not project.config.is_fixed(key)]
    hint = _alias_hint(free[0]) if free else _renaming_hint(first.key, second.key)
    return error(kind.duplicate, message, _place(project, scope.path, second.key), hint, details=details).about(
        second.key
    )


def _renaming_hint(first: Key, second: Key) -> str:
    local = [key for key in (second, first) if key.source is None]
    if not local:
        return "bases require both; ask their maintainers to give one an alias"
    return f"rename {local[0].subject}: change its folder and its `name`"


def _alias_hint(key: Key) -> str:
    alias = yamltree.scalar(key.kind.prefix + slug(f"{key.source}-{key.name}"), flow=True)
    hint = f"give one an alias: put `aliases: {{{alias}: {key.name}}}` on source `{key.source}` and select that name"
    if key.kind.takes_overlays:
        return f"{hint}; or drop one, and bring its changes to the other with an override"
    return f"{hint}; or select only one of them in this scope"


def _label(key: Key) -> str:
    return f"`{key}`" if key.source else key.subject


def _place(project: Project, folder: str, key: Key) -> Place:
    reasons = project.reasons(key, project.chain(folder))
    return reasons[0].at if reasons else NOWHERE


def _inactive_siblings(project: Project, contents: ScopeContents) -> Iterator[Problem]:
    active = {skill.name for skill in contents.of(SKILL)}
    where = describe_scope(contents.path)
    for component in contents.added:
        for sibling in sorted(component.siblings - active):
            message = f"{component.key.subject} links to `../{sibling}`, which is not active in {where}"
            at = _place(project, contents.path, component.key)
            yield warning("sibling-inactive", message, at, f"select `{sibling}` too").about(component.key)


def is_over(budget: Budget, contents: ScopeContents) -> bool:
    """Return True if a scope is over the project's budget, or else over the default one."""
    is_too_long = contents.chars > (budget.chars or DEFAULT_BUDGET)
    return is_too_long or _has_too_many_skills(budget, contents) or _has_too_long_rules(budget, contents)


def _has_too_long_rules(budget: Budget, contents: ScopeContents) -> bool:
    return budget.rule_chars is not None and contents.rule_chars > budget.rule_chars


def _rule_cost_warnings(budget: Budget, scope: Scope, contents: ScopeContents) -> Iterator[Problem]:
    if not _has_too_long_rules(budget, contents):
        return
    excess = f"{contents.rule_chars:,} characters of rules, over the budget of {budget.rule_chars:,}"
    costliest = sorted(contents.of(RULE), key=lambda rule: -rule.chars)[:5]
    details = [f"{rule.key}: {rule.chars:,} characters" for rule in costliest]
    at = scope.activations[0].at if scope.activations else budget.at
    hint = "give some rules patterns, move them into catalogs, or set a higher `budget.ruleChars`"
    message = f"every prompt in {describe_scope(scope.path)} has {excess}"
    yield warning(OVER_BUDGET, message, at, hint, details=details).about(scope.path)


def _has_too_many_skills(budget: Budget, contents: ScopeContents) -> bool:
    return budget.skills is not None and len(contents.of(SKILL)) > budget.skills


def _cost_warnings(budget: Budget, scope: Scope, contents: ScopeContents, above: ScopeContents | None) -> list[Problem]:
    """Warn of a scope's context cost. `check` turns the warnings about a budget that the project set into errors."""
    chars = contents.chars
    inherited_chars = above.chars if above else 0
    excesses = []
    if budget.chars and chars > budget.chars:
        excesses.append((OVER_BUDGET, f"{chars:,} characters, over the budget of {budget.chars:,}"))
    if _has_too_many_skills(budget, contents):
        skills = count(len(contents.of(SKILL)), "skill")
        excesses.append((OVER_BUDGET, f"{skills}, over the budget of {budget.skills:,}"))
    if not budget.chars and chars > DEFAULT_BUDGET >= inherited_chars:
        what = f"{chars:,} characters, and past {DEFAULT_BUDGET:,} clients start to drop descriptions"
        excesses.append((CONTEXT_COST, what))
    if not excesses:
        return []
    listed = [component for component in contents.components if component.kind.is_listed]
    costliest = sorted(listed, key=lambda component: -component.chars)[:5]
    details = [f"{component.key}: {component.chars:,} characters" for component in costliest if component.cost]
    at = scope.activations[0].at if scope.activations else budget.at
    hint = "move skills into catalogs that only some folders enable, or set a higher `budget`"
    where = describe_scope(scope.path)
    return [
        warning(code, f"{where} lists {what}", at, hint, details=details).about(scope.path) for code, what in excesses
    ]


def _missing_dependencies(project: Project, contents: ScopeContents) -> Iterator[Problem]:
    """Note each component that names another component which is not active beside it.

    A skill that is named does not count, as many skills point to others in passing. The preview of `add` shows those.
    """
    mentioning = [component for component in contents.added if component.mentions]
    active = {component.key for component in contents.components} if mentioning else set()
    for component in mentioning:
        missing = sorted(key for key in component.mentions - active if key.kind is not SKILL)
        if missing:
            message = f"{component.key.subject} relies on what is not active in {describe_scope(contents.path)}"
            hint = f"select {some(key.entry for key in missing)} beside it"
            at = _place(project, contents.path, component.key)
            details = [key.subject for key in missing]
            yield note("dependency-missing", message, at, hint, details=details).about(component.key)


def scopes_adding(selections: Mapping[str, Selection]) -> dict[Key, frozenset[str]]:
    """Return, for each active component, the scopes that have it and do not inherit it."""
    selected = {path: set(selection.keys) for path, selection in selections.items()}
    adding = defaultdict(set)
    for path, keys in selected.items():
        inherited = [selected[above] for above in lineage(path)[:-1] if above in selected]
        for key in keys.difference(*inherited):
            adding[key].add(path)
    return {key: frozenset(paths) for key, paths in adding.items()}


def naming_of(locations: Mapping[Key, str], active: Mapping[Key, frozenset[str]]) -> Naming:
    """Collect the names that a source's components have in the project.

    If a component has two names, the first counts.
    """
    keys = {(key.kind, locations[key]): key for key in sorted(locations, reverse=True) if key in active}
    return Naming(keys, active, KINDS)
