"""`sync`."""

from plugin_loom.base.errors import warning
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
    from plugin_loom.project.stash import has_stashed_edits

    with start(request, writes=True) as trip:
        if has_stashed_edits(trip.root, trip.config):
            message = "pre-commit has put your unstaged edits to the project aside, so nothing is synced"
            return Outcome(None, (warning("stashed", message, hint="run `plugin-loom sync` yourself"),))
        resolved = trip.resolve_locked() if locked else trip.resolve()
        return trip.commit(trip.plan(resolved=resolved))
