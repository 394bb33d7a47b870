"""`sync`."""

from plugin_loom.base.errors import expecting, warning
from plugin_loom.pipeline.request import Outcome, Request, file_errors, locate_for
from plugin_loom.pipeline.shortcut import unchanged


def sync(request: Request, *, locked: bool = False) -> Outcome:
    with file_errors():
        summary = unchanged(*locate_for(request))
    if summary and not summary.at_the_pins:
        return Outcome(summary, summary.warnings, notices=tuple(summary.notes))
    # Only now is the resolver worth importing.
    from plugin_loom.pipeline.trip import start
    from plugin_loom.project.stash import has_stashed_edits

    with start(request, writes=True) as trip:
        trip.stamped = summary.at_the_pins if summary else None
        if has_stashed_edits(trip.root, trip.config):
            message = "pre-commit has put your unstaged edits to the project aside, so nothing is synced"
            return Outcome(None, (warning("stashed", message, hint="run `plugin-loom sync` yourself"),))
        if trip.stamped:
            # These mean that a pinned file has to be written after all, or that another command came between.
            with expecting("offline", "lock-stale"):
                return trip.commit(trip.plan(resolved=trip.resolve_locked()))
            trip.stamped = None
        resolved = trip.resolve_locked() if locked else trip.resolve()
        return trip.commit(trip.plan(resolved=resolved))
