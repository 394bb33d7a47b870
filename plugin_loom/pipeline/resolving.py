"""From a session to what the project should have: read the project, resolve it, and hold it to its policy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from plugin_loom.base.errors import Problem, errors_in, raise_errors, some
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.clients.known import file_patterns, known_folders
from plugin_loom.clients.targets import Targets
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.rule import RULE
from plugin_loom.lock.freshness import staleness
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.global_config import refusals
from plugin_loom.pipeline.session import Session
from plugin_loom.project.personal import Personal, read_personal
from plugin_loom.project.policy import looks_at_hand_written
from plugin_loom.project.reader import KnownOutput, ProjectReader, authored_paths
from plugin_loom.project.repository import FileQuery
from plugin_loom.project.scopes import Project
from plugin_loom.resolve import resolver
from plugin_loom.resolve.checkout import CheckoutResolver, Team, with_link_hints

if TYPE_CHECKING:
    from plugin_loom.policy.judged import Judged


def targets_of(session: Session) -> Targets:
    return Targets(session.config_file.load().targets, is_global=session.request.is_global)


def personal_of(session: Session) -> Personal:
    return read_personal(session.workspace.text(PERSONAL))


def read_project(session: Session) -> Project:
    """Read the config, the agent files and the list of local skills. No source is opened."""
    config = session.config_file.load()
    lock = session.stored.lock
    patterns = file_patterns(targets_of(session).clients)
    if looks_at_hand_written(config.policy):
        from plugin_loom.clients.hand_written import with_hand_written

        patterns = with_hand_written(patterns)
    query = FileQuery(authored_paths(config), patterns)
    known = KnownOutput(known_folders(), lock.scopes, lock.targets)
    return ProjectReader(session.workspace, config, session.workspace.list_files(query), known).read()


def expanded_project(session: Session) -> Project:
    """Read the project, with the members of each `plugin:` entry and pattern. This may have to fetch."""
    return resolver.with_groups_expanded(read_project(session), session.pins)


def resolve(session: Session, personal: Personal | None = None) -> DesiredOutput:
    """Resolve the project, and leave any problems in the result.

    `personal` stands in for this checkout's personal.yaml. An empty one gives what the team has.
    """
    targets = targets_of(session)
    project = expanded_project(session)
    resolution = resolver.resolve_project(session.workspace, project, session.pins, targets.forms)
    if session.request.is_global:
        resolution = replace(resolution, problems=(*refusals(project, resolution), *resolution.problems))
    bases = (base.id for base in project.config.bases if base.unverified)
    resolution = replace(resolution, unverified=(*bases, *resolution.unverified))
    team = _with_policy(session, DesiredOutput(project, resolution, targets))
    if personal is None:
        personal = personal_of(session)
    if errors_in(team.resolution.problems):
        return replace(team, resolution=with_link_hints(team.resolution, project, personal))
    return _personalised(session, team, personal) if personal else team


def resolve_locked(session: Session, personal: Personal | None = None) -> DesiredOutput:
    """Resolve the project, and fail if it has an error or its lock is out of date."""
    desired = resolve(session, personal)
    raise_errors([*desired.problems, *lock_problems(session, desired)])
    return desired


def resolve_to_report(session: Session, personal: Personal | None = None) -> DesiredOutput:
    """Resolve the project for a command that only looks. A lock that is out of date is only a warning."""
    desired = resolve(session, personal)
    raise_errors(desired.problems)
    session.warnings.extend(desired.unaccepted(desired.project.problems))
    session.warnings.extend(problem.as_warning() for problem in lock_problems(session, desired))
    return desired


def lock_problems(session: Session, desired: DesiredOutput) -> list[Problem]:
    problems = staleness(session.stored, desired.lock, desired.resolution.failed)
    if desired.project.config.policy and errors_in(desired.resolution.problems):
        # The remedy for a stale lock is `sync`, which these errors would stop.
        return [problem for problem in problems if problem.code != "lock-stale"]
    return problems


def _with_policy(session: Session, team: DesiredOutput) -> DesiredOutput:
    resolution = team.resolution
    if not team.project.config.policy or errors_in(resolution.problems):
        return team
    # Most projects have no policy, and need not load its rules.
    from plugin_loom.policy.breaches import breaches

    found = breaches(_judged(session, team))
    return replace(team, resolution=replace(resolution, problems=(*found, *resolution.problems))) if found else team


def _judged(session: Session, team: DesiredOutput) -> "Judged":
    from plugin_loom.policy.judged import Attempt, Judged

    attempt = Attempt(
        session.folder, session.claimed.keys(), session.is_moving_in, session.is_checking, session.typed_add
    )
    return Judged(session.workspace, team, session.pins, attempt)


def _personalised(session: Session, team: DesiredOutput, personal: Personal) -> DesiredOutput:
    """Lay this checkout's links and personal choices over the team's output."""
    written = session.config_file.load().sources.values()
    checkout = CheckoutResolver(session.workspace, Team(team.project, team.resolution, written), session.pins, personal)
    project, resolution = checkout.resolve(team.targets.forms)
    if team.project.config.policy:
        from plugin_loom.policy.breaches import personal_breaches

        left_out = team.resolution.components.keys() - resolution.components.keys()
        refused = personal_breaches(_judged(session, team), left_out)
        resolution = replace(resolution, problems=(*refused, *resolution.problems))
    return replace(
        team,
        project=project,
        resolution=resolution,
        team=team,
        notes=(*checkout.notes, *_rules_that_stay(team, resolution)),
        has_links=bool(personal.links),
    )


def _rules_that_stay(team: DesiredOutput, personal: Resolution) -> Iterator[str]:
    """Say which clients keep the team's version of a rule, because they have it in a committed file."""
    clients = [client.name for client in team.targets.clients if any(file.form for file in client.files)]
    changed = [rule.key for rule in team.resolution.of(RULE) if personal.components.get(rule.key) != rule]
    if clients and changed:
        yield f"the team's {some(map(str, changed))} stays on in {', '.join(clients)}, whose files are committed"
