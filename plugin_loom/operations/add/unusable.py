"""The skills among many that cannot be built, so that they need not keep the rest out."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from plugin_loom.base.errors import NOWHERE, PluginLoomError, Problem
from plugin_loom.components.component import Key
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.operations.add.select import Choices
from plugin_loom.pipeline.session import Session
from plugin_loom.resolve.build import Builder
from plugin_loom.sources.pinned import GONE, PinnedSource


@dataclass(frozen=True)
class Unusable:
    choices: Sequence[SelectedComponent]
    problems: Sequence[Problem]
    command: str
    """Adds the others."""


def unusable_among(session: Session, choices: Choices, built: Container[Key]) -> Unusable | None:
    """What the resolver has `built` is not built again. None also if nothing would be left: the plan then says why."""
    unbuilt = [choice for choice in choices.offered if choice.key not in built]
    if not unbuilt:
        return None
    choices.pinned.prefetch({choice.key: choice.candidate.location for choice in unbuilt})
    unusable = []
    problems: list[Problem] = []
    for choice in unbuilt:
        faults = _faults_of(session, choices.pinned, choice)
        if faults:
            unusable.append(choice)
            problems += faults
    if len(unusable) in (0, len(choices.offered)):
        return None
    return Unusable(unusable, problems, choices.without(unusable).command)


def _faults_of(session: Session, pinned: PinnedSource, choice: SelectedComponent) -> Sequence[Problem]:
    """An overlay may mend any fault, so one that has an overlay is not judged."""
    if choice.key in session.config_file.load().overrides:
        return ()
    try:
        Builder().from_source(choice.found_in(pinned), choice.key, None, NOWHERE)
    except PluginLoomError as failed:
        if failed.code in GONE:
            raise
        return failed.problems
    return ()
