"""What a command is about to do, for someone to confirm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plugin_loom.components.component import Key
from plugin_loom.editing.selecting import Chosen
from plugin_loom.model import Pin
from plugin_loom.output.plan import Plan
from plugin_loom.pipeline.request import Outcome
from plugin_loom.pipeline.trip import Trip


@dataclass(frozen=True)
class Addition:
    source: str
    pin: Pin
    choices: tuple[Chosen, ...]


@dataclass(frozen=True)
class Proposal:
    plan: Plan
    additions: Sequence[Addition] = ()
    removed_source: str | None = None
    removals: Sequence[Key] = ()


Confirm = Callable[[Proposal], None]
"""Raises to decline."""


def confirmed(trip: Trip, proposal: Proposal, confirm: Confirm) -> Outcome:
    """Ask before any file that people write is changed."""
    if any(step.role == "authored" for step in proposal.plan.steps):
        confirm(proposal)
    return trip.commit(proposal.plan)
