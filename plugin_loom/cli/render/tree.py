"""Drawing `tree`."""

import math
from collections import defaultdict
from collections.abc import Iterator

from plugin_loom.cli.render.counts import count_listed
from plugin_loom.cli.render.json_shapes import Shape, keys_json, problems_json, sections_json
from plugin_loom.cli.terminal import Part, Terminal
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.tree import ScopeNode, ScopeTree

_BAR = 16


def show_tree(terminal: Terminal, tree: ScopeTree) -> None:
    terminal.warnings(tree.warnings)
    if terminal.as_json:
        terminal.json(_json(tree))
        return
    children = defaultdict(list)
    for branch in tree.branches:
        children[branch.parent].append(branch)

    def draw(branch: ScopeNode, first: str, margin: str) -> None:
        path = branch.contents.path
        below = children[path]
        remark = "" if branch.contents.checked_out else " (not checked out)"
        terminal.data((first, "dim"), (path, "bold cyan"), remark)
        stem = "│ " if below else "  "
        for parts in _branch_lines(branch, tree.budget_chars):
            terminal.wrapped(margin + stem, parts)
        for child in below[:-1]:
            draw(child, margin + "├── ", margin + "│   ")
        if below:
            draw(below[-1], margin + "└── ", margin + "    ")

    draw(tree.branches[0], "", "")
    terminal.data()
    if tree.everything_chars is None:
        lead = f"With everything enabled: {count_listed(tree.everything_kinds)}"
        terminal.wrapped("", [f"{lead}. Their cost is not known, as some are offline and not in the cache."])
    elif terminal.is_screen:
        _explain_costs(terminal, tree, tree.everything_chars)
    else:
        _show_saving(terminal, tree, tree.everything_chars)
    _show_global(terminal, tree)


def _branch_lines(branch: ScopeNode, budget: int) -> Iterator[list[Part]]:
    contents = branch.contents
    used = min(_BAR, math.ceil(contents.chars * _BAR / budget))
    color = "red" if branch.over_budget else "green"
    listed = count_listed(component.kind for component in contents.components)
    cost = f" {contents.chars:,} of {budget:,} chars, {listed}"
    remark = " (over budget)" if branch.over_budget else ""
    yield [("█" * used, color), ("░" * (_BAR - used), "dim"), cost, (remark, "red")]
    if contents.rule_chars:
        yield [f"{contents.rule_chars:,} chars of rules in every prompt"]
    for activation in branch.activations:
        yield [(activation.catalog, "magenta"), f": {activation.when}" if activation.when else ""]
    added = [component.key.entry for component in contents.added if component.kind.is_listed]
    if added:
        yield [("adds " if branch.parent else "has ", "dim"), ", ".join(added)]
    for kind in KINDS:
        keys = [str(component.key) for component in contents.of(kind)]
        if keys and not kind.is_listed:
            yield [(f"{kind.section} ", "dim"), ", ".join(keys)]


def _explain_costs(terminal: Terminal, tree: ScopeTree, everything: int) -> None:
    limit = "is your budget" if tree.budget_is_set else "is where `check` warns"
    terminal.wrapped("", [f"A bar shows the descriptions in each prompt; {tree.budget_chars:,} chars {limit}."])
    listed = count_listed(tree.everything_kinds)
    terminal.wrapped("", [f"With everything enabled, each prompt would list {listed} in {everything:,} chars."])
    smallest = min(branch.contents.chars for branch in tree.branches)
    if smallest < everything:
        terminal.data("The smallest scope needs ", (_saving(smallest, everything), "bold green"), " less than that.")


def _show_saving(terminal: Terminal, tree: ScopeTree, everything: int) -> None:
    """Give the same figures in a pipe, in the words that scripts may rely on."""
    listed = count_listed(tree.everything_kinds)
    terminal.data(f"With everything enabled: {listed}, {everything:,} characters in every folder.")
    costs = [branch.contents.chars for branch in tree.branches]
    least = _saving(max(costs), everything)
    most = _saving(min(costs), everything)
    span = least if least == most else f"{least} to {most}"
    terminal.data(f"Scoping saves {span} of that.")


def _saving(chars: int, everything: int) -> str:
    return f"{1 - chars / everything:.0%}" if everything else "0%"


def _show_global(terminal: Terminal, tree: ScopeTree) -> None:
    if tree.global_skills:
        chars = sum(skill.chars for skill in tree.global_skills)
        names = ", ".join(skill.key.entry for skill in tree.global_skills)
        terminal.wrapped("", [f"Your global skills add {chars:,} characters in every folder: {names}."])
    for skill in tree.namesakes:
        terminal.wrapped("", [f"The global {skill.key} has the name of one here; clients differ in which they load."])


def _json(tree: ScopeTree) -> Shape:
    return {
        "ok": True,
        "problems": problems_json(tree.warnings),
        "scopes": [_branch_json(branch) for branch in tree.branches],
        "budget_chars": tree.budget_chars,
        "budget_is_set": tree.budget_is_set,
        "everything_skills": tree.everything_kinds.count(SKILL),
        "everything_chars": tree.everything_chars,
        "global": [{"key": str(skill.key), "chars": skill.chars} for skill in tree.global_skills],
    }


def _branch_json(branch: ScopeNode) -> Shape:
    contents = branch.contents
    catalogs = [
        {"name": item.catalog, "when": item.when, "file": item.at.file, "line": item.at.line}
        for item in branch.activations
    ]
    return {
        "path": contents.path,
        "parent": branch.parent,
        "catalogs": catalogs,
        "added": keys_json(component.key for component in contents.added if component.cost),
        **sections_json((component.kind, str(component.key)) for component in contents.components),
        "chars": contents.chars,
        "rule_chars": contents.rule_chars,
        "over_budget": branch.over_budget,
        "checked_out": contents.checked_out,
    }
