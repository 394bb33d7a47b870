"""`sync`."""

from plugin_loom.operations.request import Outcome, Request, file_errors
from plugin_loom.output import stamp
from plugin_loom.project.locate import locate


def sync(request: Request, locked: bool = False) -> Outcome:
    with file_errors():
        if summary := stamp.unchanged(*locate(request.project_root, request.cwd)):
            return Outcome(summary, summary.warnings)
    # Only now is the resolver worth importing.
    from plugin_loom.operations.trip import start

    with start(request, writes=True) as trip:
        return trip.commit(trip.plan(resolved=trip.resolve_locked() if locked else None))
