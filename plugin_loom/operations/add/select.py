"""Which components of a source the options of `add` select."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import NOWHERE, PluginLoomError, failure, some, suggest
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate, Kind
from plugin_loom.content import names
from plugin_loom.discovery.other_parts import absent_parts
from plugin_loom.discovery.plugin import ASK_MAINTAINERS
from plugin_loom.editing.built_branch import branch_with_members
from plugin_loom.editing.offer import Offer, OpenSource, offer_of
from plugin_loom.editing.plugins import OpenPlugin, open_plugin
from plugin_loom.editing.proposal import flag_for
from plugin_loom.editing.selecting import SelectedComponent, selected_component
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.add.options import AddOptions
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project.groups import PLUGIN_PREFIX, Group
from plugin_loom.project.source import Source
from plugin_loom.sources.pinned import PinnedSource

Choose = Callable[[Offer], Sequence[Candidate]]
"""A function that asks which of a source's skills to add. It raises if nobody can be asked."""


@frozen
class SelectedPlugin:
    opened: OpenPlugin
    asked_for: Sequence[SelectedComponent]
    """The servers and hooks that the options name."""
    not_asked_for: Sequence[Candidate]


@frozen
class AddSelection:
    pinned: PinnedSource
    named: Sequence[SelectedComponent]
    offered: Sequence[SelectedComponent] = ()
    """The skills that `--all` selects, or that someone picked."""
    plugins: Sequence[SelectedPlugin] = ()
    exclusions: Sequence[str] = ()
    """The `!NAME` entries that go beside the pattern of `--follow`."""
    renamed: Sequence[SelectedComponent] = ()
    """The skills that need an alias, because the pattern of `--follow` cannot select two of one name."""

    def without(self, unusable: Sequence[SelectedComponent]) -> "AddSelection":
        exclusions = [*self.exclusions, *(f"!{skill.key.name}" for skill in unusable)]
        return replace(self, offered=[skill for skill in self.offered if skill not in unusable], exclusions=exclusions)


def select_components(session: Session, opened: OpenSource, options: AddOptions, choose: Choose) -> AddSelection:
    if options.hooks and not options.plugins:
        raise _hooks_need_a_plugin(session, opened, options)
    plugins = _plugins(session, opened.pinned, options)
    named = list(_named(session, opened, options))
    if options.follows and (opened.folder or opened.skill):
        message = "`--follow` is for a whole source, and this names a part of one"
        raise failure(USAGE, message, hint="give the repository alone")
    offered = []
    if options.everything or not (named or plugins):
        offered = _offered(opened, options, choose)
    if not options.follows:
        return AddSelection(opened.pinned, named, offered, plugins)
    renamed = [skill for skill in offered if skill.key.name != skill.candidate.name]
    source = session.config_file.load().sources[opened.pinned.source.id]
    staying = _not_excluded(source, offered, options)
    return AddSelection(opened.pinned, named, staying, exclusions=options.exclusions, renamed=renamed)


def _hooks_need_a_plugin(session: Session, opened: OpenSource, options: AddOptions) -> PluginLoomError:
    """Give the whole command. It names the plugin if the source has only one, or the config selects only one."""
    message = "`--hooks` needs `--plugin`"
    if session.request.is_global:
        return failure(USAGE, message, hint="your own set cannot have hooks, so add them in a project")
    offered = [plugin.name for plugin in opened.plugins()]
    selected = {group.text for group in opened.pinned.source.groups}
    meant = [name for name in offered if PLUGIN_PREFIX + name in selected] or offered
    plugin = meant[0] if len(meant) == 1 else "NAME"
    mended = replace(options, plugins=[plugin], everything=False, follows=False)
    hint = f"run {spelled(*mended.words(is_global=False))}"
    if len(meant) > 1:
        hint += f", where NAME is one of {some(meant)}"
    return failure(USAGE, message, hint=hint)


def _named(session: Session, opened: OpenSource, options: AddOptions) -> Iterator[SelectedComponent]:
    if opened.skill:
        yield _look_up(session, opened, SKILL, opened.skill)
    for kind in KINDS:
        if kind is SERVER and options.plugins:
            continue
        for typed in options.names.get(kind.option, ()):
            if typed not in options.exclusions:
                yield _look_up(session, opened, kind, typed.removeprefix(kind.prefix))


def _look_up(session: Session, opened: OpenSource, kind: Kind, typed: str) -> SelectedComponent:
    """Find the component that the user typed.

    An option takes a name or a path, with `NEW-NAME=` before it for an alias.
    """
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


def _offered(opened: OpenSource, options: AddOptions, choose: Choose) -> list[SelectedComponent]:
    has_skills = opened.folder or SKILL.offered(opened.pinned.snapshot, [])
    offer = offer_of(opened, (SKILL,) if has_skills else KINDS)
    skills: Sequence[Candidate] = offer.of(SKILL)
    if not skills:
        raise _no_skills(opened.pinned.source.id, offer)
    if not options.everything and len(skills) > 1:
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
        hint = "`--list --plugins` shows them; give `--plugin NAME`, `--agent NAME`, `--command NAME` or `--rule NAME`"
    return failure(USAGE, f"source `{source}` has no skills, only {what}", hint=hint)


