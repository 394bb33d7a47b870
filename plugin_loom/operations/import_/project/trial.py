"""Finding, by planning the move, the components that some client would lose or get twice."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from plugin_loom.base.errors import Problem, errors_in
from plugin_loom.base.paths import join, real
from plugin_loom.clients.known import known_clients
from plugin_loom.components.component import Component, Key
from plugin_loom.kinds.hooks import HOOKS, hooks_in
from plugin_loom.operations.import_.project.moving import Moving, cannot_move, client_of
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.plan import Plan
from plugin_loom.pipeline.applying import planner_for
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import Session


def faults_of(session: Session, keys: Mapping[Moving, Key]) -> dict[Moving, Problem]:
    """Return why some of the staged components have to stay. An error about anything else is left for the real plan."""
    desired = resolve(session)
    problems = errors_in(desired.problems)
    if problems:
        return _blamed(problems, keys)
    plan = planner_for(session, desired).plan(session.folder)
    clashes = [found for found in plan.problems if found.severity == "error" or found.code == "name-shadowed"]
    faults = _blamed(clashes, keys)
    faults = _hidden_from_clones(session, plan, keys) | faults
    for mover, key in keys.items():
        for reason in (*_lost_to_clients(desired.for_team, mover, key), *_lost_on_disk(session, plan, mover)):
            faults.setdefault(mover, cannot_move(reason).problems[0])
    return faults


def _blamed(problems: list[Problem], keys: Mapping[Moving, Key]) -> dict[Moving, Problem]:
    faults: dict[Moving, Problem] = {}
    for problem in problems:
        about = [mover for mover, key in keys.items() if problem.key == str(key)]
        for mover in about:
            # The hint is for a component that is in the config, and this one will not be.
            faults.setdefault(mover, replace(problem, hint=None))
    return faults


def _hidden_from_clones(session: Session, plan: Plan, keys: Mapping[Moving, Key]) -> dict[Moving, Problem]:
    """Find the components whose output is to be committed, but lies where git ignores it."""
    project = plan.desired.project
    if not (project.config.commit_targets and project.files.in_git):
        return {}
    moved = set(keys.values())
    outputs = [output for output in plan.outputs.values() if output.folder and output.key in moved]
    # Git does not answer for a path beyond a link, and it tracks or lists the link that is there now.
    outputs = [output for output in outputs if real(session.root, output.path) == output.path]
    paths = {join(output.path, name): output.key for output in outputs for name in output.files}
    faults: dict[Moving, Problem] = {}
    for path in session.workspace.ignored(list(paths)) if paths else ():
        hint = f"`git check-ignore -v {path}` names the rule; drop it, then run this again"
        reason = cannot_move(f"git ignores `{path}`, so a clone would not have it", hint).problems[0]
        faults |= {mover: reason for mover, key in keys.items() if key == paths[path]}
    return faults


def _lost_to_clients(desired: DesiredOutput, mover: Moving, key: Key) -> Iterator[str]:
    for client in sorted(mover.clients - set(desired.delivery.reach[key])):
        reasons = [limit.message for limit in desired.delivery.limits[key] if limit.client == client]
        yield reasons[0] if reasons else f"{client} would lose it"
    if mover.kind is HOOKS:
        yield from _lost_hooks(desired.resolution.components[key], mover)


def _lost_hooks(component: Component, mover: Moving) -> Iterator[str]:
    """Yield each reason why a client's hooks would not come back to it as they were.

    A hook set reaches a client if any of its hooks does, so each one is looked at here.
    """
    client = client_of(mover.copies[0])
    hook_format = known_clients()[client].hooks
    assert hook_format
    for hook in hooks_in(component.config):
        if hook.contract != client and {hook.contract, client} != {"claude", "copilot"}:
            yield f"nothing in its hooks shows that they are written for {client}"
        reason = hook_format.why_left_out(hook)
        if reason:
            yield f"{client} would lose the `{hook.event}` hook, as {reason}"


def _lost_on_disk(session: Session, plan: Plan, mover: Moving) -> Iterator[str]:
    rescued = {step.path for step in plan.steps if step.rescue}
    for copy in (copy for copy in mover.copies if not copy.entry):
        if copy.path in rescued:
            yield f"`{copy.path}` also holds files that git ignores, and would have to go"
        is_gone = real(session.root, copy.path) not in plan.outputs
        if is_gone and any(f"{copy.place}/{copy.name}/".encode() in file.read() for file in mover.files.values()):
            yield f"it names files in `{copy.path}`, which would no longer be there"
