"""From the options of `add` to the components that they choose, and those into the config."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from plugin_loom.base.errors import PluginLoomError, failure, some, suggest
from plugin_loom.components.component import Candidate, Kind
from plugin_loom.content import names
from plugin_loom.editing.following import follow, name_twins, not_left_out
from plugin_loom.editing.offer import Offer, Opened, is_source, offer_of, open_source
from plugin_loom.editing.ownserver import ServerOptions, allow_variables, declare_server, set_server_keys
from plugin_loom.editing.pluginchoice import OpenedPlugin, open_plugin, select_plugin
from plugin_loom.editing.proposal import Addition, flag_for
from plugin_loom.editing.selecting import Chosen, chosen, select
from plugin_loom.editing.sources import WantedSource
from plugin_loom.editing.wanted import Wanted, command_for
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.trip import Trip
from plugin_loom.project import splice
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import PinnedSource

Choose = Callable[[Offer], Sequence[Candidate]]
"""Raises if nobody can be asked."""


@dataclass(frozen=True)
class Choices:
    """Plugins are in the config already. The rest waits for `write`, as some of `offered` may have to be left out."""

    wanted: Wanted
    pinned: PinnedSource
    named: Sequence[Chosen]
    offered: Sequence[Chosen] = ()
    """The skills for `--all`, or those that someone picked."""
    plugins: Sequence[Addition] = ()
    is_new_source: bool = False

    def write(self, trip: Trip) -> list[Addition]:
        additions = list(self.plugins)
        choices = (*self.offered, *self.named)
        if self.wanted.follows:
            follow(trip, self.pinned.source.id, self.wanted)
            additions.append(replace(_addition(trip, self.pinned, self.named, self.wanted), choices=choices))
        elif choices:
            additions.append(_addition(trip, self.pinned, choices, self.wanted))
        source = trip.config.sources[self.pinned.source.id]
        if self.is_new_source and all(addition.source != source.id for addition in additions):
            # It was only the marketplace that listed the plugins.
            trip.edit_config(splice.remove, ("sources", source.index))
        return additions

    def without(self, unusable: Sequence[Chosen]) -> "Choices":
        wanted = self.wanted
        if wanted.follows:
            skills = [*wanted.names.get(SKILL.option, ()), *(f"!{choice.key.name}" for choice in unusable)]
            wanted = replace(wanted, names={**wanted.names, SKILL.option: skills})
        return replace(self, wanted=wanted, offered=[choice for choice in self.offered if choice not in unusable])

    @property
    def command(self) -> str:
        """Makes the same choices, and asks nothing."""
        if self.wanted.follows:
            return command_for(self.wanted, ["--all", "--follow"])
        options = []
        for choice in self.offered:
            is_found_by_name = self.pinned.look_for(choice.key) == choice.candidate.location
            alias = "" if is_found_by_name else f"={as_path(choice.candidate.location)}"
            options += [SKILL.option, choice.key.name + alias]
        return command_for(self.wanted, options)


def choices_for(trip: Trip, wanted: Wanted, choose: Choose) -> Choices:
    wanted = _as_meant(trip, wanted)
    if wanted.source is None:
        opened = Opened(declare_server(trip, wanted.servers[0], wanted.server))
        return Choices(wanted, opened.pinned, list(_named(trip, opened, wanted)))
    had = set(trip.config.sources)
    opened = open_source(trip, WantedSource(wanted.source, wanted.ref, wanted.source_id))
    pinned = opened.pinned
    plugins = []
    if wanted.plugins:
        plugins = _select_plugins(trip, pinned, wanted)
        wanted = replace(wanted, names={**wanted.names, SERVER.option: ()})
    named = list(_named(trip, opened, wanted))
    if wanted.follows and (opened.folder or opened.skill):
        message = "`--follow` is for a whole source, and this names a part of one"
        raise failure(USAGE, message, hint="give the repository alone")
    offered = []
    if wanted.everything or not (named or plugins):
        offered = _offered(opened, wanted, choose)
    if wanted.follows:
        name_twins(trip, pinned.source.id, offered)
        offered = not_left_out(trip.config.sources[pinned.source.id], offered, wanted)
    return Choices(wanted, pinned, named, offered, plugins, is_new_source=pinned.source.id not in had)


def _as_meant(trip: Trip, wanted: Wanted) -> Wanted:
    """`--` may also stand before a SOURCE. One word after it is a command only if it is no source."""
    command = wanted.server.command
    if wanted.source is None and len(command) == 1 and not wanted.server.env and is_source(trip, command[0]):
        return replace(wanted, source=command[0], server=ServerOptions())
    return wanted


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
    source = opened.pinned.source
    try:
        return opened.look_up(kind, what, alias)
    except PluginLoomError as failed:
        problem = failed.problems[0]
        if failed.code == kind.unknown and trip.stored.commits(source):
            detail = f"if it is newer than that pin, first run `plugin-loom update {source.id}`"
            raise PluginLoomError(replace(problem, details=(detail,))) from None
        if failed.code == kind.ambiguous:
            raise failed.with_hint(f"choose one by its path: `{kind.option} {problem.details[0]}`") from None
        raise


def _offered(opened: Opened, wanted: Wanted, choose: Choose) -> list[Chosen]:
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


def _distinct_name(skill: Candidate, namesakes: Sequence[Candidate]) -> str:
    """Put before an ambiguous name the folders that set this skill apart."""
    shared = set.intersection(*(set(other.location.split("/")) for other in namesakes))
    own = [step for step in skill.location.split("/") if step not in shared and step != skill.name]
    return names.slug("-".join([*own, skill.name]))


def _addition(trip: Trip, pinned: PinnedSource, choices: Sequence[Chosen], wanted: Wanted) -> Addition:
    source_id = pinned.source.id
    for choice in choices:
        if choice.key.kind is SERVER and wanted.server and pinned.source.repo:
            set_server_keys(trip, trip.config.sources[source_id], choice.key.name, wanted.server.entry())
    select(trip, pinned, choices, wanted.catalog)
    return Addition(source_id, pinned.pin, tuple(choices), variables=allow_variables(trip, source_id, choices))


def _select_plugins(trip: Trip, marketplace: PinnedSource, wanted: Wanted) -> list[Addition]:
    """With `--plugin`, `--mcp` names a server of one of those plugins."""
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
