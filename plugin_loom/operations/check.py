"""`check`."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, count, error, errors_in, some
from plugin_loom.base.paths import join, parent
from plugin_loom.base.trees import without_litter
from plugin_loom.lock.stored import read_lock
from plugin_loom.model import Resolution, describe_scope
from plugin_loom.output.plan import Plan, make_plan
from plugin_loom.output.state import read_state
from plugin_loom.output.writer import JOURNAL
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.layout import CONFIG, LOCK, PACKAGE, STAGING
from plugin_loom.project.locate import nearest
from plugin_loom.project.repository import ignored
from plugin_loom.project.scopes import Project, ignored_warning
from plugin_loom.resolve.scopes import OVER_BUDGET


@dataclass(frozen=True)
class Checked:
    ok: bool
    problems: tuple[Problem, ...]
    scopes: int
    skills: int
    unverified: tuple[str, ...]
    """Sources that were only held against the lock, as they are not in the cache."""
    root: str
    """The project's path from the top of its repository."""


def check(request: Request, strict: bool = False) -> Checked:
    problems: list[Problem] = []
    resolution, root = None, "."
    with collecting(problems), start(request) as trip:
        root = trip.root.relative_to(nearest(trip.root, ".git") or trip.root).as_posix()
        project, resolution = _resolve(trip, problems)
        problems += [replace(p, severity="error") if p.code == OVER_BUDGET else p for p in resolution.problems]
        if os.path.lexists(trip.root / JOURNAL):
            hint = "run `plugin-loom sync` to finish them"
            problems.append(
                error("interrupted", "a command was killed in the middle of its writes", Place(STAGING), hint)
            )
        problems += _output_problems(trip, project, resolution)
    ok = not (problems if strict else errors_in(problems))
    if resolution is None:
        return Checked(ok, tuple(problems), 0, 0, (), root)
    return Checked(ok, tuple(problems), len(resolution.loadouts), len(resolution.skills), resolution.unverified, root)


def _resolve(trip: Trip, problems: list[Problem]) -> tuple[Project, Resolution]:
    """A damaged lock does not hide what is wrong with the files that people write."""
    try:
        trip.stored  # noqa: B018
    except PluginLoomError as failed:
        problems += failed.problems
        trip.stored = read_lock(None)
        return trip.resolve()
    project, resolution = trip.resolve()
    problems += trip.staleness(project, resolution)
    return project, resolution


def _output_problems(trip: Trip, project: Project, resolution: Resolution) -> Iterator[Problem]:
    """Output that is absent altogether is fine, as in a fresh clone, unless it should have been committed."""
    folder = read_state(trip.root).package or trip.folder
    plan = make_plan(trip.workspace, project, trip.stored, resolution, folder, {})
    yield from plan.problems
    committed = project.config.commit_targets
    missing = {step.path for step in plan.steps if not without_litter(step.before)}
    present = {output.target for path, output in plan.outputs.items() if path not in missing}
    # With errors the resolution is partial, and only edits can be told apart from what it lacks.
    whole = not errors_in(resolution.problems)
    stale: dict[str, list[str]] = {}
    for step in plan.steps:
        if step.rescue:
            hint = "`plugin-loom sync` sets the edit aside, restores the skill, and says how to keep the edit"
            yield error("output-edited", f"`{step.path}` was edited by hand", Place(step.path), hint)
        elif whole and (step.kind == "output" or (step.kind == "block" and step.target)):
            exists = step.kind == "output" and step.path not in missing
            if exists or step.target in present or (committed and step.target):
                state = "is missing" if step.path in missing else "is out of date" if step.after else "is left over"
                stale.setdefault(parent(step.path) if step.target else PACKAGE, []).append(f"`{step.path}` {state}")
    for where, details in stale.items():
        hint = "run `plugin-loom sync`" + " and commit the result" * (committed and where != PACKAGE)
        what = (
            f"the package for {describe_scope(resolution.loadout(folder).scope)}" if where == PACKAGE else f"`{where}`"
        )
        yield error("output-stale", f"{what} is not what `sync` would write", Place(where), hint, details)
    if project.survey.in_git and CONFIG in project.survey.present:
        yield from map(ignored_warning, ignored(trip.root, [LOCK]))
    if project.survey.in_git:
        yield from _ignored(trip, plan, committed)


def _ignored(trip: Trip, plan: Plan, committed: bool) -> Iterator[Problem]:
    paths = [join(o.path, name) for o in plan.outputs.values() if committed and o.target for name in o.files]
    if hidden := ignored(trip.root, paths) if paths else []:
        message = f"`commitTargets` is on, but git ignores {count(len(hidden), 'generated file')}: {some(hidden, 3)}"
        hint = "`git check-ignore -v` names the rule; drop it, or add the files with `git add -f`"
        yield error("output-ignored", message, Place(CONFIG), hint)
