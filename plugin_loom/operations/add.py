"""`add`."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol

from plugin_loom.base.errors import PluginLoomError, Problem, failure, some, suggest
from plugin_loom.components import names
from plugin_loom.components.component import Candidate, Key, Kind
from plugin_loom.components.kinds import KINDS
from plugin_loom.components.server import SERVER
from plugin_loom.components.skill import SKILL
from plugin_loom.editing.activation import activate
from plugin_loom.editing.following import Following
from plugin_loom.editing.newconfig import check_word, ensure_config, new_root
from plugin_loom.editing.offer import Offer, Opened, is_source, offer_of, open_source
from plugin_loom.editing.ownserver import OWN_SOURCE, ServerOptions, allow_variables, declare_server, set_server_keys
from plugin_loom.editing.pluginchoice import OpenedPlugin, open_plugin, select_plugin
from plugin_loom.editing.proposal import Addition, Proposal, confirmed, flag_for
from plugin_loom.editing.selecting import Chosen, chosen, select
from plugin_loom.editing.sources import WantedSource
from plugin_loom.editing.unusable import Unusable, faults_of
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.project.layout import SKILLS_CLI_LOCK
from plugin_loom.project.versions import NEWEST
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import PinnedSource


@dataclass(frozen=True)
class Wanted:
    source: str | None
    """None for a server of the project's own."""
    ref: str | None = None
    source_id: str | None = None
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By the option that gives them, such as `--skill`."""
    plugins: Sequence[str] = ()
    hooks: bool = False
    server: ServerOptions = field(default_factory=ServerOptions)
    everything: bool = False
    follows: bool = False
    catalog: str | None = None
    path: str | None = None
    when: str | None = None
    targets: Sequence[str] = ()

    @property
    def left_out(self) -> list[str]:
        """With `--follow`, `--skill` takes `!NAME`."""
        return [name for name in self.names.get(SKILL.option, ()) if self.follows and name.startswith("!")]

    @property
    def servers(self) -> list[str]:
        return [name.removeprefix(SERVER.prefix) for name in self.names.get(SERVER.option, ())]


Choose = Callable[[Offer], Sequence[Candidate]]
"""Raises if nobody can be asked."""


class Asker(Protocol):
    """Each of these but `choose_targets` raises if the answer is no, or nobody can be asked."""

    def choose_targets(self, installed: Sequence[str]) -> Sequence[str]: ...

    def choose(self, offer: Offer) -> Sequence[Candidate]: ...

    def go_on_without(self, unusable: Unusable) -> None: ...

    def confirm(self, proposal: Proposal) -> None: ...


def browse(request: Request, wanted: Wanted, *, every_kind: bool) -> Offer:
    if wanted.source is None:
        raise failure(USAGE, "`--list` needs a SOURCE")
    with start(request, default_root=new_root(request)) as trip:
        ensure_config(trip)
        # Only looking, so it does not matter that the source's usual id may be taken.
        typed = WantedSource(wanted.source, wanted.ref, wanted.source_id, may_number_id=True)
        return offer_of(open_source(trip, typed), KINDS if every_kind else (SKILL, SERVER))


def add(request: Request, wanted: Wanted, asker: Asker) -> Outcome:
    _check_usage(wanted)
    with start(request, writes=True, default_root=new_root(request)) as trip:
        ensure_config(trip, wanted.targets, asker.choose_targets)
        version = trip.config.version.number
        with _blaming_options(wanted):
            additions = _select(trip, _as_meant(trip, wanted), asker)
        scope = None
        for source in dict.fromkeys(addition.source for addition in additions):
            scope = _enable_catalog(trip, source, wanted)
        try:
            with _blaming_options(wanted):
                plan = trip.plan(scope)
        except PluginLoomError as failed:
            choices = [choice for addition in additions for choice in addition.choices]
            raise PluginLoomError(*(_with_way_out(trip, problem, choices) for problem in failed.problems)) from None
        proposal = Proposal(plan, additions, raises_version=trip.config.version.number > version)
        return confirmed(trip, proposal, asker.confirm)


@contextmanager
def _blaming_options(wanted: Wanted) -> Iterator[None]:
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


def _check_usage(wanted: Wanted) -> None:
    if wanted.follows and not wanted.everything:
        raise failure(USAGE, "`--follow` needs `--all`")
    skills = [name for name in wanted.names.get(SKILL.option, ()) if name not in wanted.left_out]
    if wanted.everything and (skills or wanted.plugins):
        raise failure(USAGE, "`--all` does not go with `--skill` or `--plugin`")
    if wanted.hooks and not wanted.plugins:
        raise failure(USAGE, "`--hooks` needs `--plugin`")
    if wanted.server and len(wanted.servers) != 1:
        raise failure(USAGE, "`--url`, `--header`, `--env` and a command need one `--mcp NAME`")
    if wanted.source is None and not wanted.server:
        hint = "give a SOURCE; for a server of your own, `--mcp NAME --url URL` or `--mcp NAME -- COMMAND`"
        raise failure(USAGE, "there is nothing to add", hint=hint)
    others = [*wanted.plugins, *(name for names_given in wanted.names.values() for name in names_given)]
    if wanted.source is None and (len(others) > 1 or wanted.everything or wanted.ref or wanted.source_id):
        raise failure(USAGE, "a server of your own is added by itself, with no option that needs a SOURCE")
    lacks_catalog = wanted.when is not None and not wanted.catalog
    lacks_when = wanted.path is not None and wanted.when is None
    if lacks_catalog or lacks_when:
        raise failure(USAGE, "`--path` needs `--when`, and `--when` needs `--catalog`")
    check_word("--as", wanted.source_id)
    check_word("--catalog", wanted.catalog)


def _enable_catalog(trip: Trip, source: str, wanted: Wanted) -> str | None:
    """Gives the folder that `--path` names."""
    if not wanted.catalog:
        return None
    catalog = f"{source}/{wanted.catalog}"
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
            if typed not in wanted.left_out:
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
    has_skills = opened.folder or SKILL.offered(opened.pinned.snapshot, [])
    offer = offer_of(opened, (SKILL,) if has_skills else KINDS)
    skills: Sequence[Candidate] = offer.of(SKILL)
    if not skills:
        raise _no_skills(opened.pinned.source.id, offer)
    if not wanted.everything and len(skills) > 1:
        skills = choose(offer)
    by_name = defaultdict(list)
    for skill in skills:
        by_name[skill.name].append(skill)
    return [chosen(opened.pinned, skill, _distinct_name(skill, by_name[skill.name])) for skill in skills]


def _no_skills(source: str, offer: Offer) -> PluginLoomError:
    if all(candidate.kind is SERVER for candidate in offer.candidates) and offer.candidates:
        what = f"MCP servers: {some(candidate.name for candidate in offer.candidates)}"
        hint = "give `--mcp NAME`"
    else:
        what = f"plugins: {some(plugin.name for plugin in offer.plugins)}" if offer.plugins else "other kinds"
        hint = "`--list --plugins` shows them; give `--plugin NAME`, `--agent NAME` or `--command NAME`"
    return failure(USAGE, f"source `{source}` has no skills, only {what}", hint=hint)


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
    words = ["plugin-loom", "add", str(wanted.source)]
    for choice in choices:
        is_found_by_name = opened.pinned.look_for(choice.key) == choice.candidate.location
        alias = "" if is_found_by_name else f"={as_path(choice.candidate.location)}"
        words += [SKILL.option, choice.key.name + alias]
    return _with_options(words, wanted)


def _with_options(words: list[str], wanted: Wanted) -> str:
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


def _follow(trip: Trip, opened: Opened, wanted: Wanted, asker: Asker) -> list[Chosen]:
    """Write `*`, and give the skills that it stands for today."""
    if opened.folder or opened.skill:
        message = "`--follow` is for a whole source, and this names a part of one"
        raise failure(USAGE, message, hint="give the repository alone")

    def agree(unusable: Unusable) -> None:
        words = ["plugin-loom", "add", str(wanted.source), "--all", "--follow"]
        for choice in unusable.choices:
            words += [SKILL.option, f"!{choice.key.name}"]
        asker.go_on_without(replace(unusable, command=_with_options(words, wanted)))

    skills = _offered(opened, wanted, asker.choose)
    return Following(trip, opened.pinned, wanted.catalog).write(skills, wanted.left_out, agree)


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
    if key.kind is SERVER and key.source == OWN_SOURCE and not trip.config.sources[key.source].repo:
        hint = f"give it another name: `{key.kind.option} {alias}`"
    if problem.code == "name-clash":
        hint = f"if another tool installed that copy, delete it and run this again; otherwise {hint}"
    return replace(problem, hint=hint)


def _as_meant(trip: Trip, wanted: Wanted) -> Wanted:
    """`--` may also stand before a SOURCE. One word after it is a command only if it is no source."""
    command = wanted.server.command
    if wanted.source is None and len(command) == 1 and not wanted.server.env and is_source(trip, command[0]):
        return replace(wanted, source=command[0], server=ServerOptions())
    return wanted


def _select(trip: Trip, wanted: Wanted, asker: Asker) -> list[Addition]:
    if wanted.source is None:
        opened = Opened(declare_server(trip, wanted.servers[0], wanted.server))
        return [_addition(trip, opened.pinned, list(_named(trip, opened, wanted)), wanted)]
    had = set(trip.config.sources)
    opened = open_source(trip, WantedSource(wanted.source, wanted.ref, wanted.source_id))
    additions = []
    if wanted.plugins:
        additions = _select_plugins(trip, opened.pinned, wanted)
        wanted = replace(wanted, names={**wanted.names, SERVER.option: ()})
    choices = list(_named(trip, opened, wanted))
    if wanted.follows:
        followed = _follow(trip, opened, wanted, asker)
        named = _addition(trip, opened.pinned, choices, wanted)
        return [replace(named, choices=(*followed, *choices))]
    if wanted.everything or not (choices or additions):
        choices = [*_usable(trip, opened, _offered(opened, wanted, asker.choose), wanted, asker), *choices]
    if choices:
        additions.append(_addition(trip, opened.pinned, choices, wanted))
    source = trip.config.sources[opened.pinned.source.id]
    if source.id not in had and all(addition.source != source.id for addition in additions):
        # It was only the marketplace that listed the plugins.
        trip.edit_config(splice.remove, ("sources", source.index))
    return additions


def _addition(trip: Trip, pinned: PinnedSource, choices: list[Chosen], wanted: Wanted) -> Addition:
    source_id = pinned.source.id
    for choice in choices:
        if choice.key.kind is SERVER and wanted.server and pinned.source.repo:
            set_server_keys(trip, trip.config.sources[source_id], choice.key.name, wanted.server.entry())
    select(trip, pinned, choices, wanted.catalog)
    return Addition(source_id, pinned.pin, tuple(choices), variables=allow_variables(trip, source_id, choices))


def _select_plugins(trip: Trip, marketplace: PinnedSource, wanted: Wanted) -> list[Addition]:
    """With `--plugin`, `--mcp` names a server of one of those plugins."""
    if not trip.config.version.carries_files:
        trip.edit_config(splice.put, ("version",), NEWEST)
    plugins = [open_plugin(trip, marketplace, name.removeprefix(PLUGIN_PREFIX)) for name in wanted.plugins]
    servers = [found.name for plugin in plugins for found in plugin.runnable() if found.kind is SERVER]
    for name in wanted.servers:
        if name not in servers:
            message = f"no server of {some(wanted.plugins)} is named `{name}`"
            raise failure(SERVER.unknown, message, hint=suggest(name, servers, "servers"))
    return [_select_plugin(trip, plugin, wanted) for plugin in plugins]


def _select_plugin(trip: Trip, opened: OpenedPlugin, wanted: Wanted) -> Addition:
    members = select_plugin(trip, opened, wanted.catalog)
    asked = []
    left_out = []
    for candidate in opened.runnable():
        is_asked = candidate.name in wanted.servers if candidate.kind is SERVER else wanted.hooks
        if is_asked:
            asked.append(chosen(opened.pinned, candidate))
        else:
            left_out.append(candidate)
    if not members and not asked:
        flags = [f"`{flag_for(candidate)}`" for candidate in left_out]
        hint = f"give {' or '.join(flags)}" if flags else "it has nothing of a kind that plugin-loom installs"
        raise failure(USAGE, f"plugin `{opened.plugin.name}` has no skill, command or subagent", hint=hint)
    if wanted.hooks and all(choice.key.kind is SERVER for choice in asked):
        trip.notices.append(f"plugin `{opened.plugin.name}` has no hooks")
    addition = _addition(trip, opened.pinned, asked, wanted)
    return replace(addition, choices=(*asked, *members), left_out=left_out)
