"""Opening a source only to look at it, whether or not the project has it."""

from plugin_loom.editing.newconfig import ensure_config
from plugin_loom.editing.offer import Opened, open_source
from plugin_loom.editing.sources import WantedSource
from plugin_loom.pipeline.trip import Trip


def look_at(trip: Trip, typed: str) -> Opened:
    """`typed` is whatever `add` takes. The edits to the config stay in memory."""
    ensure_config(trip)
    return open_source(trip, WantedSource(typed, may_number_id=True))
