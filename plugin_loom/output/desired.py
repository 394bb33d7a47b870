"""A resolution together with the project's targets: all that is to be written, wherever the command runs."""

from collections.abc import Iterable
from functools import partial

from plugin_loom.base.errors import Problem
from plugin_loom.base.once import cached_property
from plugin_loom.base.values import frozen
from plugin_loom.clients.client import Output
from plugin_loom.clients.delivery import Delivery
from plugin_loom.clients.package import Package, manifest_hashes, why_left_out
from plugin_loom.clients.targets import Targets
from plugin_loom.components.component import Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.pinning import unpinned_notes
from plugin_loom.kinds.server import SERVER
from plugin_loom.lock.format import Lock
from plugin_loom.output.windows import windows_problems
from plugin_loom.project.accepted import unaccepted
from plugin_loom.project.scopes import Project


@frozen
class DesiredOutput:
    project: Project
    resolution: Resolution
    targets: Targets
    team: "DesiredOutput | None" = None
    """The output without this checkout's links and personal choices. It is None if the checkout has none."""
    notes: tuple[str, ...] = ()
    """Sentences that describe this checkout's links and personal choices."""
    has_links: bool = False

    @property
    def for_team(self) -> "DesiredOutput":
        return self.team or self

    @cached_property
    def outputs(self) -> list[Output]:
        """The targets' output in every scope, at the paths that the config spells, and the plugins' files."""
        return [*self.delivery.outputs, *self.delivery.plugin_outputs]

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        return self.unaccepted(self.all_problems)

    def unaccepted(self, problems: Iterable[Problem]) -> tuple[Problem, ...]:
        """Drop the problems that the config accepts. Every problem that `accept` can name must pass through here."""
        return unaccepted(problems, self.project.config.accepted, self.project.config.selected_by_file)

    @cached_property
    def all_problems(self) -> tuple[Problem, ...]:
        problems = [*self.resolution.problems, *self.delivery.problems]
        problems += [found for component in self.resolution.of(SERVER, HOOKS) for found in unpinned_notes(component)]
        problems += windows_problems(self.resolution.components.values())
        return (*problems, *self.left_out_of_package.values())

    @cached_property
    def left_out_of_package(self) -> dict[Key, Problem]:
        reasons = {}
        for server in self.resolution.of(SERVER):
            source = self.project.config.source(server.key.source)
            reason = why_left_out(server, partial(source.allows, server.key))
            if reason:
                reasons[server.key] = reason
        return reasons

    @cached_property
    def lock(self) -> Lock:
        if self.team:
            return self.team.lock
        config = self.project.config
        committed = {output.path for output in self.outputs} if config.commit_targets else set()
        groups: dict[str, tuple[Key, ...]] = {}
        for source in config.sources.values():
            groups |= {f"{source.id}/{text}": keys for text, keys in source.matched.items()}
        pins = {name: pin for name, pin in self.resolution.pins.items() if pin.repo}
        return Lock(
            pins=pins | {base.id: base.pin for base in config.bases},
            bases={base.id: base.files for base in config.bases},
            scopes=self.resolution.selections,
            components=self.resolution.components,
            manifests=manifest_hashes(self.resolution, self.left_out_of_package, for_claude=self._for_claude),
            targets=tuple(sorted(committed)),
            groups=groups,
            entries={path: file.digests() for path, file in self.delivery.files.items()},
        )

    def package(self, folder: str, **fields: str) -> Package:
        return Package(self.resolution.at(folder), self._for_claude, fields, self.left_out_of_package)

    @property
    def _for_claude(self) -> bool:
        return self.project.config.has_target("claude")

    @cached_property
    def delivery(self) -> Delivery:
        return Delivery(self.targets, self.project.config, self.resolution, self.team.delivery if self.team else None)
