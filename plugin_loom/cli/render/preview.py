"""What `add`, `remove` and `import` show before they write, as rows with a label."""

from collections import defaultdict
from collections.abc import Iterator

from plugin_loom.base.errors import count, some
from plugin_loom.base.trees import MIB
from plugin_loom.cli.render.sync import step_lines
from plugin_loom.cli.terminal import one_line
from plugin_loom.components.component import Component
from plugin_loom.editing.proposal import Addition, Proposal, flag_for
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.rule import RULE, applies_in_words
from plugin_loom.kinds.runs import Runs, runs_of
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.model import describe_scope
from plugin_loom.output.plan import Plan

Row = tuple[str, str]
_MOST_ROWS = 2
"""More components of one kind than this share a row."""


def proposal_rows(proposal: Proposal, *, each: bool) -> Iterator[Row]:
    """Describe a proposal. With `each`, every component has its own row, however many there are."""
    for addition in proposal.additions:
        yield from _addition_rows(proposal, addition, each=each)
    if proposal.removed_source:
        yield "Remove", f"source {proposal.removed_source}"
    for key in proposal.removals:
        yield "Remove", str(key)
    scope = proposal.plan.scope
    rules = f", and have {scope.rule_chars:,} of rules in every prompt" if scope.rule_chars else ""
    yield "Context", f"{describe_scope(scope.path)} will list {scope.chars:,} characters{rules}"


def file_rows(plan: Plan) -> Iterator[Row]:
    label = "Files"
    for line in step_lines(plan.steps, each=False, planned=True):
        yield label, line
        label = ""
    for step in plan.steps:
        if step.rescue:
            yield "", f"would save the edited {step.path} in {step.rescue}"


def _addition_rows(proposal: Proposal, addition: Addition, *, each: bool) -> Iterator[Row]:
    """Describe what one source adds. What a client would run by itself comes first."""
    if addition.pin.subfolder and not addition.pin.repo:
        yield "Source", f"{addition.source}: the folder {addition.pin.subfolder}"
    if addition.pin.repo:
        yield "Source", f"{addition.source}: {addition.pin.repo}"
        yield "Ref", f"{addition.pin.ref or 'HEAD'} at commit {addition.pin.commit[:12]}"
    built = proposal.plan.desired.for_team.resolution.components
    for choice in addition.choices:
        if not choice.key.kind.is_document:
            yield from _runnable_rows(choice, built.get(choice.key))
    if addition.variables:
        yield "Given", f"{some(addition.variables)} from the environment of whoever starts the client"
    for kind in (kind for kind in KINDS if kind.is_document):
        choices = [choice for choice in addition.choices if choice.key.kind is kind]
        if each or len(choices) <= _MOST_ROWS:
            yield from (row for choice in choices for row in _choice_rows(proposal, choice))
        else:
            yield from _group_rows(proposal, choices)
    if addition.pin.repo:
        yield from _licence_rows(proposal, addition)
    for candidate in addition.not_asked_for:
        yield "Left out", f"`{flag_for(candidate)}` would add {candidate.description}"
    mentioned = {key for choice in addition.choices if choice.key in built for key in built[choice.key].mentions}
    skills = sorted(key.name for key in mentioned if key.kind is SKILL and key not in built)
    if skills:
        yield "Left out", f"the skills that these mention: {some(skills)}; `--skill NAME` adds one"


def _runnable_rows(choice: SelectedComponent, component: Component | None) -> Iterator[Row]:
    """What no scope activates yet is not built, so its lines are upstream's."""
    kind = choice.key.kind
    for line in _started(runs_of(component)) if component else [choice.candidate.description]:
        yield kind.word.capitalize(), f"{choice.key.name}: {line}"


def _started(runs: Runs) -> list[str]:
    """Say what a server or a hook starts. `show` lists each script of its plugin, and a preview counts them."""
    scripts = len(runs.executables) + len(runs.scripts)
    return [*runs.starts, *([f"comes with {count(scripts, 'script')}"] if scripts else [])]


def _choice_rows(proposal: Proposal, choice: SelectedComponent) -> Iterator[Row]:
    candidate = choice.candidate
    yield candidate.kind.word.capitalize(), f"{choice.key.name} ({candidate.path}): {_cost([choice])}"
    yield from (("", f"  {line}") for line in _remarks(proposal, choice))


def _group_rows(proposal: Proposal, choices: list[SelectedComponent]) -> Iterator[Row]:
    """Name many components of one kind in one row. Nothing that one of them can run is left out."""
    kind = choices[0].key.kind
    yield kind.word.capitalize(), f"{', '.join(choice.key.name for choice in choices)}: {_cost(choices)}"
    by_remarks = defaultdict(list)
    for choice in choices:
        by_remarks["; ".join(_remarks(proposal, choice))].append(choice.key.name)
    for remarks, names in by_remarks.items():
        if remarks:
            yield "", f"  {'each' if len(names) == len(choices) else ', '.join(names)}: {remarks}"


def _cost(choices: list[SelectedComponent]) -> str:
    chars = sum(choice.candidate.chars_as(choice.key.name) for choice in choices)
    tokens = sum(choice.candidate.cost.tokens for choice in choices if choice.candidate.cost)
    return f"{chars:,} chars, ~{tokens:,} tokens"


def _remarks(proposal: Proposal, choice: SelectedComponent) -> Iterator[str]:
    candidate = choice.candidate
    if candidate.kind is RULE:
        yield f"applies {one_line(applies_in_words(candidate.config or {}))}"
    if choice.executables:
        yield f"executables: {some(choice.executables)}"
    if candidate.allowed_tools:
        # A skill's list grants tools, and a subagent's takes the others away.
        label = "tools" if candidate.kind is SUBAGENT else "allowed-tools"
        yield f"{label}: {one_line(candidate.allowed_tools)}"
    yield from _run_lines(proposal.runs.get(choice.key))


def _run_lines(runs: Runs | None) -> Iterator[str]:
    if runs is None:
        yield "what else it can run is not known, as its files cannot be read"
        return
    if runs.scripts:
        yield f"scripts: {some(runs.scripts)}"
    for hook in runs.hooks:
        yield f"hook: {hook}"
    for command in runs.commands:
        yield f"runs when loaded: {command}"
    if runs.is_large:
        size = f"{count(runs.files, 'file')}, {runs.size / MIB:.1f} MiB"
        yield f"large: {size}; `exclude` on its source leaves out what it does not need"


def _licence_rows(proposal: Proposal, addition: Addition) -> Iterator[Row]:
    by_licence = defaultdict(list)
    for choice in addition.choices:
        by_licence[proposal.licences.get(choice.key, "unknown")].append(choice.key.entry)
    for licence, entries in sorted(by_licence.items()):
        yield "Licence", licence if len(by_licence) == 1 else f"{licence}: {some(entries)}"
