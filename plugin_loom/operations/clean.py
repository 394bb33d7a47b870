"""`clean`."""

from dataclasses import replace

from plugin_loom.base.errors import raise_errors
from plugin_loom.base.filenames import CONFIG, HOME, LOCK
from plugin_loom.components.resolution import Resolution, ScopeContents
from plugin_loom.output.resolved import Resolved
from plugin_loom.output.steps import rescue_warning
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import start
from plugin_loom.sources.pruning import Pruned, prune


def clean(request: Request) -> Outcome:
    """Plans for a project in which nothing is active, so no source is needed."""
    with start(request, writes=True) as trip:
        project = trip.project()
        scopes = {path: ScopeContents(path, (), (), scope.checked_out) for path, scope in project.scopes.items()}
        nothing = Resolution({}, {}, {}, scopes, problems=(), failed=frozenset(), unverified=())
        steps, problems = trip.planner(Resolved(project, nothing, trip.targets)).removal()
        raise_errors(problems)
        trip.warnings += [rescue_warning(step, nothing, dry_run=request.dry_run) for step in steps if step.rescue]
        if steps:
            trip.notices.append(f"{CONFIG}, {LOCK} and the rest of `{HOME}` stay; `plugin-loom sync` brings it back")
        return trip.write(steps)


def clean_cache(request: Request) -> Pruned:
    with start(replace(request, offline=True), writes=True) as trip:
        pins = [pin for lock in trip.stored.sides for pin in lock.pins.values()]
        return prune(trip.cache, pins, dry_run=request.dry_run)
