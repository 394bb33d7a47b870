"""`sync`."""

from plugin_loom.pipeline.request import Outcome, Request, file_errors
from plugin_loom.pipeline.shortcut import unchanged
from plugin_loom.project.locate import locate


def sync(request: Request, *, locked: bool = False) -> Outcome:
    with file_errors():
        summary = unchanged(*locate(request.project_root, request.cwd))
    if summary:
        return Outcome(summary, summary.warnings)
    # Only now is the resolver worth importing.
    from plugin_loom.pipeline.trip import start

    with start(request, writes=True) as trip:
        resolved = trip.resolve_locked() if locked else trip.resolve()
        return trip.commit(trip.plan(resolved=resolved))
