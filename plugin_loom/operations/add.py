"""`add`."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from plugin_loom.base.errors import PluginLoomError, Problem, failure, some
from plugin_loom.components import names
from plugin_loom.components.component import Candidate, Key, Kind
from plugin_loom.components.kinds import KINDS
from plugin_loom.components.skill import SKILL
from plugin_loom.editing.activation import activate
from plugin_loom.editing.newconfig import check_word, ensure_config, new_root
from plugin_loom.editing.offer import Offer, Opened, offer_of, open_source
from plugin_loom.editing.proposal import Addition, Proposal, confirmed
from plugin_loom.editing.selecting import Chosen, as_path, chosen, select
from plugin_loom.editing.sources import WantedSource
from plugin_loom.editing.unusable import Unusable, faults_of
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.layout import SKILLS_CLI_LOCK
from plugin_loom.project.source import Source


@dataclass(frozen=True)
class Wanted:
    source: str
    ref: str | None = None
    source_id: str | None = None
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By the option that gives them, such as `--skill`."""
    everything: bool = False
    catalog: str | None = None
    path: str | None = None
    when: str | None = None


Choose = Callable[[Offer], Sequence[Candidate]]
"""Raises if nobody can be asked."""


class Asker(Protocol):
    """Each of these raises if the answer is no, or nobody can be asked."""

    def choose(self, offer: Offer) -> Sequence[Candidate]: ...

    def go_on_without(self, unusable: Unusable) -> None: ...

    def confirm(self, proposal: Proposal) -> None: ...


def browse(request: Request, wanted: Wanted) -> Offer:
    with start(request, default_root=new_root(request)) as trip:
        ensure_config(trip)
        # Only looking, so it does not matter that the source's usual id may be taken.
        typed = WantedSource(wanted.source, wanted.ref, wanted.source_id, may_number_id=True)
        return offer_of(open_source(trip, typed))


def add(request: Request, wanted: Wanted, asker: Asker) -> Outcome:
    _check_usage(wanted)
    with start(request, writes=True, default_root=new_root(request)) as trip:
        ensure_config(trip)
        opened = open_source(trip, WantedSource(wanted.source, wanted.ref, wanted.source_id))
        pinned = opened.pinned
        choices = list(_named(trip, opened, wanted))
        if wanted.everything or not choices:
            offered = _offered(opened, wanted, asker.choose)
            choices = [*_usable(trip, opened, offered, wanted, asker), *choices]
        select(trip, pinned, choices, wanted.catalog)
        scope = _enable_catalog(trip, pinned.source, wanted)
        try:
            plan = trip.plan(scope)
        except PluginLoomError as failed:
            raise PluginLoomError(*(_with_way_out(trip, problem, choices) for problem in failed.problems)) from None
        addition = Addition(pinned.source.id, pinned.pin, tuple(choices))
        return confirmed(trip, Proposal(plan, [addition]), asker.confirm)


def _check_usage(wanted: Wanted) -> None:
    if wanted.everything and wanted.names.get(SKILL.option):
        raise failure(USAGE, "`--all` and `--skill` exclude each other")
    lacks_catalog = wanted.when is not None and not wanted.catalog
    lacks_when = wanted.path is not None and wanted.when is None
    if lacks_catalog or lacks_when:
        raise failure(USAGE, "`--path` needs `--when`, and `--when` needs `--catalog`")
    check_word("--as", wanted.source_id)
    check_word("--catalog", wanted.catalog)


def _enable_catalog(trip: Trip, source: Source, wanted: Wanted) -> str | None:
    """Gives the folder that `--path` names."""
    if not wanted.catalog:
        return None
    catalog = f"{source.id}/{wanted.catalog}"
    if wanted.when is not None:
        folder = activate(trip, catalog, wanted.when, wanted.path)
        return folder if wanted.path else None
    if not any(catalog in scope.catalogs for scope in trip.project().scopes.values()):
        trip.notices.append(f"switch it on with `plugin-loom enable {catalog} --when TEXT --path DIR`")
    return None


def _named(trip: Trip, opened: Opened, wanted: Wanted) -> Iterator[Chosen]:
    if opened.skill:
        yield _look_up(trip, opened, SKILL, opened.skill)
    for kind in KINDS:
        for typed in wanted.names.get(kind.option, ()):
            yield _look_up(trip, opened, kind, typed.removeprefix(kind.prefix))


