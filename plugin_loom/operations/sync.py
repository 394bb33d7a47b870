"""`sync`."""

from typing import TYPE_CHECKING

from plugin_loom.base.errors import expecting, warning
from plugin_loom.pipeline.request import Outcome, Request, file_errors, locate_for
from plugin_loom.pipeline.shortcut import unchanged

if TYPE_CHECKING:
    from plugin_loom.pipeline.session import Session


def sync(request: Request, *, locked: bool = False) -> Outcome:
    with file_errors():
        root, folder = locate_for(request)
        summary = unchanged(root, folder)
    if summary and not summary.at_the_pins:
        return Outcome(summary, summary.warnings, notices=tuple(summary.notes))
    # Only now is the rest worth importing, and git can be at work while the resolver loads.
    from plugin_loom.sources.headstart import head_start

    with head_start(root, request.observer, offline=request.offline) as cache:
        from plugin_loom.pipeline.session import start

        with start(request, writes=True, cache=cache) as session:
            session.stamped = summary.at_the_pins if summary else None
            return _sync(session, locked=locked)


def _sync(session: "Session", *, locked: bool) -> Outcome:
    from plugin_loom.project.stash import has_stashed_edits

    if has_stashed_edits(session.root, session.config):
        message = "pre-commit has put your unstaged edits to the project aside, so nothing is synced"
        return Outcome(None, (warning("stashed", message, hint="run `plugin-loom sync` yourself"),))
    if session.stamped:
        # These mean that a pinned file has to be written after all, or that another command came between.
        with expecting("offline", "lock-stale"):
            return session.commit(session.plan(desired=session.resolve_locked()))
        session.stamped = None
    desired = session.resolve_locked() if locked else session.resolve()
    return session.commit(session.plan(desired=desired))
