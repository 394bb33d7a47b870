"""The steps for the marked blocks that list the output in each target's folder."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from posixpath import basename

from plugin_loom.base.paths import parent
from plugin_loom.base.trees import WHOLE
from plugin_loom.clients.client import Output
from plugin_loom.output import blocks
from plugin_loom.output.file_steps import block_step, rules_step
from plugin_loom.output.ownership import Ownership
from plugin_loom.output.runtime_data import ignore_rules
from plugin_loom.output.step import Step
from plugin_loom.project.config import Config
from plugin_loom.project.workspace import Workspace


class FolderBlocks:
    def __init__(self, workspace: Workspace, config: Config) -> None:
        self._workspace = workspace
        self._config = config

    def steps(self, listed: Mapping[str, Output], ownership: Ownership) -> tuple[list[Step], list[Step]]:
        """Return the block steps for folders that get output, and those for folders that lose all of it."""
        members = defaultdict(list)
        for path, output in listed.items():
            members[parent(path)].append(output)
        former = defaultdict(list)
        for path in ownership.paths:
            former[parent(path)].append(basename(path))
        growing: list[Step] = []
        shrinking: list[Step] = []
        for folder in sorted(ownership.folders):
            steps = self._folder_blocks(folder, members[folder], former[folder])
            if members[folder]:
                growing += [replace(step, target=members[folder][0].target) for step in steps]
            else:
                shrinking += [replace(step, target=folder) for step in steps]
        return growing, shrinking

    def _folder_blocks(self, folder: str, members: list[Output], former: list[str]) -> Iterator[Step]:
        """Output is listed in `.gitattributes` if it is committed, and otherwise in `.gitignore`."""
        names = [basename(output.path) for output in members]
        known = [*names, *former]
        if self._config.commit_targets:
            yield from self._ignore_step(folder, [], known, members)
            yield from block_step(self._workspace, f"{folder}/{blocks.ATTRIBUTES}", names, known)
        else:
            yield from self._ignore_step(folder, names, known, [])
            yield from block_step(self._workspace, f"{folder}/{blocks.ATTRIBUTES}", [], known)

    def _ignore_step(self, folder: str, names: list[str], known: list[str], committed: list[Output]) -> Iterator[Step]:
        """Plan a folder's `.gitignore`. In output that is committed, only the runtime data is ignored."""
        path = f"{folder}/{blocks.IGNORE}"
        old = blocks.without_data_rules(self._workspace.read_tracked(path))
        listing = blocks.with_block(blocks.IGNORE, old, names, known)
        rules = []
        for output in sorted(committed, key=lambda output: output.path):
            if WHOLE not in output.files:
                rules += ignore_rules(basename(output.path), output.files, keep_rules(self._config, output))
        return rules_step(self._workspace, path, blocks.with_data_rules(listing, rules))


def keep_rules(config: Config, output: Output) -> tuple[str, ...]:
    """Return the config's patterns for the runtime data in one generated folder."""
    return config.keep_of(output.key.source if output.key else output.source)
