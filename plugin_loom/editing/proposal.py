"""What a command is about to do, for someone to confirm."""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace

from plugin_loom.base.errors import Problem, expecting
from plugin_loom.base.paths import lineage
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate, Key
from plugin_loom.components.resolution import ScopeContents, Selection
from plugin_loom.content.snapshot import UNLISTABLE
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.runs import Runs, runs_of_files
from plugin_loom.model import Pin
from plugin_loom.output.plan import Plan
from plugin_loom.pipeline.applying import apply_plan, foreseen_warnings
from plugin_loom.pipeline.request import Outcome
from plugin_loom.pipeline.session import Session
from plugin_loom.reports.licences import licences_for


@frozen
class Addition:
    source: str
    pin: Pin
    choices: tuple[SelectedComponent, ...]
    variables: Sequence[str] = ()
    """The variables of the user's environment that its servers get."""
    not_asked_for: Sequence[Candidate] = ()
    """The servers and hooks of a plugin that were not asked for."""


@frozen
class Move:
    origin: str
    destination: str
    entry: str = ""
    """The server or the hooks, if only that much of the file moves."""


@frozen
class Proposal:
    plan: Plan
    additions: Sequence[Addition] = ()
    removed_source: str | None = None
    removals: Sequence[Key] = ()
    moves: Sequence[Move] = ()
    commits_targets: bool = False
    """Whether the command switches `commitTargets` on."""
    runs: Mapping[Key, Runs] = field(default_factory=dict)
    """What each added document can run."""
    licences: Mapping[Key, str] = field(default_factory=dict)
    """The licence of each added component, where it is known."""
    already_pinned: Collection[str] = ()
    """The sources that the lock holds at the same commit now."""
    changed_scopes: Sequence[ScopeContents] = ()
    """The topmost scopes whose prompts gain or lose something."""
    warnings: Sequence[Problem] = ()
    """What someone should know before they agree, such as what a client cannot do."""


Confirm = Callable[[Proposal], None]
"""A function that asks someone to confirm a proposal, and raises if they decline."""


def one_for_each_source(additions: Iterable[Addition]) -> list[Addition]:
    """Merge the additions that come from the same source."""
    merged: dict[str, Addition] = {}
    for addition in additions:
        earlier = merged.get(addition.source)
        if earlier:
            variables = sorted({*earlier.variables, *addition.variables})
            addition = replace(addition, choices=(*earlier.choices, *addition.choices), variables=variables)
        merged[addition.source] = addition
    return list(merged.values())


def confirmed(session: Session, proposal: Proposal, confirm: Confirm) -> Outcome:
    """Apply a proposal. If it changes a file that people write, ask first."""
    if any(step.role == "authored" for step in proposal.plan.steps):
        runs = {key: runs_of_files(key, files) for key, files in _added_files(session, proposal)}
        added = [choice.key for addition in proposal.additions for choice in addition.choices]
        licences = licences_for(session, proposal.plan.desired.for_team, added)
        pinned = [addition.source for addition in proposal.additions if _is_pinned(session, addition)]
        described = replace(
            proposal,
            runs=runs,
            licences=licences,
            already_pinned=pinned,
            changed_scopes=_changed_scopes(session, proposal.plan),
            warnings=foreseen_warnings(session, proposal.plan),
        )
        confirm(described)
    return apply_plan(session, proposal.plan)


def _changed_scopes(session: Session, plan: Plan) -> list[ScopeContents]:
    before = session.stored.lock.scopes
    after = plan.desired.lock.scopes
    changed = {path for path in after if _in_prompts(before, path) != _in_prompts(after, path)}
    topmost = [path for path in sorted(changed) if changed.isdisjoint(lineage(path)[:-1])]
    return [plan.desired.resolution.at(path) for path in topmost]


def _in_prompts(selections: Mapping[str, Selection], folder: str) -> set[Key]:
    """Return the documents that a folder has, with those that it inherits. Servers and hooks are in no prompt."""
    chain = [selections[path] for path in lineage(folder) if path in selections]
    return {key for selection in chain for key in selection.keys if key.kind.is_document}


def _is_pinned(session: Session, addition: Addition) -> bool:
    return addition.pin.commit in session.stored.commits(session.config_file.load().source(addition.source))


def _added_files(session: Session, proposal: Proposal) -> Iterator[tuple[Key, Tree]]:
    """Yield the files of each added document. One that no scope activates yet has upstream's files."""
    built = proposal.plan.desired.for_team.resolution.components
    for addition in proposal.additions:
        pinned = session.pins.of(session.config_file.load().source(addition.source))
        for choice in addition.choices:
            key = choice.key
            if not key.kind.is_document:
                continue
            if key in built:
                yield key, built[key].files
                continue
            # Then the preview says that it is not known.
            with expecting(*UNLISTABLE, "offline"):
                yield key, pinned.upstream(key)


def flag_for(candidate: Candidate) -> str:
    """Return what `add --plugin` takes to add it too."""
    option = candidate.kind.option
    return option if candidate.kind is HOOKS else f"{option} {shlex.quote(candidate.name)}"
