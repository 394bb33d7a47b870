"""Finds the problems that `check` reports. It takes every step of `sync`, but reads the plan and does not apply it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from plugin_loom.base.errors import (
    Place,
    PluginLoomError,
    Problem,
    collecting,
    count,
    error,
    errors_in,
    some,
    without_notes,
)
from plugin_loom.base.filenames import CONFIG, LOCK, PACKAGE, STAGING
from plugin_loom.base.paths import join, parent
from plugin_loom.clients.known import client_file_at
from plugin_loom.kinds.known import in_kind_order
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import describe_scope
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.journal import JOURNAL
from plugin_loom.output.plan import Plan
from plugin_loom.output.state import read_state
from plugin_loom.output.step import Step
from plugin_loom.pipeline.applying import can_be_stamped, planner_for
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import lock_problems, resolve
from plugin_loom.pipeline.session import Session, start
from plugin_loom.pipeline.shortcut import Checked, note_pass
from plugin_loom.pipeline.stamping import stamp_as_found
from plugin_loom.project.accepted import ERRORS_TO_CHECK
from plugin_loom.project.locate import path_in_repository
from plugin_loom.project.reader import ignored_warning
from plugin_loom.project.stash import has_stashed_edits


def find_problems(request: Request) -> Checked:
    problems: list[Problem] = []
    checked = Checked(ok=False, problems=(), fails_strict=True, root=".")
    stamp = None
    with collecting(problems), start(request) as session:
        session.is_checking = True
        checked = checked._replace(root=path_in_repository(session.root))
        desired = _resolve(session, problems)
        checked = _with_counts(checked, desired)
        problems += session.warnings
        problems += map(_as_checked, desired.problems)
        if os.path.lexists(session.root / JOURNAL):
            message = "a command was killed in the middle of its writes"
            problems.append(error("interrupted", message, Place(STAGING), "run `plugin-loom sync` to finish them"))
        plan = planner_for(session, desired).plan(read_state(session.root).package or session.folder)
        problems += map(_as_checked, plan.problems)
        problems += _edited(plan)
        is_stashed = has_stashed_edits(session.root, session.config_file.load())
        # With errors the resolution is partial, and only edits can be told apart from what it lacks.
        if not errors_in(desired.problems):
            stale = [*_stale(plan, only_committed=is_stashed), *_stale_entries(session, plan)]
            if session.stored.is_from_older_release:
                stale = [_blamed_on_older_release(problem) for problem in stale]
            problems += stale
        problems += _ignored(session, plan)
        problems += _committed_data(session, plan)
        has_nested = _judge_nested(session, desired, problems)
        if not (errors_in(problems) or is_stashed or has_nested) and _follows_from_files(session, plan):
            stamp = stamp_as_found(session.workspace, plan)
    checked = checked._replace(
        ok=not errors_in(problems), problems=tuple(problems), fails_strict=bool(without_notes(problems))
    )
    if stamp:
        note_pass(session.root, session.folder, stamp, checked)
    return checked


def _as_checked(problem: Problem) -> Problem:
    """Make an error of a problem that `sync` only warns of, because it can do its work all the same."""
    return problem.as_error() if problem.code in ERRORS_TO_CHECK else problem


def _committed_data(session: Session, plan: Plan) -> Iterator[Problem]:
    if plan.desired.project.config.policy:
        from plugin_loom.policy.committed_data import committed_data

        yield from committed_data(plan, session.folder)


def _judge_nested(session: Session, desired: DesiredOutput, problems: list[Problem]) -> bool:
    """Hold the nested projects to the policy. Return True if there are any, as no stamp records what they read."""
    if not desired.project.config.policy:
        return False
    from plugin_loom.policy.nested import NestedProjects

    nested = NestedProjects(session.workspace, desired.project, session.folder)
    problems += nested.breaches(
        lambda root: find_problems(replace(session.request, project_root=root, cwd=root)).problems
    )
    return bool(nested.folders)


def _with_counts(checked: Checked, desired: DesiredOutput) -> Checked:
    resolution = desired.resolution
    return checked._replace(
        scopes=len(resolution.scopes),
        skills=len(resolution.of(SKILL)),
        unverified=resolution.unverified,
        notes=desired.notes,
        listed=tuple(key.kind.noun for key in sorted(resolution.components, key=in_kind_order)),
    )


def _follows_from_files(session: Session, plan: Plan) -> bool:
    """Return True if a stamp can vouch for the result. It cannot for what a sparse checkout has only in git's index."""
    return can_be_stamped(session, plan) and not plan.desired.project.files.not_checked_out


