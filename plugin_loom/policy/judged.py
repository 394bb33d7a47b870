"""All that the rules of a policy look at."""

import shlex

from plugin_loom.base.errors import NOWHERE, Place, Problem
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.once import cached_property
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.components.resolution import Resolution
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.unmanaged import Unmanaged, UnmanagedFinder
from plugin_loom.project.config import Config
from plugin_loom.project.policy import PolicyRule
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.pinned import Pins


@frozen
class Judged:
    """The team's project, resolved without errors."""

    workspace: Workspace
    desired: DesiredOutput
    pins: Pins

    @property
    def config(self) -> Config:
        return self.desired.project.config

    @property
    def resolution(self) -> Resolution:
        return self.desired.resolution

    @cached_property
    def finder(self) -> UnmanagedFinder:
        return UnmanagedFinder(self.workspace, self.desired, self.pins.stored)

    @cached_property
    def unmanaged(self) -> list[Unmanaged]:
        return self.finder.all()

    @property
    def is_proposed(self) -> bool:
        """Whether the running command has edited the config. Refusing it then leaves nothing to undo."""
        return CONFIG in self.workspace.edits

    def place_of(self, key: Key) -> Place:
        if key.source:
            return self.config.sources[key.source].selected.get(key, NOWHERE)
        return Place(f"{self.resolution.components[key].origin}/{key.kind.main_file}")

    def breach(self, rule: PolicyRule, key: Key, fault: str, remedy: str | None = None) -> Problem:
        """Report a component that breaks a rule. Without another remedy, it has to go."""
        if remedy is None and key.source and not self.is_proposed:
            remedy = f"run `{shlex.join(['plugin-loom', 'remove', str(key)])}`"
        return rule.denies(fault, self.place_of(key), remedy).about(key)


def unmanaged_breach(rule: PolicyRule, found: Unmanaged, fault: str = "") -> Problem:
    what = f"the hand-written {found.word} `{found.name}` in `{found.path}`"
    remedy = "delete it there; `plugin-loom list --unmanaged` shows all that is hand-written"
    return rule.denies(f"{what} {fault or 'does not come from the lock'}", found.at, remedy)
