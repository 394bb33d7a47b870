"""`sync`."""

from plugin_loom.base.errors import warning
from plugin_loom.pipeline.request import Outcome, Request, file_errors, locate_for
from plugin_loom.pipeline.shortcut import unchanged


def sync(request: Request, *, locked: bool = False) -> Outcome:
    with file_errors():
        root, folder = locate_for(request)
        summary = unchanged(root, folder)
    if summary:
        return Outcome(summary, summary.warnings, notices=tuple(summary.notes))
    return _full_sync(request, locked=locked)


def _full_sync(request: Request, *, locked: bool) -> Outcome:
    # These imports take longer than a sync that has nothing to do.
    from plugin_loom.pipeline.applying import apply_plan, make_plan
    from plugin_loom.pipeline.resolving import resolve, resolve_locked
    from plugin_loom.pipeline.session import start
    from plugin_loom.project.stash import has_stashed_edits

    with start(request, writes=True) as session:
        if has_stashed_edits(session.root, session.config_file.load()):
            message = "pre-commit has put your unstaged edits to the project aside, so nothing is synced"
            return Outcome(None, (warning("stashed", message, hint="run `plugin-loom sync` yourself"),))
        desired = resolve_locked(session) if locked else resolve(session)
        return apply_plan(session, make_plan(session, desired=desired))
