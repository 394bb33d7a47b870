"""From the options of `add` to the components that they choose, and those into the config."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from plugin_loom.base.errors import NOWHERE, PluginLoomError, failure, some, suggest
from plugin_loom.components.component import Candidate, Kind
from plugin_loom.content import names
from plugin_loom.editing.offer import Offer, OpenSource, is_source, offer_of, open_source
from plugin_loom.editing.plugins import OpenPlugin, open_plugin, select_plugin
from plugin_loom.editing.proposal import Addition, flag_for
from plugin_loom.editing.selecting import SelectedComponent, allow_variables, select, select_group, selected_component
from plugin_loom.editing.sources import SourceRequest
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.add.options import AddOptions, command_for
from plugin_loom.operations.add.own_server import ServerOptions, declare_server, set_server_keys
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.groups import PLUGIN_PREFIX, Group
from plugin_loom.project.source import Source
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import PinnedSource

Choose = Callable[[Offer], Sequence[Candidate]]
"""Raises if nobody can be asked."""


@dataclass(frozen=True)
class Choices:
    """Plugins are in the config already. The rest waits for `write`, as some of `offered` may have to be left out."""

    wanted: AddOptions
    pinned: PinnedSource
    named: Sequence[SelectedComponent]
    offered: Sequence[SelectedComponent] = ()
    """The skills for `--all`, or those that someone picked."""
    plugins: Sequence[Addition] = ()
    is_new_source: bool = False

    def write(self, session: Session) -> list[Addition]:
        additions = list(self.plugins)
        choices = (*self.offered, *self.named)
        if self.wanted.follows:
            follow(session, self.pinned.source.id, self.wanted)
            additions.append(replace(_addition(session, self.pinned, self.named, self.wanted), choices=choices))
        elif choices:
            additions.append(_addition(session, self.pinned, choices, self.wanted))
        source = session.config_file.load().sources[self.pinned.source.id]
        if self.is_new_source and all(addition.source != source.id for addition in additions):
            # It was only the marketplace that listed the plugins.
            session.config_file.edit(splice.remove, ("sources", source.index))
        return additions

    def without(self, unusable: Sequence[SelectedComponent]) -> "Choices":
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


def choices_for(session: Session, wanted: AddOptions, choose: Choose) -> Choices:
    wanted = _as_meant(session, wanted)
    if wanted.source is None:
        opened = OpenSource(declare_server(session, wanted.servers[0], wanted.server))
        return Choices(wanted, opened.pinned, list(_named(session, opened, wanted)))
    had = set(session.config_file.load().sources)
    opened = open_source(session, SourceRequest(wanted.source, wanted.ref, wanted.source_id))
    pinned = opened.pinned
    plugins = []
    if wanted.plugins:
        plugins = _select_plugins(session, pinned, wanted)
        wanted = replace(wanted, names={**wanted.names, SERVER.option: ()})
    named = list(_named(session, opened, wanted))
    if wanted.follows and (opened.folder or opened.skill):
        message = "`--follow` is for a whole source, and this names a part of one"
        raise failure(USAGE, message, hint="give the repository alone")
    offered = []
    if wanted.everything or not (named or plugins):
        offered = _offered(opened, wanted, choose)
    if wanted.follows:
        name_twins(session, pinned.source.id, offered)
        offered = not_left_out(session.config_file.load().sources[pinned.source.id], offered, wanted)
    return Choices(wanted, pinned, named, offered, plugins, is_new_source=pinned.source.id not in had)


def _as_meant(session: Session, wanted: AddOptions) -> AddOptions:
    """`--` may also stand before a SOURCE. One word after it is a command only if it is no source."""
    command = wanted.server.command
    if wanted.source is None and len(command) == 1 and not wanted.server.env and is_source(session, command[0]):
        return replace(wanted, source=command[0], server=ServerOptions())
    return wanted


def _named(session: Session, opened: OpenSource, wanted: AddOptions) -> Iterator[SelectedComponent]:
    if opened.skill:
        yield _look_up(session, opened, SKILL, opened.skill)
    for kind in KINDS:
        for typed in wanted.names.get(kind.option, ()):
            if typed not in wanted.left_out:
                yield _look_up(session, opened, kind, typed.removeprefix(kind.prefix))


def _look_up(session: Session, opened: OpenSource, kind: Kind, typed: str) -> SelectedComponent:
    """An option takes a name or a path, with `NEW-NAME=` before it for an alias."""
    alias, equals, what = typed.partition("=")
    if not (equals and names.is_valid(alias)):
        alias, what = "", typed
    source = opened.pinned.source
    try:
        return opened.look_up(kind, what, alias)
    except PluginLoomError as failed:
        problem = failed.problems[0]
        if failed.code == kind.unknown and session.stored.commits(source):
            detail = f"if it is newer than that pin, first run `plugin-loom update {source.id}`"
            raise PluginLoomError(replace(problem, details=(detail,))) from None
        if failed.code == kind.ambiguous:
            raise failed.with_hint(f"choose one by its path: `{kind.option} {problem.details[0]}`") from None
        raise


def _offered(opened: OpenSource, wanted: AddOptions, choose: Choose) -> list[SelectedComponent]:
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
    return [selected_component(opened.pinned, skill, _distinct_name(skill, by_name[skill.name])) for skill in skills]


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


def _addition(
    session: Session, pinned: PinnedSource, choices: Sequence[SelectedComponent], wanted: AddOptions
) -> Addition:
    source_id = pinned.source.id
    for choice in choices:
        if choice.key.kind is SERVER and wanted.server and pinned.source.repo:
            set_server_keys(
                session, session.config_file.load().sources[source_id], choice.key.name, wanted.server.entry()
            )
    select(session, pinned, choices, wanted.catalog)
    return Addition(source_id, pinned.pin, tuple(choices), variables=allow_variables(session, source_id, choices))


def _select_plugins(session: Session, marketplace: PinnedSource, wanted: AddOptions) -> list[Addition]:
    """With `--plugin`, `--mcp` names a server of one of those plugins."""
    plugins = [open_plugin(session, marketplace, name.removeprefix(PLUGIN_PREFIX)) for name in wanted.plugins]
    servers = [found.name for plugin in plugins for found in plugin.runnable() if found.kind is SERVER]
    for name in wanted.servers:
        if name not in servers:
            message = f"no server of {some(wanted.plugins)} is named `{name}`"
            raise failure(SERVER.unknown, message, hint=suggest(name, servers, "servers"))
    return [_select_plugin(session, plugin, wanted) for plugin in plugins]


def _select_plugin(session: Session, opened: OpenPlugin, wanted: AddOptions) -> Addition:
    members = select_plugin(session, opened, wanted.catalog)
    asked = []
    left_out = []
    for candidate in opened.runnable():
        is_asked = candidate.name in wanted.servers if candidate.kind is SERVER else wanted.hooks
        if is_asked:
            asked.append(selected_component(opened.pinned, candidate))
        else:
            left_out.append(candidate)
    if not members and not asked:
        flags = [f"`{flag_for(candidate)}`" for candidate in left_out]
        hint = f"give {' or '.join(flags)}" if flags else "it has nothing of a kind that plugin-loom installs"
        raise failure(USAGE, f"plugin `{opened.plugin.name}` has no skill, command or subagent", hint=hint)
    if wanted.hooks and all(choice.key.kind is SERVER for choice in asked):
        session.notices.append(f"plugin `{opened.plugin.name}` has no hooks")
    addition = _addition(session, opened.pinned, asked, wanted)
    return replace(addition, choices=(*asked, *members), not_asked_for=left_out)


def follow(session: Session, source_id: str, wanted: AddOptions) -> None:
    for text in ("*", *wanted.left_out):
        select_group(session, source_id, text, wanted.catalog)


def not_left_out(source: Source, skills: Sequence[SelectedComponent], wanted: AddOptions) -> list[SelectedComponent]:
    """What the list leaves out already counts too."""
    groups = [Group(text, NOWHERE) for text in wanted.left_out]
    for group in groups:
        if not any(group.matches(choice.key) for choice in skills):
            hint = suggest(group.text[1:], [choice.key.name for choice in skills], "skills")
            raise failure(SKILL.unknown, f"`{group.text}` leaves nothing out", hint=hint)
    groups += [group for group in source.groups if group.excludes and group.catalog == wanted.catalog]
    staying = [choice for choice in skills if not any(group.matches(choice.key) for group in groups)]
    if not staying:
        raise failure(USAGE, "every skill is left out")
    return staying


def name_twins(session: Session, source_id: str, skills: Sequence[SelectedComponent]) -> None:
    """A pattern cannot select two skills of one name."""
    source = session.config_file.load().sources[source_id]
    for choice in skills:
        if choice.key.name != choice.candidate.name and choice.key not in source.aliases:
            path = (*session.config_file.entry_of(source.id), "aliases", choice.key.entry)
            session.config_file.edit(splice.put, path, as_path(choice.candidate.location))
