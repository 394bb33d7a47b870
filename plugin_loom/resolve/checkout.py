"""This checkout's resolution: the team's, changed by the links and personal choices of personal.yaml.

A linked source is built from its working copy, and a disabled component is left out. Servers and hooks always stay as
the team has them, since they are in files that the team shares.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from posixpath import basename

from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, error, errors_in, expecting, some
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.base.paths import join, parent
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Form, Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.project.personal import Personal
from plugin_loom.project.scopes import Project
from plugin_loom.project.source import ConfigEntry, Source
from plugin_loom.project.workspace import Workspace
from plugin_loom.resolve.build import with_servers
from plugin_loom.resolve.one_source import ResolveContext, readers_of, resolve_source
from plugin_loom.resolve.overlay import read_overlay
from plugin_loom.resolve.scopes import fill_scopes, scopes_adding
from plugin_loom.sources.pinned import Pins

_HERE = Place(PERSONAL)


@frozen
class Team:
    """What the lock is made from."""

    project: Project
    resolution: Resolution
    written: Iterable[Source]
    """The sources before their groups were expanded at the pins."""


def with_link_hints(resolution: Resolution, project: Project, personal: Personal) -> Resolution:
    """Add a hint for someone who selects a skill that only their working copy has."""
    linked = [source for source in project.config.repositories if source.id in personal.links]
    lines = {at for source in linked for at in source.selected.values()}
    detail = "the lock follows the pin; a skill that only the linked working copy has is active without being selected"
    problems = []
    for problem in resolution.problems:
        is_meant = problem.code == SKILL.unknown and Place(problem.file, problem.line) in lines
        problems.append(replace(problem, details=(*problem.details, detail)) if is_meant else problem)
    return replace(resolution, problems=tuple(problems))


class CheckoutResolver:
    def __init__(self, workspace: Workspace, team: Team, pins: Pins, personal: Personal) -> None:
        self._workspace = workspace
        self._team = team
        self._personal = personal
        links = {source: workspace.root / os.path.expanduser(folder) for source, folder in personal.links.items()}
        self._team_pins = pins
        self._pins = pins.linked(links)
        self._problems: list[Problem] = []
        self.notes: list[str] = []
        """Sentences that describe the links and choices in force."""

    def resolve(self, forms: list[Form]) -> tuple[Project, Resolution]:
        team = self._team
        self._problems += self._refusals()
        linked = {} if self._problems else self._linked_sources()
        if errors_in(self._problems):
            return team.project, replace(team.resolution, problems=(*team.resolution.problems, *self._problems))
        config = replace(team.project.config, sources={**team.project.config.sources, **linked})
        project = replace(team.project, config=config, disabled=frozenset(self._personal.disabled))
        self._note_choices()
        selections = {path: project.selection(scope) for path, scope in project.scopes.items()}
        active = scopes_adding(selections)
        components: dict[Key, Component] = {}
        for source in linked.values():
            components |= self._built(project, source, forms, active)
        # The pinned ones come last: where a server and a linked subagent need one file, the server's is written.
        for key, component in team.resolution.components.items():
            if key in active and not (key.source in linked and key.kind.may_be_personal):
                components[key] = component
        in_scopes: list[Problem] = []
        scopes = fill_scopes(project, selections, components, in_scopes)
        problems = tuple(dict.fromkeys([*team.resolution.problems, *self._problems, *errors_in(in_scopes)]))
        mine = replace(team.resolution, components=components, selections=selections, scopes=scopes, problems=problems)
        return project, mine

    def _refusals(self) -> Iterable[Problem]:
        project = self._team.project
        if PERSONAL in project.files.tracked:
            message = f"git tracks {PERSONAL}, which is for one checkout only"
            yield error("personal-refused", message, _HERE, f"run `git rm --cached {PERSONAL}`")
        if project.config.commit_targets:
            message = "links and personal choices would change committed files, as `commitTargets` is on"
            yield error("personal-refused", message, hint=f"if there is a {PERSONAL}, delete it")
        for key in self._personal.disabled:
            if not key.kind.may_be_personal:
                message = f"{key.subject} cannot be left out for one checkout, as it is in a file that the team shares"
                yield error("personal-refused", message, _HERE, "delete its line, and switch it off in your client")

    def _linked_sources(self) -> dict[str, Source]:
        sources = {source.id: source for source in self._team.written if source.repo}
        linked = {}
        for name, folder in self._pins.links.items():
            if name not in sources:
                self.notes.append(
                    f"`{name}` is linked, but has no `repo` in the config; run `plugin-loom unlink {name}`"
                )
            elif not folder.is_dir():
                message = f"`{name}` is linked to `{folder.as_posix()}`, which is not there"
                hint = f"link it to the new place, or run `plugin-loom unlink {name}` to go back to the pin"
                self._problems.append(error("link-missing", message, _HERE, hint))
            else:
                with collecting(self._problems):
                    linked[name] = self._with_new_skills(self._pins.of(sources[name]).source, folder)
        return linked

    def _with_new_skills(self, source: Source, folder: Path) -> Source:
        """Select the skills that only the working copy has, and note the link.

        A skill that the pin lacks cannot be in the config yet, so it is active everywhere while the link lasts.
        """
        taken = {key.name for key in self._team.project.keys if key.kind.namespace == SKILL.namespace}
        taken |= {key.name for key in source.selected}
        new = []
        pinned = self._skills_at_pin(source.id)
        if pinned is not None:
            offered = SKILL.offered(self._pins.of(source).snapshot, [])
            known = {skill.name for skill in offered if skill.location in pinned}
            names = sorted({skill.name for skill in offered} - known - taken)
            new = [ConfigEntry(Key(source.id, SKILL, name), _HERE) for name in names]
        note = f"`{source.id}` is linked to `{folder.as_posix()}`"
        if new:
            note += f", which adds {some(entry.key.name for entry in new)}"
        self.notes.append(f"{note}; `plugin-loom unlink {source.id}` goes back to the pin")
        return replace(source, core=(*source.core, *new))

    def _skills_at_pin(self, source_id: str) -> list[str] | None:
        """Return the folder of every skill at the pin, or None if the source is offline and not in the cache."""
        with expecting("offline"):
            paths = self._team_pins.of(self._team.project.config.sources[source_id]).snapshot.entries
            return [join(parent(path)) for path in paths if basename(path).lower() == SKILL_FILE.lower()]
        return None

    def _note_choices(self) -> None:
        if self._personal.disabled:
            names = some(map(str, self._personal.disabled))
            self.notes.append(f"left out for you: {names}; `plugin-loom enable SKILL --personal` brings one back")

    def _built(
        self, project: Project, source: Source, forms: list[Form], active: Mapping[Key, frozenset[str]]
    ) -> dict[Key, Component]:
        overlays = {}
        for override in project.config.overrides_of(source):
            overlays[override.key] = read_overlay(self._workspace, project.files, override, [])
        readers = readers_of(self._workspace, project.config)
        context = ResolveContext(
            project.config, self._pins, forms, active, overlays, readers, self._left_at_pin(source)
        )
        result = resolve_source(context, _only_documents(source))
        folder = self._pins.links[source.id].as_posix()
        for problem in result.problems:
            if problem.severity == "error":
                hint = f"mend the working copy in `{folder}`, or run `plugin-loom unlink {source.id}`"
                self._problems.append(replace(problem, hint=hint))
            elif problem.code != "override-inactive":
                self._problems.append(problem)
        servers = self._team.resolution.of(SERVER)
        built = {key: with_servers(component, servers, forms) for key, component in result.components.items()}
        return {key: replace(component, origin=f"{folder}/{component.origin}") for key, component in built.items()}

    def _left_at_pin(self, source: Source) -> dict[Key, str]:
        """Return where the working copy has the selected servers and hooks, which are not built from it."""
        working_copy = self._pins.of(source)
        locations = {}
        for key in source.selected:
            # They follow the pin, so it is no error if the working copy lacks them or has them broken.
            with suppress(PluginLoomError):
                if not key.kind.may_be_personal:
                    locations[key] = working_copy.find(key)
        return locations


def _only_documents(source: Source) -> Source:
    def documents(entries: Iterable[ConfigEntry]) -> tuple[ConfigEntry, ...]:
        return tuple(entry for entry in entries if entry.key.kind.may_be_personal)

    return replace(
        source,
        core=documents(source.core),
        catalogs={name: documents(entries) for name, entries in source.catalogs.items()},
        aliases={key: alias for key, alias in source.aliases.items() if key.kind.may_be_personal},
        servers={},
    )
