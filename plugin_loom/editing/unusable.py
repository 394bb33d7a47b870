"""The skills among many that cannot be built, so that they need not keep the rest out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from plugin_loom.base.errors import NOWHERE, PluginLoomError, Problem
from plugin_loom.editing.selecting import Chosen
from plugin_loom.pipeline.trip import Trip
from plugin_loom.resolve.build import Builder
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import GONE, PinnedSource


@dataclass(frozen=True)
class Unusable:
    choices: Sequence[Chosen]
    problems: Sequence[Problem]
    command: str
    """Adds the others."""


def faults_of(trip: Trip, pinned: PinnedSource, choice: Chosen) -> Sequence[Problem]:
    """An overlay may mend any fault, so one that has an overlay is not judged."""
    if choice.key in trip.config.overrides:
        return ()
    pinned = replace(pinned, aliases={choice.key: as_path(choice.candidate.location)})
    try:
        Builder().from_source(pinned, choice.key, None, NOWHERE)
    except PluginLoomError as failed:
        if failed.code in GONE:
            raise
        return failed.problems
    return ()
