"""A resolution together with the project's targets: all that is to be written, wherever the command runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from plugin_loom.base.errors import Problem
from plugin_loom.clients.client import Output
from plugin_loom.clients.package import Package, manifest_hashes, server_warnings
from plugin_loom.clients.targets import Targets
from plugin_loom.components.resolution import Resolution
from plugin_loom.components.server import SERVER
from plugin_loom.lock.format import Lock
from plugin_loom.project.accepted import unaccepted
from plugin_loom.project.scopes import Project


@dataclass(frozen=True)
class Resolved:
    project: Project
    resolution: Resolution
    targets: Targets

    @cached_property
    def outputs(self) -> list[Output]:
        """The targets' output in every scope, at the paths that the config spells."""
        return list(self.targets.outputs(self.resolution))

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        return self.unaccepted(self.all_problems)

    def unaccepted(self, problems: Iterable[Problem]) -> tuple[Problem, ...]:
        """Every problem that lasts passes here before anyone sees it."""
        return unaccepted(problems, self.project.config.accepted)

    @cached_property
    def all_problems(self) -> tuple[Problem, ...]:
        problems = list(self.resolution.problems)
        for server in self.resolution.of(SERVER):
            problems += [found.about(server.key) for found in server_warnings(server, for_claude=self._for_claude)]
        return tuple(problems)

    @cached_property
    def lock(self) -> Lock:
        committed = set()
        if self.project.config.commit_targets:
            committed = {output.path for output in self.outputs}
        return Lock(
            pins=self.resolution.pins,
            scopes=self.resolution.selections,
            components=self.resolution.components,
            manifests=manifest_hashes(self.resolution, for_claude=self._for_claude),
            targets=tuple(sorted(committed)),
        )

    def package(self, folder: str, **fields: str) -> Package:
        return Package(self.resolution.at(folder), self._for_claude, fields)

    @property
    def _for_claude(self) -> bool:
        return self.project.config.has_target("claude")
