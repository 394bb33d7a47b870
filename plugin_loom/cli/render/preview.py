"""What `add`, `remove` and `import` show before they write, as rows with a label."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename

from plugin_loom.base.errors import count, some
from plugin_loom.base.paths import parent
from plugin_loom.base.trees import MIB
from plugin_loom.cli.render.sync import step_lines
from plugin_loom.cli.terminal import one_line
from plugin_loom.components.component import Component
from plugin_loom.components.shared_files import SHARED
from plugin_loom.editing.proposal import Addition, Move, Proposal, flag_for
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
_MOST_SCRIPTS = 24


def proposal_rows(proposal: Proposal, *, each: bool) -> Iterator[Row]:
    """Describe a proposal. With `each`, every component has its own row, however many there are."""
    for addition in proposal.additions:
        yield from _addition_rows(proposal, addition, each=each)
    if proposal.removed_source:
        yield "Remove", f"source {proposal.removed_source}"
    for key in proposal.removals:
        yield "Remove", str(key)
    yield from _move_rows(proposal.moves, each=each)
    if proposal.commits_targets:
        yield "Config", "sets `commitTargets: true`: git tracks these files now, so it will track the generated ones"
    added = [choice.key.kind for addition in proposal.additions for choice in addition.choices]
    if added and not any(kind.is_document for kind in added):
        # Servers and hooks are in no prompt.
        return
    scope = proposal.plan.scope
    rules = f", and {scope.rule_chars:,} of rules" if scope.rule_chars else ""
    yield "Context", f"each prompt in {describe_scope(scope.path)} will list {scope.chars:,} characters{rules}"


def _move_rows(moves: Sequence[Move], *, each: bool) -> Iterator[Row]:
    """Say where each original goes. Many files that go from one folder to another share a row."""
    by_folders = defaultdict(list)
    for move in moves:
        if move.entry:
            yield "Move", f"{move.entry} from {move.origin} to {move.destination}"
        else:
            by_folders[parent(move.origin), parent(move.destination)].append(move)
    for (origin, destination), alike in by_folders.items():
        if each or len(alike) <= _MOST_ROWS:
            yield from (("Move", f"{move.origin} to {move.destination}") for move in alike)
        else:
            names = ", ".join(basename(move.origin) for move in alike)
            yield "Move", f"from {origin}/ to {destination}/: {names}"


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
    yield from _source_rows(proposal, addition, each=each)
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
        yield "Optional", f"`{flag_for(candidate)}` would add {candidate.description}"
    mentioned = {key for choice in addition.choices if choice.key in built for key in built[choice.key].mentions}
    skills = sorted(key.name for key in mentioned if key.kind is SKILL and key not in built)
    if skills:
        command = f"plugin-loom add {addition.source} --skill {skills[0] if len(skills) == 1 else 'NAME'}"
        yield "Optional", f"the text refers to skills that you have not added: {some(skills)}; `{command}` adds one"


def _source_rows(proposal: Proposal, addition: Addition, *, each: bool) -> Iterator[Row]:
    """Say where the components come from. A pin that the lock has already needs only one row."""
    pin = addition.pin
    if pin.repo and (each or addition.source not in proposal.already_pinned):
        yield "Source", f"{addition.source}: {pin.repo}"
        yield "Ref", f"{pin.ref or 'HEAD'} at commit {pin.commit[:12]}"
    elif pin.repo:
        yield "Source", f"{addition.source}, pinned at {pin}"
    elif pin.subfolder:
        yield "Source", f"{addition.source}: the folder {pin.subfolder}"


def _runnable_rows(choice: SelectedComponent, component: Component | None) -> Iterator[Row]:
    """What no scope activates yet is not built, so its lines are upstream's."""
    runs = runs_of(component) if component else Runs(starts=(choice.candidate.description,))
    for line in runs.starts:
        yield choice.key.kind.word.capitalize(), f"{choice.key.name}: {line}"
    yield from (("", f"  {line}") for line in _plugins_scripts([*runs.executables, *runs.scripts]))


def _plugins_scripts(paths: Sequence[str]) -> Iterator[str]:
    """A preview counts the scripts in the project's copy of a plugin, and `show` lists them."""
    if paths:
        yield f"its plugin's files are copied too, including {count(len(paths), 'script')}"


def _choice_rows(proposal: Proposal, choice: SelectedComponent) -> Iterator[Row]:
    candidate = choice.candidate
    yield candidate.kind.word.capitalize(), f"{choice.key.name} ({candidate.path}): {_cost(proposal, [choice])}"
    yield from (("", f"  {line}") for line in _remarks(proposal, choice))


def _group_rows(proposal: Proposal, choices: list[SelectedComponent]) -> Iterator[Row]:
    """Name many components of one kind in one row. Nothing that one of them can run is left out."""
    kind = choices[0].key.kind
    yield kind.word.capitalize(), f"{', '.join(choice.key.name for choice in choices)}: {_cost(proposal, choices)}"
    by_remarks = defaultdict(list)
    for choice in choices:
        by_remarks["; ".join(_remarks(proposal, choice))].append(choice.key.name)
    for remarks, names in by_remarks.items():
        if remarks and len(names) == len(choices):
            yield "", f"  {remarks}"
        elif remarks:
            yield "", f"  {', '.join(names)}: {remarks}"


def _cost(proposal: Proposal, choices: list[SelectedComponent]) -> str:
    chars = sum(_chars(proposal, choice) for choice in choices)
    tokens = sum(choice.candidate.cost.tokens for choice in choices if choice.candidate.cost)
    return f"{chars:,} chars, ~{tokens:,} tokens"


def _chars(proposal: Proposal, choice: SelectedComponent) -> int:
    """Building can change what is listed, as when a command takes its first line for a description."""
    built = proposal.plan.desired.for_team.resolution.components.get(choice.key)
    return built.cost.chars if built and built.cost else choice.candidate.chars_as(choice.key.name)


def _remarks(proposal: Proposal, choice: SelectedComponent) -> Iterator[str]:
    candidate = choice.candidate
    if candidate.kind is RULE:
        yield f"applies {one_line(applies_in_words(candidate.config or {}))}"
    runs = proposal.runs.get(choice.key)
    files = {*choice.executables, *runs.executables, *runs.scripts} if runs else set(choice.executables)
    own = sorted(path for path in files if not path.startswith(SHARED))
    if own:
        yield f"can run {some(own, _MOST_SCRIPTS)}"
    yield from _plugins_scripts([path for path in files if path.startswith(SHARED)])
    if candidate.allowed_tools:
        # A skill's list grants tools, and a subagent's takes the others away.
        label = "tools" if candidate.kind is SUBAGENT else "allowed-tools"
        yield f"{label}: {one_line(candidate.allowed_tools)}"
    yield from _run_lines(runs)


def _run_lines(runs: Runs | None) -> Iterator[str]:
    if runs is None:
        yield "what else it can run is not known, as its files cannot be read"
        return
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
