"""`add`: check the options, open the source, select, edit the config, and plan."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

from plugin_loom.base.errors import PluginLoomError, Problem, failure
from plugin_loom.base.filenames import CONFIG, SKILLS_CLI_LOCK
from plugin_loom.components.component import Candidate
from plugin_loom.content import names
from plugin_loom.editing.new_config import ensure_config, ensure_global_targets, new_root
from plugin_loom.editing.offer import Offer, OpenSource, offer_of, open_source
from plugin_loom.editing.own_servers import OWN_SOURCE
from plugin_loom.editing.proposal import Proposal, confirmed
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.editing.sources import SourceRequest
from plugin_loom.kinds.known import KINDS, parse_key
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.add.edit_config import Edited, declare_server, edit_config
from plugin_loom.operations.add.options import AddOptions, as_meant, check_options
from plugin_loom.operations.add.select import select_components
from plugin_loom.operations.add.undeclared import explaining_undeclared
from plugin_loom.operations.add.unusable import command_for, unusable_among
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.plan import Plan
from plugin_loom.output.target_folders import how_to_keep_as_a_patch
from plugin_loom.pipeline.applying import make_plan
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import Session, start


class Asker(Protocol):
    """The questions that `add` asks.

    Each method but `choose_targets` raises if the answer is no, or nobody can be asked.
    """

    def choose_targets(self, installed: Sequence[str]) -> Sequence[str]: ...

    def choose(self, offer: Offer) -> Sequence[Candidate]: ...

    def go_on_without(self, unusable: Mapping[SelectedComponent, Sequence[Problem]], command: str) -> None: ...

    def confirm(self, proposal: Proposal) -> None: ...


def browse(request: Request, options: AddOptions, *, every_kind: bool) -> Offer:
    if options.source is None:
        raise failure(USAGE, "`--list` needs a SOURCE")
    with start(request, default_root=new_root(request)) as session:
        ensure_config(session)
        # Only looking, so it does not matter that the source's usual id may be taken.
        typed = SourceRequest(options.source, options.ref, options.source_id, may_number_id=True)
        return offer_of(open_source(session, typed), KINDS if every_kind else (SKILL, SERVER))


def add(request: Request, options: AddOptions, asker: Asker) -> Outcome:
    check_options(options)
    with start(request, writes=True, default_root=new_root(request)) as session, _blaming_options(options):
        has_config = session.workspace.read(CONFIG) is not None
        if request.is_global and options.servers and not options.targets:
            ensure_global_targets(session, asker.choose_targets)
        ensure_config(session, options.targets, asker.choose_targets)
        options = as_meant(session, options)
        if len(options.servers) == 1:
            session.typed_add = options.words(is_global=request.is_global)
        with explaining_undeclared(session, has_config=has_config):
            proposal = _propose(session, options, asker)
        return confirmed(session, proposal, asker.confirm)


def _propose(session: Session, options: AddOptions, asker: Asker) -> Proposal:
    known_sources = set(session.config_file.load().sources)
    opened = _open(session, options)
    is_new_source = opened.pinned.source.id not in known_sources
    selection = select_components(session, opened, options, asker.choose)

    with session.tentatively() as undo:
        edited = edit_config(session, selection, options, is_new_source=is_new_source)
        desired = resolve(session)
        unusable = unusable_among(session, selection, desired.for_team.resolution.components)
        if unusable:
            selection = selection.without(list(unusable))
            asker.go_on_without(unusable, command_for(selection, options))
            undo()
            edited = edit_config(session, selection, options, is_new_source=is_new_source)
            desired = resolve(session)

    return Proposal(_plan(session, edited, desired), edited.additions)


def _open(session: Session, options: AddOptions) -> OpenSource:
    if options.source is None:
        return OpenSource(declare_server(session, options.servers[0], options.server))
    return open_source(session, SourceRequest(options.source, options.ref, options.source_id))


def _plan(session: Session, edited: Edited, desired: DesiredOutput) -> Plan:
    try:
        return make_plan(session, edited.scope, desired)
    except PluginLoomError as failed:
        choices = [choice for addition in edited.additions for choice in addition.choices]
        raise PluginLoomError(*(_with_way_out(session, problem, choices) for problem in failed.problems)) from None


@contextmanager
def _blaming_options(options: AddOptions) -> Iterator[None]:
    """Point a server's faults at the options that describe it, as it is not in the config yet."""

    def reworded(problem: Problem) -> Problem:
        if problem.code != "server-invalid" or parse_key(problem.key or "").name != options.servers[0]:
            return problem
        hint = "nothing was written; correct the server's options and run this again"
        return replace(problem, file=None, line=None, hint=hint)

    try:
        yield
    except PluginLoomError as failed:
        if not options.server:
            raise
        raise PluginLoomError(*map(reworded, failed.problems)) from None


def _with_way_out(session: Session, problem: Problem, choices: Sequence[SelectedComponent]) -> Problem:
    subject = parse_key(problem.key or "")
    clashing = [choice for choice in choices if choice.key.shares_name_with(subject)]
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
    if problem.code == "name-clash" and problem.file and key.kind.takes_overlays:
        hint = f"{how_to_keep_as_a_patch(problem.file, key)}; to keep both, {hint}"
    elif problem.code == "name-clash":
        hint = f"if another tool installed that copy, delete it and run this again; otherwise {hint}"
    return replace(problem, hint=hint)
