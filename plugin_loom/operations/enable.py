"""`enable`."""

from plugin_loom.editing.activation import activate
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import start


def enable(request: Request, catalog: str, when: str, path: str | None, *, sync: bool) -> Outcome:
    with start(request, writes=True) as trip:
        folder = activate(trip, catalog, when, path)
        if not sync:
            return trip.write()
        return trip.sync(folder if path else None)
