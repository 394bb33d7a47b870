"""What subagents and commands have in common: each is one Markdown file of a plugin."""

from collections.abc import Mapping
from posixpath import basename

from plugin_loom.base.errors import Problem, expecting
from plugin_loom.base.paths import clean_path, join
from plugin_loom.base.trees import GitObject
from plugin_loom.components.component import Candidate
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.kinds.document import DocumentKind
from plugin_loom.model import Cost


class MarkdownFileKind(DocumentKind):
    folder: str
    """The folder in which a plugin has this kind by default. Its manifest may list other places under the same key."""

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        paths = plugin.paths(self.folder, self.folder)
        if not plugin.is_declared:
            paths.append(f".claude/{self.folder}")
        found = []
        for path in paths:
            if snapshot.is_folder(path):
                found += [join(path, name) for name in sorted(snapshot.listing(path).files)]
            elif snapshot.file(path):
                found.append(path)
        return [path for path in found if path.endswith(".md") and basename(path).lower() != "readme.md"]

    def member_name(self, plugin: Plugin, name: str) -> str:
        return plugin.qualified(name)

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        candidates = [self.describe(snapshot, location) for location in snapshot.index(self._plugin_of_each)]
        return sorted(candidates, key=lambda candidate: (candidate.name, candidate.location))

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        path = clean_path(alias_of) if alias_of else None
        if path and path.endswith(".md") and snapshot.file(path):
            return path
        typed = (alias_of or name).removeprefix(self.prefix)
        plugins = snapshot.index(self._plugin_of_each)
        offered = self.offered(snapshot, [])
        matches = [found for found in offered if typed in (found.name, plugins[found.location].qualified(found.name))]
        # Identical files are one.
        distinct = {snapshot.file(found.location): found.location for found in reversed(matches)}
        return self.only_match(snapshot, typed, sorted(distinct.values()), [found.name for found in offered])

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        document = snapshot.document(location)
        name = self.name_at(location)
        if document is None:
            return Candidate(self, name, location, "", Cost(len(name), 0))
        cost = document.cost(name)
        return Candidate(self, name, location, document.description, cost, allowed_tools=document.allowed_tools)

    def name_at(self, location: str) -> str:
        return names.slug(basename(location).partition(".")[0]) or self.word

    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        blob = snapshot.file(location)
        return {self.main_file: blob} if blob else {}

    def _plugin_of_each(self, snapshot: Snapshot) -> dict[str, Plugin]:
        found: dict[str, Plugin] = {}
        for plugin in snapshot.index(PluginIndex).here:
            # A plugin whose files cannot be listed says so when it is selected.
            with expecting("plugin-invalid", "bad-link", "limit"):
                for location in self.members(snapshot, plugin):
                    found.setdefault(location, plugin)
        snapshot.prefetch(found)
        return found
