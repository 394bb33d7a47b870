"""`sync`."""

from plugin_loom.pipeline import shortcut
from plugin_loom.pipeline.request import Outcome, Request, file_errors
from plugin_loom.project.locate import locate


def sync(request: Request, locked: bool = False) -> Outcome:
    with file_errors():
        if summary := shortcut.unchanged(*locate(request.project_root, request.cwd)):
            return Outcome(summary, summary.warnings)
    # Only now is the resolver worth importing.
    from plugin_loom.pipeline.trip import start

    with start(request, writes=True) as trip:
        return trip.commit(trip.plan(resolved=trip.resolve_locked() if locked else None))
