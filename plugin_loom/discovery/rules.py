"""Finding the rules of a source, and giving each a name of its own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from plugin_loom.base.errors import expecting
from plugin_loom.base.paths import join, parent
from plugin_loom.base.trees import sha256
from plugin_loom.base.values import frozen
from plugin_loom.content import names
from plugin_loom.content.snapshot import UNLISTABLE, Snapshot
from plugin_loom.discovery.plugin import Plugin, as_list
from plugin_loom.discovery.plugins import PluginIndex

_FOLDERS = (
    *("rules", "instructions", ".apm/instructions"),
    *(".claude/rules", ".cursor/rules", ".github/instructions", ".kiro/steering"),
    "com.github.copilot/rules",
)
"""Of two rules with one name, the one in the earlier folder keeps it."""
_ENDINGS = (".instructions.md", ".md", ".mdc")
_EXTENSION = "gemini-extension.json"
_LOADED_BY = {".cursor-plugin/plugin.json": "rules", "apm.yml": ".apm/instructions", _EXTENSION: None}
"""The manifests whose own client loads a plugin's rules, each with the folder that it looks in."""


@frozen
class FoundRule:
    path: str
    plugin: Plugin
    folder: str
    """The folder of rules that it lies in, at any depth."""
    is_context_file: bool = False

    @property
    def names(self) -> list[str]:
        """The names that it answers to, from its file's alone to one with all of its folders."""
        stem = self.plugin.name if basename(self.path) == "GEMINI.md" else stem_of(self.path)
        inner = parent(self.path.removeprefix(f"{self.folder}/")) if self.folder else "."
        home = self.plugin.name if self.plugin.folder else self.folder.partition("/")[0]
        return [names.slug(text) or "rule" for text in (stem, f"{inner} {stem}", f"{home} {inner} {stem}", self.path)]


class RuleIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        found: dict[str, FoundRule] = {}
        for plugin in sorted(snapshot.index(PluginIndex).here, key=lambda plugin: plugin.folder):
            # A plugin whose files cannot be listed says so when it is selected.
            with expecting("plugin-invalid", *UNLISTABLE):
                for rule in self._of(plugin):
                    found.setdefault(rule.path, rule)
        self.all = list(found.values())
        self.path_of = self._distinct_names()
        self.name_of = {path: name for name, path in self.path_of.items()}
        """The name of each rule, by its path. A copy of an earlier rule with the same name has none."""

    def loaded_with(self, plugin: Plugin) -> list[str]:
        """Return the paths of the rules that a plugin's own client loads. Claude Code, for one, loads none."""
        deciding = next(iter(plugin.manifests), "").removeprefix(f"{plugin.folder}/")
        if deciding not in _LOADED_BY:
            return []
        folder = _LOADED_BY[deciding]
        if folder is None:
            return [rule.path for rule in self._context_files(plugin)]
        return [rule.path for path in plugin.paths("rules", folder) for rule in self._at(plugin, path)]

    def extras_of(self, plugin: Plugin) -> list[str]:
        """Return the paths of the rules in a plugin's folder that its own client does not load.

        A context file is no extra. It is how a Gemini extension introduces the same plugin.
        """
        own = [rule for rule in self.all if rule.plugin.folder == plugin.folder]
        context_files = [rule.path for rule in own if rule.is_context_file]
        no_extras = {*self.loaded_with(plugin), *context_files}
        return [rule.path for rule in own if rule.path not in no_extras]

    def _of(self, plugin: Plugin) -> Iterator[FoundRule]:
        for path in (*plugin.paths("rules", "rules"), *(join(plugin.folder, folder) for folder in _FOLDERS)):
            yield from self._at(plugin, path)
        yield from self._context_files(plugin)

    def _at(self, plugin: Plugin, path: str) -> Iterator[FoundRule]:
        if self._snapshot.is_folder(path):
            files = sorted(filter(is_rule_file, self._snapshot.listing(path).files))
            yield from (FoundRule(join(path, file), plugin, path) for file in files)
        elif is_rule_file(path) and self._snapshot.file(path):
            yield FoundRule(path, plugin, parent(path))

    def _context_files(self, plugin: Plugin) -> Iterator[FoundRule]:
        manifest = plugin.manifests.get(join(plugin.folder, _EXTENSION))
        if manifest is not None:
            for name in as_list(manifest.get("contextFileName") or "GEMINI.md"):
                for rule in self._at(plugin, plugin.resolve(str(name))):
                    yield replace(rule, is_context_file=True)

    def _distinct_names(self) -> dict[str, str]:
        """Give each rule its shortest free name. Two of one folder with the same file name both take their topic."""
        in_folder = Counter((rule.folder, rule.names[0]) for rule in self.all)
        paths: dict[str, str] = {}
        for rule in self.all:
            choices = rule.names if in_folder[rule.folder, rule.names[0]] == 1 else rule.names[1:]
            blob = self._snapshot.file(rule.path)
            if choices[0] in paths and self._snapshot.file(paths[choices[0]]) == blob:
                continue
            # A long name is cut, so even whole paths can give the same one.
            last_resort = f"{choices[0][:55].rstrip('-')}-{sha256(rule.path.encode())[:8]}"
            paths[next((name for name in choices if name not in paths), last_resort)] = rule.path
        return paths


def is_rule_file(path: str) -> bool:
    return path.lower().endswith(_ENDINGS) and basename(path).lower() != "readme.md"


def stem_of(path: str) -> str:
    name = basename(path)
    return next((name[: -len(ending)] for ending in _ENDINGS if name.lower().endswith(ending)), name)