def _resolve(session: Session, problems: list[Problem]) -> DesiredOutput:
    """Resolve the project, and add the lock's problems. A damaged lock is set aside, so that it hides no others."""
    try:
        session.stored  # noqa: B018
    except PluginLoomError as failed:
        problems += failed.problems
        session.disregard_lock()
        return resolve(session)
    desired = resolve(session)
    problems += lock_problems(session, desired)
    return desired


def _blamed_on_older_release(problem: Problem) -> Problem:
    return replace(problem, details=("an older release of plugin-loom last synced this project", *problem.details))


def _edited(plan: Plan) -> Iterator[Problem]:
    for step in plan.steps:
        if step.is_edited:
            restored = step.key.kind.noun if step.key else "skill"
            if step.role == "shared":
                restored = "entries that it wrote"
            hint = f"`plugin-loom sync` sets the edit aside, restores the {restored}, and says how to keep the edit"
            yield error("output-edited", f"`{step.path}` was edited by hand", Place(step.path), hint)
        elif step.cause == "conflict":
            message = f"`{step.path}` has merge conflict markers"
            yield error("merge-conflict", message, Place(step.path), "run `plugin-loom sync`, which writes it anew")


def _stale(plan: Plan, *, only_committed: bool) -> Iterator[Problem]:
    committed = plan.desired.project.config.commit_targets
    by_folder = defaultdict(list)
    for step in _overdue(plan):
        if only_committed and not (committed and step.target):
            continue
        folder = parent(step.path) if step.target else PACKAGE
        by_folder[folder].append(f"`{step.path}` {_condition(step)}")
    for folder, details in by_folder.items():
        hint = "run `plugin-loom sync`"
        what = f"`{folder}`"
        if folder == PACKAGE:
            what = f"the package for {describe_scope(plan.scope.path)}"
        elif committed:
            hint += " and commit the result"
        yield error("output-stale", f"{what} is not what `sync` would write", Place(folder), hint, details=details)


def _overdue(plan: Plan) -> Iterator[Step]:
    """Yield the steps that show output to be stale.

    A target that has no output at all is fine, as in a fresh clone, unless its output should have been committed.
    """
    committed = plan.desired.project.config.commit_targets
    missing = {step.path for step in plan.steps if not step.before.without_litter()}
    begun = {output.target for path, output in plan.outputs.items() if path not in missing}
    for step in plan.steps:
        if step.is_edited or step.cause == "conflict" or not step.is_generated:
            continue
        exists = step.role == "output" and step.path not in missing
        if exists or step.target in begun or (committed and step.target):
            yield step


def _condition(step: Step) -> str:
    if not step.before.without_litter():
        return "is missing"
    return "is out of date" if step.after else "is left over"


def _ignored(session: Session, plan: Plan) -> Iterator[Problem]:
    """Report the files that must be committed, and that git ignores."""
    project = plan.desired.project
    if not project.files.in_git:
        return
    if CONFIG in project.files.present:
        needed = [LOCK, *plan.desired.delivery.hooks.committed_files()]
        yield from map(ignored_warning, session.workspace.ignored(needed))
    if not project.config.commit_targets:
        return
    paths = [join(output.path, name) for output in plan.outputs.values() if output.target for name in output.files]
    hidden = session.workspace.ignored(paths)
    if hidden:
        message = f"`commitTargets` is on, but git ignores {count(len(hidden), 'generated file')}: {some(hidden, 3)}"
        hint = "`git check-ignore -v` names the rule; drop it, or add the files with `git add -f`"
        yield error("output-ignored", message, Place(CONFIG), hint)


def _stale_entries(session: Session, plan: Plan) -> Iterator[Problem]:
    """Report the clients' files and the launcher files that `sync` would change.

    A clone must have these files, so a missing one is excused only if it is local, or if git ignores it.
    """
    steps = [step for step in plan.steps if step.role == "shared" and not step.is_edited]
    absent = [step.path for step in steps if not step.before]
    excused = set(session.workspace.ignored(absent)) if absent and plan.desired.project.files.in_git else set()
    for step in steps:
        file = client_file_at(step.path)
        is_local = step.path in excused or (file is not None and file.is_local)
        if step.before or not is_local:
            message = f"`{step.path}` does not have the entries that `sync` would write"
            hint = "run `plugin-loom sync`" if is_local else "run `plugin-loom sync` and commit the result"
            yield error("output-stale", message, Place(step.path), hint)
