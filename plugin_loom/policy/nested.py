"""Holding a nested project to the policy of the project around it.

A nested project has its own config and lock, and the outer project's rules skip its folder. So it must have those rules
itself, and must pass its own `check`. Only `check` asks this, so that the two projects can be updated one by one.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import Place, PluginLoomError, Problem, errors_in
from plugin_loom.base.filenames import CONFIG, LOCK
from plugin_loom.base.paths import clean_path, join, lineage, parent, relative
from plugin_loom.clients.known import known_clients
from plugin_loom.lock.stored import MAX_LOCK, read_lock
from plugin_loom.output.client_places import nested_projects
from plugin_loom.project.bases import Base
from plugin_loom.project.layer import Layer
from plugin_loom.project.layer_reader import read_layer
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.remote import is_url
from plugin_loom.project.scopes import Project
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.bases import declared_bases


class NestedProjects:
    def __init__(self, workspace: Workspace, project: Project, working_folder: str) -> None:
        self._workspace = workspace
        self._config = project.config
        self._working_folder = working_folder
        nested = nested_projects(workspace, project.files)
        folders = {folder for folder in nested if join(folder, CONFIG) in project.files.present}
        self.folders = sorted(folder for folder in folders if folders.isdisjoint(lineage(parent(folder))))
        """The outermost nested projects. Each one's `check` looks after those within it."""

    def breaches(self, check: Callable[[Path], Iterable[Problem]]) -> Iterator[Problem]:
        """Judge each nested project. `check` gives the problems of the project at a root."""
        for folder in self.folders:
            try:
                lacking = list(self._lacking_rules(folder))
                errors = [] if lacking else errors_in(check(self._workspace.root / folder))
            except PluginLoomError as failed:
                lacking, errors = [], list(failed.problems)
            yield from lacking
            if errors:
                yield self._failing(folder, errors)

    def _failing(self, folder: str, errors: list[Problem]) -> Problem:
        fault = f"the nested project in `{folder}` fails its own `check`"
        remedy = f"{spelled('check', *self._option(folder))} says what to do"
        problem = self._config.policy[0].denies(fault, Place(join(folder, CONFIG), 1), remedy)
        return replace(problem, details=tuple(one.message for one in errors)).about(folder)

    def _lacking_rules(self, folder: str) -> Iterator[Problem]:
        """Report each config file whose rules the nested project does not have. No repository is contacted."""
        at = Place(join(folder, CONFIG), 1)
        layer = read_layer(self._workspace.text(join(folder, CONFIG)) or "", known_clients())
        for base in self._config.bases:
            rules = [rule for rule in self._config.policy if rule.at.file == base.file]
            remedy = self._how_to_extend(folder, layer, base) if rules else None
            if remedy:
                fault = f"the nested project in `{folder}` does not extend `{base.id}` at the same commit"
                yield rules[0].denies(fault, at, remedy).about(folder)
        for rule in self._config.policy:
            if rule.at.file == CONFIG and not any(self._is_same(rule, own, folder) for own in layer.rules):
                fault = f"the nested project in `{folder}` does not have the same `{rule.name}`"
                yield rule.denies(fault, at, "copy the rule into its `policy`").about(folder)

    def _how_to_extend(self, folder: str, layer: Layer, base: Base) -> str | None:
        """Say how the nested project comes to have a base as the outer one has it, or return None if it does."""
        pins = read_lock(self._workspace.read(join(folder, LOCK), MAX_LOCK)).lock.pins
        declared = declared_bases(layer, self._workspace.root / folder)
        for source, written in zip(declared, layer.data.get("extends") or [], strict=True):
            is_same_repo = self._from_root(source.repo, folder) == self._from_root(base.pin.repo, ".")
            if not is_same_repo or clean_path(written.get("path") or CONFIG) != base.files.path:
                continue
            pin = pins.get(source.id)
            if pin and (pin.repo, pin.ref, pin.commit) == (source.repo, source.ref, base.pin.commit):
                return None
            ref = base.pin.ref if base.pin.ref and base.pin.ref != source.ref else base.pin.commit
            return f"run {spelled('update', source.id, '--to', ref, *self._option(folder))}"
        return f"give it the same entry under `extends`, or delete its `{CONFIG}` and let its folder be a scope"

    def _is_same(self, outer: PolicyRule, inner: PolicyRule, folder: str) -> bool:
        if outer.name != inner.name:
            return False
        if outer.name != "allowSources":
            return set(outer.values) == set(inner.values)
        allowed = {self._from_root(pattern, ".") for pattern in outer.values}
        return allowed.issuperset(self._from_root(pattern, folder) for pattern in inner.values)

    def _from_root(self, repo: str, folder: str) -> str:
        """Spell a repository so that two projects can compare it. A path leads from the project that names it."""
        if is_url(repo):
            return repo.removesuffix("/").removesuffix(".git")
        return os.path.normpath(self._workspace.root / folder / os.path.expanduser(repo))

    def _option(self, folder: str) -> list[str]:
        return ["--project-root", relative(folder, self._working_folder)]
