"""What subagents and commands have in common: each is one Markdown file of a plugin."""

from collections import defaultdict
from posixpath import basename

from plugin_loom.base.errors import Problem, expecting
from plugin_loom.base.paths import clean_path, join
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Candidate
from plugin_loom.content import names
from plugin_loom.content.frontmatter import Document
from plugin_loom.content.made_description import with_description
from plugin_loom.content.snapshot import UNLISTABLE, Snapshot
from plugin_loom.discovery.loose_files import is_about_the_repository, loose_files, notes_on_unsearched
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.kinds.document import DocumentKind
from plugin_loom.kinds.twins import told_apart
from plugin_loom.model import Cost


class MarkdownFileKind(DocumentKind):
    folder: str
    """The folder in which a plugin has this kind by default. Its manifest may list other places under the same key."""

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        paths = plugin.paths(self.folder, self.folder)
        if not plugin.is_declared:
            paths.append(f".claude/{self.folder}")
        found: list[str] = []
        for path in paths:
            if snapshot.is_folder(path):
                new = [join(path, inner) for inner in self.members_in(snapshot, plugin, path)]
                if plugin.is_declared and plugin.declared(self.folder) is None:
                    # A second default folder holds the same components for another client.
                    earlier = set(map(self.name_at, found))
                    new = [location for location in new if self.name_at(location) not in earlier]
                found += new
            elif snapshot.file(path) and path.endswith(".md") and basename(path).lower() != "readme.md":
                found.append(path)
        if found or plugin.is_declared:
            return list(dict.fromkeys(found))
        return self._loose(snapshot)

    def members_in(self, snapshot: Snapshot, plugin: Plugin, folder: str) -> list[str]:
        """Return the files of a plugin's folder that are components, as paths from that folder."""
        files = sorted(snapshot.listing(folder).files)
        return [path for path in files if path.endswith(".md") and not is_about_the_repository(path)]

    def left_behind(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        return [self.name_at(location) for location in self._others(snapshot, plugin)]

    def member_name(self, plugin: Plugin, name: str) -> str:
        return plugin.qualified(name)

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        if not _has_manifest(snapshot):
            warnings += snapshot.index(notes_on_unsearched)
        by_plugin = defaultdict(list)
        for location, plugin in snapshot.index(self._plugin_of_each).items():
            by_plugin[plugin.name].append(self.describe(snapshot, location))
        candidates = [candidate for own in by_plugin.values() for candidate in told_apart(snapshot, own)]
        return sorted(candidates, key=lambda candidate: (candidate.name, candidate.location))

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        path = clean_path(alias_of) if alias_of else None
        if path and self.is_at(snapshot, path):
            return path
        typed = (alias_of or name).removeprefix(self.prefix)
        plugins = snapshot.index(self._plugin_of_each)
        offered = self.offered(snapshot, [])
        matches = [found for found in offered if typed in (found.name, plugins[found.location].qualified(found.name))]
        matches = matches or [found for found in offered if self.describe(snapshot, found.location).name == typed]
        # Identical files are one.
        distinct = {snapshot.file(found.location) or found.location: found.location for found in reversed(matches)}
        return self.only_match(snapshot, typed, sorted(distinct.values()), [found.name for found in offered])

    def is_at(self, snapshot: Snapshot, path: str) -> bool:
        """Return whether an alias to a path can select a component of this kind."""
        return path.endswith(".md") and snapshot.file(path) is not None

    def document_at(self, snapshot: Snapshot, location: str) -> Document | None:
        return snapshot.document(location)

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        document = self.document_at(snapshot, location)
        name = self.name_at(location)
        if document is None:
            return Candidate(self, name, location, "", Cost(len(name), 0))
        cost = document.cost(name)
        return Candidate(self, name, location, document.description, cost, allowed_tools=document.allowed_tools)

    def name_at(self, location: str) -> str:
        return names.slug(basename(location).partition(".")[0]) or self.word

    def require_readable(self, files: Tree, subject: str) -> None:
        with_description(files[self.main_file].read(), None, subject)

    def _others(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        """Return what `plugin:` does not select: the parts that only another manifest has, or that lie elsewhere."""
        own = set(map(self.name_at, self.members(snapshot, plugin)))
        others = [] if plugin.is_declared else self._loose(snapshot)
        for reading in plugin.other_readings():
            # A bad path in a manifest that does not decide is no fault of the plugin.
            with expecting("plugin-invalid"):
                others += self.members(snapshot, reading)
        return [location for location in dict.fromkeys(others) if self.name_at(location) not in own]

    def _loose(self, snapshot: Snapshot) -> list[str]:
        return [] if _has_manifest(snapshot) else list(snapshot.index(loose_files)[self.folder])

    def _plugin_of_each(self, snapshot: Snapshot) -> dict[str, Plugin]:
        found: dict[str, Plugin] = {}
        for plugin in snapshot.index(PluginIndex).here:
            # A plugin whose files cannot be listed says so when it is selected.
            with expecting("plugin-invalid", *UNLISTABLE):
                for location in (*self.members(snapshot, plugin), *self._others(snapshot, plugin)):
                    found.setdefault(location, plugin)
        snapshot.prefetch(found)
        return found


def _has_manifest(snapshot: Snapshot) -> bool:
    return any(plugin.is_declared for plugin in snapshot.index(PluginIndex).all)
