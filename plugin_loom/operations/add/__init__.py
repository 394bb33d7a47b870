"""`add`."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from plugin_loom.base.errors import PluginLoomError, Problem, failure
from plugin_loom.base.filenames import SKILLS_CLI_LOCK
from plugin_loom.components.component import Candidate
from plugin_loom.content import names
from plugin_loom.editing.activation import activate
from plugin_loom.editing.new_config import ensure_config, new_root
from plugin_loom.editing.offer import Offer, offer_of, open_source
from plugin_loom.editing.proposal import Addition, Proposal, confirmed
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.editing.sources import SourceRequest
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.add.options import AddOptions, check_usage
from plugin_loom.operations.add.own_server import OWN_SOURCE
from plugin_loom.operations.add.select import Choices, choices_for
from plugin_loom.operations.add.unusable import Unusable, unusable_among
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.plan import Plan
from plugin_loom.pipeline.applying import make_plan
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.resolving import read_project, resolve
from plugin_loom.pipeline.session import Session, start


class Asker(Protocol):
    """Each of these but `choose_targets` raises if the answer is no, or nobody can be asked."""

    def choose_targets(self, installed: Sequence[str]) -> Sequence[str]: ...

    def choose(self, offer: Offer) -> Sequence[Candidate]: ...

    def go_on_without(self, unusable: Unusable) -> None: ...

    def confirm(self, proposal: Proposal) -> None: ...


def browse(request: Request, wanted: AddOptions, *, every_kind: bool) -> Offer:
    if wanted.source is None:
        raise failure(USAGE, "`--list` needs a SOURCE")
    with start(request, default_root=new_root(request)) as session:
        ensure_config(session)
        # Only looking, so it does not matter that the source's usual id may be taken.
        typed = SourceRequest(wanted.source, wanted.ref, wanted.source_id, may_number_id=True)
        return offer_of(open_source(session, typed), KINDS if every_kind else (SKILL, SERVER))


def add(request: Request, wanted: AddOptions, asker: Asker) -> Outcome:
    check_usage(wanted)
    with start(request, writes=True, default_root=new_root(request)) as session, _blaming_options(wanted):
        ensure_config(session, wanted.targets, asker.choose_targets)
        choices = choices_for(session, wanted, asker.choose)
        edits = dict(session.workspace.edits)
        notices = list(session.notices)
        attempt = _attempt(session, choices)
        unusable = unusable_among(session, choices, attempt.desired.for_team.resolution.components)
        if unusable:
            asker.go_on_without(unusable)
            session.workspace.edits = edits
            session.notices = notices
            attempt = _attempt(session, choices.without(unusable.choices))
        proposal = Proposal(_plan(session, attempt), attempt.additions)
        return confirmed(session, proposal, asker.confirm)


@dataclass(frozen=True)
class _Attempt:
    """The project with the choices in its config."""

    additions: Sequence[Addition]
    scope: str | None
    desired: DesiredOutput


def _attempt(session: Session, choices: Choices) -> _Attempt:
    additions = choices.write(session)
    scope = None
    for source in dict.fromkeys(addition.source for addition in additions):
        scope = _enable_catalog(session, source, choices.wanted)
    return _Attempt(additions, scope, resolve(session))


def _plan(session: Session, attempt: _Attempt) -> Plan:
    try:
        return make_plan(session, attempt.scope, attempt.desired)
    except PluginLoomError as failed:
        choices = [choice for addition in attempt.additions for choice in addition.choices]
        raise PluginLoomError(*(_with_way_out(session, problem, choices) for problem in failed.problems)) from None


@contextmanager
def _blaming_options(wanted: AddOptions) -> Iterator[None]:
    """A server that the options describe is not in the config yet, so it cannot be mended there."""

    def reworded(problem: Problem) -> Problem:
        if problem.code != "server-invalid" or not problem.message.endswith(f"server `{wanted.servers[0]}`"):
            return problem
        hint = "nothing was written; correct the server's options and run this again"
        return replace(problem, file=None, line=None, hint=hint)

    try:
        yield
    except PluginLoomError as failed:
        if not wanted.server:
            raise
        raise PluginLoomError(*map(reworded, failed.problems)) from None


def _enable_catalog(session: Session, source: str, wanted: AddOptions) -> str | None:
    """Gives the folder that `--path` names."""
    if not wanted.catalog:
        return None
    catalog = f"{source}/{wanted.catalog}"
    if wanted.when is not None:
        folder = activate(session, catalog, wanted.when, wanted.path)
        return folder if wanted.path else None
    if not any(catalog in scope.catalogs for scope in read_project(session).scopes.values()):
        session.notices.append(f"switch it on with `plugin-loom enable {catalog} --when TEXT --path DIR`")
    return None


def _with_way_out(session: Session, problem: Problem, choices: Sequence[SelectedComponent]) -> Problem:
    clashing = [choice for choice in choices if f"`{choice.key}`" in problem.message]
    if not clashing or problem.code not in (clashing[0].key.kind.duplicate, "name-clash"):
        return problem
    if problem.code == "name-clash" and (session.root / SKILLS_CLI_LOCK).exists():
        return replace(problem, hint="if the skills CLI installed it, run `plugin-loom import` instead")
    key = clashing[0].key
    alias = names.slug(f"{key.source}-{key.name}")
    value = shlex.quote(f"{alias}={clashing[0].candidate.path}")
    hint = f"add it under an alias: `{key.kind.option} {value}`"
    if key.kind is SERVER and key.source == OWN_SOURCE and not session.config_file.load().sources[key.source].repo:
        hint = f"give it another name: `{key.kind.option} {alias}`"
    if problem.code == "name-clash":
        hint = f"if another tool installed that copy, delete it and run this again; otherwise {hint}"
    return replace(problem, hint=hint)
