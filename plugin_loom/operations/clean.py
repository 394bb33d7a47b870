"""`clean`."""

from dataclasses import replace

from plugin_loom.base.errors import raise_errors
from plugin_loom.base.filenames import CONFIG, HOME, LOCK
from plugin_loom.components.resolution import Resolution, ScopeContents
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.file_steps import rescue_warning
from plugin_loom.pipeline.applying import planner_for, write_only
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.resolving import read_project, targets_of
from plugin_loom.pipeline.session import start
from plugin_loom.sources.pruning import Pruned, prune


def clean(request: Request) -> Outcome:
    """Remove all output. This plans for a project in which nothing is active, so no source is needed."""
    with start(request, writes=True) as session:
        project = read_project(session)
        scopes = {path: ScopeContents(path, (), (), scope.checked_out) for path, scope in project.scopes.items()}
        nothing = Resolution({}, {}, {}, scopes, problems=(), failed=frozenset(), unverified=())
        desired = DesiredOutput(project, nothing, targets_of(session))
        steps, problems = planner_for(session, desired).removal()
        raise_errors(problems)
        session.warnings.extend(rescue_warning(step, desired, dry_run=request.dry_run) for step in steps if step.rescue)
        if steps:
            session.notices.append(f"{CONFIG}, {LOCK} and the rest of `{HOME}` stay; `plugin-loom sync` brings it back")
        return write_only(session, steps)


def clean_cache(request: Request) -> Pruned:
    with start(replace(request, offline=True), writes=True) as session:
        pins = [pin for lock in session.stored.sides for pin in lock.pins.values()]
        return prune(session.cache, pins, dry_run=request.dry_run)
