"""`list --unmanaged`."""

from plugin_loom.base.errors import raise_errors
from plugin_loom.output.unmanaged import Unmanaged, UnmanagedFinder
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import start
from plugin_loom.project.personal import Personal


def list_unmanaged(request: Request) -> list[Unmanaged]:
    """List what is hand-written. This works while the policy refuses it, as that is when people ask."""
    with start(request) as session:
        team = resolve(session, Personal())
        raise_errors(problem for problem in team.problems if not problem.code.startswith("policy-"))
        return UnmanagedFinder(session.workspace, team, session.stored).all()