def _look_up(trip: Trip, opened: Opened, kind: Kind, typed: str) -> Chosen:
    """An option takes a name or a path, with `NEW-NAME=` before it for an alias."""
    alias, equals, what = typed.partition("=")
    if not (equals and names.is_valid(alias)):
        alias, what = "", typed
    pinned = opened.pinned
    nearby = opened.in_folder(kind, what)
    if nearby:
        return chosen(pinned, nearby, alias or what)
    key = Key(pinned.source.id, kind, what)
    is_name = kind.name_problem(key) is None
    try:
        location = pinned.find(key) if is_name else kind.find(pinned.snapshot, what, what)
    except PluginLoomError as failed:
        problem = failed.problems[0]
        if failed.code == kind.unknown and trip.stored.commits(pinned.source):
            detail = f"if it is newer than that pin, first run `plugin-loom update {key.source}`"
            raise PluginLoomError(replace(problem, details=(detail,))) from None
        if failed.code == kind.ambiguous:
            raise failed.with_hint(f"choose one by its path: `{kind.option} {problem.details[0]}`") from None
        raise
    candidate = kind.describe(pinned.snapshot, location)
    return chosen(pinned, candidate, alias or (what if is_name else None))


def _offered(opened: Opened, wanted: Wanted, choose: Choose) -> list[Chosen]:
    """The skills for `--all`, or those that someone picks."""
    offer = offer_of(opened)
    skills: Sequence[Candidate] = offer.of(SKILL)
    if not skills:
        kind = offer.candidates[0].kind
        listed = some(candidate.name for candidate in offer.of(kind))
        message = f"source `{opened.pinned.source.id}` has no skills, only {kind.noun}s: {listed}"
        raise failure(USAGE, message, hint=f"give `{kind.option} NAME`")
    if not wanted.everything and len(skills) > 1:
        skills = choose(offer)
    by_name = defaultdict(list)
    for skill in skills:
        by_name[skill.name].append(skill)
    return [chosen(opened.pinned, skill, _distinct_name(skill, by_name[skill.name])) for skill in skills]


def _usable(trip: Trip, opened: Opened, offered: list[Chosen], wanted: Wanted, asker: Asker) -> list[Chosen]:
    """If none of them is, the plan says why."""
    unusable = []
    problems: list[Problem] = []
    opened.pinned.prefetch({choice.key: choice.candidate.location for choice in offered})
    for choice in offered:
        faults = faults_of(trip, opened.pinned, choice)
        if faults:
            unusable.append(choice)
            problems += faults
    others = [choice for choice in offered if choice not in unusable]
    if not unusable or not others:
        return offered
    asker.go_on_without(Unusable(unusable, problems, _command(opened, wanted, others)))
    return others


def _command(opened: Opened, wanted: Wanted, choices: Sequence[Chosen]) -> str:
    """The same command, with these skills by name."""
    words = ["plugin-loom", "add", wanted.source]
    for choice in choices:
        is_found_by_name = opened.pinned.look_for(choice.key) == choice.candidate.location
        alias = "" if is_found_by_name else f"={as_path(choice.candidate.location)}"
        words += [SKILL.option, choice.key.name + alias]
    for option, values in wanted.names.items():
        for value in values:
            words += [option, value]
    options = {
        "--ref": wanted.ref,
        "--as": wanted.source_id,
        "--catalog": wanted.catalog,
        "--when": wanted.when,
        "--path": wanted.path,
    }
    for option, given in options.items():
        if given is not None:
            words += [option, given]
    return shlex.join([*words, "--yes"])


def _distinct_name(skill: Candidate, namesakes: Sequence[Candidate]) -> str:
    """Put before an ambiguous name the folders that set this skill apart."""
    shared = set.intersection(*(set(other.location.split("/")) for other in namesakes))
    own = [step for step in skill.location.split("/") if step not in shared and step != skill.name]
    return names.slug("-".join([*own, skill.name]))


def _with_way_out(trip: Trip, problem: Problem, choices: Sequence[Chosen]) -> Problem:
    clashing = [choice for choice in choices if f"`{choice.key}`" in problem.message]
    if not clashing or problem.code not in (clashing[0].key.kind.duplicate, "name-clash"):
        return problem
    if problem.code == "name-clash" and (trip.root / SKILLS_CLI_LOCK).exists():
        return replace(problem, hint="if the skills CLI installed it, run `plugin-loom import` instead")
    key = clashing[0].key
    alias = names.slug(f"{key.source}-{key.name}")
    value = shlex.quote(f"{alias}={clashing[0].candidate.path}")
    hint = f"add it under an alias: `{key.kind.option} {value}`"
    if problem.code == "name-clash":
        hint = f"if another tool installed that copy, delete it and run this again; otherwise {hint}"
    return replace(problem, hint=hint)