def _distinct_name(skill: Candidate, namesakes: Sequence[Candidate]) -> str:
    """Put before an ambiguous name the folders that set this skill apart."""
    shared = set.intersection(*(set(other.location.split("/")) for other in namesakes))
    own = [step for step in skill.location.split("/") if step not in shared and step != skill.name]
    return names.slug("-".join([*own, skill.name]))


def _not_excluded(source: Source, skills: Sequence[SelectedComponent], options: AddOptions) -> list[SelectedComponent]:
    """Drop the skills that the options exclude, and those that the config's list excludes already."""
    groups = [Group(text, NOWHERE) for text in options.exclusions]
    for group in groups:
        if not any(group.matches(skill.key) for skill in skills):
            hint = suggest(group.text[1:], [skill.key.name for skill in skills], "skills")
            raise failure(SKILL.unknown, f"`{group.text}` leaves nothing out", hint=hint)
    groups += [group for group in source.groups if group.excludes and group.catalog == options.catalog]
    staying = [skill for skill in skills if not any(group.matches(skill.key) for group in groups)]
    if not staying:
        raise failure(USAGE, "every skill is left out")
    return staying


def _plugins(session: Session, marketplace: PinnedSource, options: AddOptions) -> list[SelectedPlugin]:
    """Open the plugins that the options name. With `--plugin`, `--mcp` names a server of one of them."""
    if not options.plugins:
        return []
    plugins = [open_plugin(session, marketplace, name.removeprefix(PLUGIN_PREFIX)) for name in options.plugins]
    servers = [found.name for plugin in plugins for found in plugin.runnable() if found.kind is SERVER]
    for name in options.servers:
        if name not in servers:
            message = f"no server of {some(options.plugins)} is named `{name}`"
            raise failure(SERVER.unknown, message, hint=suggest(name, servers, "servers"))
    return [_plugin(session, plugin, options) for plugin in plugins]


def _plugin(session: Session, opened: OpenPlugin, options: AddOptions) -> SelectedPlugin:
    asked_for = []
    not_asked_for = []
    for candidate in opened.runnable():
        is_asked_for = candidate.name in options.servers if candidate.kind is SERVER else options.hooks
        if is_asked_for:
            asked_for.append(selected_component(opened.pinned, candidate))
        else:
            not_asked_for.append(candidate)
    for kind in KINDS:
        left = kind.left_behind(opened.pinned.snapshot, opened.plugin) if opened.is_a_group else []
        if left:
            session.notices.append(_beside_the_plugin(opened, kind, left, options.catalog))
    if not asked_for and not opened.members():
        raise _nothing_to_add(opened, not_asked_for)
    if not opened.is_a_group or not opened.members():
        session.notices.extend(_left_out(opened))
    if options.hooks and all(choice.key.kind is SERVER for choice in asked_for):
        session.notices.append(f"plugin `{opened.plugin.name}` has no hooks")
    return SelectedPlugin(opened, asked_for, not_asked_for)


def _beside_the_plugin(opened: OpenPlugin, kind: Kind, left: Sequence[str], catalog: str | None) -> str:
    """Name the components in a plugin's folder that its own client does not load, with the command that adds one."""
    words = ["add", opened.pinned.source.id, kind.option, left[0]]
    if catalog:
        words += ["--catalog", catalog]
    run = f"run {spelled(*words)}"
    if len(left) == 1:
        return f"the {kind.noun} `{left[0]}` is an extra that the plugin does not load; {run} to add it"
    return f"the {kind.section} {some(left, 5)} are extras that the plugin does not load; {run} to add the first"


def _nothing_to_add(opened: OpenPlugin, runnable: Sequence[Candidate]) -> PluginLoomError:
    plugin = opened.plugin
    absent = absent_parts(opened.pinned.snapshot, plugin)
    if absent and not runnable:
        branch = branch_with_members(opened.pinned, plugin)
        hint = f"the branch `{branch}` has them: give `--ref {shlex.quote(branch)}`" if branch else ASK_MAINTAINERS
        message = f"plugin `{plugin.name}` lists parts that are not in its folder: {some(absent)}"
        return failure("plugin-invalid", message, hint=hint)
    flags = [f"`{flag_for(candidate)}`" for candidate in runnable]
    hint = f"give {' or '.join(flags)}" if flags else "it has nothing of a kind that plugin-loom installs"
    details = _left_out(opened)
    return failure(USAGE, f"plugin `{plugin.name}` has no skill, command or subagent", hint=hint, details=details)


def _left_out(opened: OpenPlugin) -> list[str]:
    return ["; ".join(filter(None, [found.message, found.hint])) for found in opened.notes()]
