"""From what the project should have to the disk: plan the writes, apply them, and say what was done."""

from collections import Counter
from collections.abc import Iterable, Sequence

from plugin_loom.base.errors import PluginLoomError, Problem, errors_in, raise_errors, without_notes
from plugin_loom.base.filenames import LOCK, STAMP
from plugin_loom.components.component import Component
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.lock.freshness import differences
from plugin_loom.output import writer
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.file_steps import authored_steps, rescue_warning
from plugin_loom.output.launcher_files import upgrade_notices
from plugin_loom.output.plan import Plan, Planner
from plugin_loom.output.sparse import left_behind
from plugin_loom.output.step import Step
from plugin_loom.output.windows import windows_notes
from plugin_loom.pipeline.request import Outcome
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import Session
from plugin_loom.pipeline.shortcut import Summary, render_sync, unchanged
from plugin_loom.pipeline.stamping import stamp_as_left

_RETRIES = 5


def planner_for(session: Session, desired: DesiredOutput) -> Planner:
    return Planner(session.workspace, session.stored, desired, session.claimed, session.left_in_place)


def make_plan(session: Session, folder: str | None = None, desired: DesiredOutput | None = None) -> Plan:
    """Plan the writes, or fail with every error. The package is for `folder`, or else for the working folder."""
    desired = desired or resolve(session)
    if errors_in(desired.resolution.problems):
        raise_errors(desired.problems)
    # A whole resolution can be planned, so one run reports what is wrong with the config and with the disk.
    plan = planner_for(session, desired).plan(folder or session.folder)
    raise_errors([*desired.problems, *plan.problems])
    return plan


def plan_and_apply(session: Session, folder: str | None = None) -> Outcome:
    return apply_plan(session, make_plan(session, folder))


def apply_plan(session: Session, plan: Plan, tidying: Sequence[Step] = ()) -> Outcome:
    """Make the plan's writes and then those of `tidying`, unless this is a dry run."""
    desired = plan.desired
    dry_run = session.request.dry_run
    summary = _summary(plan)
    if not dry_run:
        plan, staged = _write(session, plan, tidying)
        _leave_stamp(session, plan, summary, staged)
    rescues = [rescue_warning(step, desired, dry_run=dry_run) for step in plan.steps if step.rescue]
    session.warnings.extend(left_behind(session.stored.lock, desired))
    if session.stored.condition in ("conflicted", "version 1"):
        session.notices.append(f"{LOCK} was {session.stored.condition}, and is written anew")
    session.notices.extend(upgrade_notices(session.stored, plan.steps, desired.delivery.hooks.guards))
    if plan.steps:
        session.notices.extend(windows_notes(desired.resolution, desired.delivery))
    return Outcome(
        summary,
        warnings=(*session.warnings, *summary.warnings, *rescues, *plan.new_notes),
        differences=tuple(differences(session.stored.lock, desired.lock)),
        steps=plan.steps,
        notices=(*session.notices, *summary.notes),
    )


def foreseen_warnings(session: Session, plan: Plan) -> tuple[Problem, ...]:
    """Return the warnings and new notes that are known before a plan is applied."""
    return (*session.warnings, *_summary(plan).warnings, *plan.new_notes)


def _write(session: Session, plan: Plan, tidying: Sequence[Step]) -> tuple[Plan, int]:
    """Apply a plan, and plan again if a running client has saved its own file meanwhile. Return the plan that held."""
    for _ in range(_RETRIES):
        try:
            return plan, writer.apply(session.root, [*plan.steps, *tidying])
        except PluginLoomError as failed:
            private = {step.path for step in plan.steps if step.is_private}
            saved = failed.problems[0].file
            if failed.code != "changed-meanwhile" or saved not in private:
                raise
            session.workspace.seen.pop(saved, None)
            plan = make_plan(session, plan.scope.path, plan.desired)
    return plan, writer.apply(session.root, [*plan.steps, *tidying])


def write_only(session: Session, steps: Sequence[Step] | None = None) -> Outcome:
    """Write `steps`, or else the command's edits, and do not sync."""
    steps = tuple(authored_steps(session.workspace) if steps is None else steps)
    if not session.request.dry_run:
        writer.apply(session.root, steps)
    return Outcome(None, tuple(session.warnings), steps=steps, notices=tuple(session.notices))


def can_be_stamped(session: Session, plan: Plan) -> bool:
    """Return False if the result may change although no file of the project does.

    That is so with a linked working copy, and if the policy was not held in full: offline, or by `import`.
    """
    desired = plan.desired
    skipped_policy = (session.request.offline or session.is_moving_in) and bool(desired.project.config.policy)
    return not (desired.has_links or desired.resolution.unverified or skipped_policy)


def _leave_stamp(session: Session, plan: Plan, summary: Summary, staged: int) -> None:
    root = session.root
    if can_be_stamped(session, plan) and (plan.steps or not unchanged(root, plan.scope.path)):
        stamp = stamp_as_left(session.workspace, plan, began=session.began, staged=staged)
        writer.remember(root, STAMP, render_sync(root, stamp, summary, plan.desired.project.scopes))


def _summary(plan: Plan) -> Summary:
    desired = plan.desired
    targets = list(dict.fromkeys(client.name for client in desired.targets.clients))
    reach = desired.delivery.reach.values()
    received = {target: sum(target in reached for reached in reach) for target in targets}
    return Summary(
        scope=plan.scope.path,
        counts=count_by_noun(desired.resolution.components.values() if targets else plan.scope.components),
        scopes=len(desired.resolution.scopes),
        targets=list(received.items()),
        warnings=tuple(without_notes([*desired.problems, *plan.problems])),
        notes=desired.notes,
    )


def count_by_noun(components: Iterable[Component]) -> list[tuple[str, int]]:
    """Count components by kind. If there are none at all, the result says 0 skills."""
    counts = Counter(component.kind for component in components)
    return [(kind.noun, counts[kind]) for kind in KINDS if counts[kind]] or [(SKILL.noun, 0)]
