"""What `add`, `remove` and `import` show before they write, as rows with a label."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import count, some
from plugin_loom.base.paths import parent
from plugin_loom.base.trees import MIB
from plugin_loom.cli.render.sync import newsworthy, step_lines
from plugin_loom.cli.terminal import one_line
from plugin_loom.components.component import Component
from plugin_loom.components.resolution import ScopeContents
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
        yield "Config", "sets `commitTargets: true`, so you commit the generated files, as you did the originals"
    yield from _context_rows(proposal.changed_scopes, each=each)


def _context_rows(scopes: Sequence[ScopeContents], *, each: bool) -> Iterator[Row]:
    shown = scopes if each else scopes[:_MOST_ROWS]
    for scope in shown:
        cost = f"{scope.chars:,} chars of descriptions"
        if scope.rule_chars:
            cost += f" and {scope.rule_chars:,} chars of rules"
        yield "Context", f"each prompt in {describe_scope(scope.path)} will have {cost}"
    if len(scopes) > len(shown):
        yield "", f"prompts also change in {some(scope.path for scope in scopes[len(shown) :])}"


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
    steps = newsworthy(plan.steps) if plan.desired.targets.clients else plan.steps
    label = "Files"
    for line in step_lines(steps, each=False, planned=True):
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
            yield from _runnable_rows(choice, built.get(choice.key), each=each)
    if addition.variables:
        yield "Env", f"the server can read {some(addition.variables)} from your environment"
    for kind in (kind for kind in KINDS if kind.is_document):
        choices = [choice for choice in addition.choices if choice.key.kind is kind]
        if each or len(choices) <= _MOST_ROWS:
            yield from (row for choice in choices for row in _choice_rows(proposal, choice, each=each))
        else:
            yield from _group_rows(proposal, choices)
    if addition.pin.repo or any(choice.key in proposal.licences for choice in addition.choices):
        yield from _licence_rows(proposal, addition)
    for candidate in addition.not_asked_for:
        yield "Optional", f"`{flag_for(candidate)}` would add {candidate.description}"
    mentioned = {key for choice in addition.choices if choice.key in built for key in built[choice.key].mentions}
    skills = sorted(key.name for key in mentioned if key.kind is SKILL and key not in built)
    if skills:
        name = skills[0] if len(skills) == 1 else "NAME"
        command = our_command("add", addition.source, "--skill", name, *_same_catalog(proposal, addition))
        yield "Optional", f"the text refers to skills that you have not added: {some(skills)}; `{command}` adds one"


def _same_catalog(proposal: Proposal, addition: Addition) -> list[str]:
    """Return the option that puts another skill beside the added ones. The core needs none."""
    source = proposal.plan.desired.for_team.project.config.sources[addition.source]
    added = {choice.key for choice in addition.choices}
    holding = [name for name, entries in source.catalogs.items() if any(entry.key in added for entry in entries)]
    is_in_core = any(entry.key in added for entry in source.core)
    return ["--catalog", holding[-1]] if holding and not is_in_core else []


def _source_rows(proposal: Proposal, addition: Addition, *, each: bool) -> Iterator[Row]:
    """Say where the components come from. A pin that the lock has already needs only one row."""
    pin = addition.pin
    if pin.repo and (each or addition.source not in proposal.already_pinned):
        yield "Source", f"{addition.source}: {pin.repo}"
        yield "Ref", f"{pin.ref or 'HEAD'} at commit {pin.commit[:12]}"
    elif pin.repo:
        yield "Source", f"{addition.source}, pinned at {pin}"
    elif pin.subfolder == addition.source:
        yield "Source", f"this project's folder {pin.subfolder}/"
    elif pin.subfolder:
        yield "Source", f"{addition.source}: this project's folder {pin.subfolder}/"


def _runnable_rows(choice: SelectedComponent, component: Component | None, *, each: bool) -> Iterator[Row]:
    """Describe a server or a hook set. One that no scope activates yet is not built, and has upstream's lines."""
    runs = runs_of(component) if component else Runs(starts=(choice.candidate.description,))
    for line in runs.starts:
        yield choice.key.kind.word.capitalize(), f"{choice.key.name}: {line}"
    yield from (("", f"  {line}") for line in _plugins_scripts([*runs.executables, *runs.scripts], each=each))


def _plugins_scripts(paths: Sequence[str], *, each: bool) -> Iterator[str]:
    """Count the scripts in the project's copy of a plugin. With `each`, name them."""
    if not paths:
        return
    lead = f"needs its whole plugin, with {count(len(paths), 'script')}"
    if each:
        yield f"{lead}: {some(sorted(paths), len(paths))}"
    else:
        yield f"{lead}; add `-v` to list them"


def _choice_rows(proposal: Proposal, choice: SelectedComponent, *, each: bool) -> Iterator[Row]:
    candidate = choice.candidate
    yield candidate.kind.word.capitalize(), f"{choice.key.name} ({candidate.path}): {_cost(proposal, [choice])}"
    yield from (("", f"  {line}") for line in _remarks(proposal, choice, each=each))


def _group_rows(proposal: Proposal, choices: list[SelectedComponent]) -> Iterator[Row]:
    """Name many components of one kind in one row. Nothing that one of them can run is left out."""
    kind = choices[0].key.kind
    yield kind.word.capitalize(), f"{', '.join(choice.key.name for choice in choices)}: {_cost(proposal, choices)}"
    by_remarks = defaultdict(list)
    for choice in choices:
        by_remarks["; ".join(_remarks(proposal, choice, each=False))].append(choice.key.name)
    for remarks, names in by_remarks.items():
        if remarks and len(names) == len(choices):
            yield "", f"  {remarks}"
        elif remarks:
            yield "", f"  {', '.join(names)}: {remarks}"


def _cost(proposal: Proposal, choices: list[SelectedComponent]) -> str:
    chars = sum(_chars(proposal, choice) for choice in choices)
    tokens = sum(choice.candidate.cost.tokens for choice in choices if choice.candidate.cost)
    if all(choice.key.kind is RULE and not choice.candidate.config for choice in choices):
        # The whole text of such a rule is in the prompt already.
        return f"{chars:,} chars in every prompt"
    return f"{chars:,} chars in every prompt, ~{tokens:,} tokens when used"


def _chars(proposal: Proposal, choice: SelectedComponent) -> int:
    """Building can change what is listed, as when a command takes its first line for a description."""
    built = proposal.plan.desired.for_team.resolution.components.get(choice.key)
    return built.cost.chars if built and built.cost else choice.candidate.chars_as(choice.key.name)


def _remarks(proposal: Proposal, choice: SelectedComponent, *, each: bool) -> Iterator[str]:
    candidate = choice.candidate
    if candidate.kind is RULE:
        yield f"applies {one_line(applies_in_words(candidate.config or {}))}"
    runs = proposal.runs.get(choice.key)
    files = {*choice.executables, *runs.executables, *runs.scripts} if runs else set(choice.executables)
    own = sorted(path for path in files if not path.startswith(SHARED))
    if own:
        yield f"can run {some(own, len(own) if each else _MOST_SCRIPTS)}"
    yield from _plugins_scripts([path.removeprefix(SHARED) for path in files if path.startswith(SHARED)], each=each)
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
