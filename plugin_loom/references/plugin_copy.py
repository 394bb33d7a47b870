"""Rewriting a component's paths so that its scripts run inside the project's copy of their whole plugin."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from plugin_loom.base.errors import expecting
from plugin_loom.base.filenames import PLUGIN_DATA, PLUGINS
from plugin_loom.base.paths import is_safe, is_within, join, parent
from plugin_loom.base.patterns import Patterns
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import File, GitObject
from plugin_loom.components.component import Draft
from plugin_loom.content.names import SCRIPT_ENDING
from plugin_loom.content.snapshot import EXECUTABLE, LINK, SUBMODULE, Snapshot, objects_below
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.references.paths import ROOT_PATTERN, SKILL_VARIABLE
from plugin_loom.references.readers import ROOT_NOTE, with_note

_ROOT = regex(rf'(?:{ROOT_PATTERN})(?P<rest>"?/[\w.@%+~/-]*(?P<varies>[*<{{$\[])?)?')
_DATA = regex(r"\$\{(?:CLAUDE_|COPILOT_)?PLUGIN_DATA(?::-(?:[^{}\n]|\{\w+\})*)?\}|\$CLAUDE_PLUGIN_DATA(?=/)")
_INSTALLED_LATER = ("node_modules", ".venv")
_EXAMPLES_OF_A_MANUAL = 3
"""With this many example paths in a plugin, a member that names the bare variable only talks about it."""
_CODE = regex(r"^[ \t>]*(```|~~~).*?^[ \t>]*\1|`[^`\n]+`|Bash\([^)\n]+\)", re.MULTILINE | re.DOTALL)
_COMMAND_START = r"(?P<before>(?:\A`|\n|\|\|?|&&|;|\$\(|\ABash\()[ \t]*(?:\$ )?)"
_UPWARD = regex(r"\.\./(?:\.\./)*[\w.-]+")
_PARENTS = regex(r"\.parents\[(\d{1,2})\]")


class PluginCopy:
    """The plugin of one component. Paths in here lead from the top of the source."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._snapshot = draft.source
        plugin = self._snapshot.index(PluginIndex).holding(draft.location)
        self.folder = plugin.folder if plugin else ""
        self.is_declared = bool(plugin and plugin.is_declared)
        self.is_needed = False
        self.data_folder = ""
        """The folder in which the plugin saves its data, if the text names it."""
        self.rewrites: dict[str, str] = {}
        self._named_scripts: dict[str, str] = {}

    def spelled(self, path: str) -> str:
        """Return a path as the text has it. The global set has no project, so there the skill holds the copy."""
        self.is_needed = True
        if self._draft.readers.is_global:
            return join(SKILL_VARIABLE, "_plugin", path)
        return join(PLUGINS, str(self._draft.key.source), path)

    def note_script(self, path: str) -> None:
        """Remember a script that the text leads to. Its examples may then name it from the plugin's top."""
        inner = path.removeprefix(f"{self.folder}/")
        if "/" in inner and inner not in self._draft.files and self._snapshot.file(path):
            self._named_scripts[inner] = path

    def runs(self, path: str) -> bool:
        """Return True for a script of the plugin, and for a folder that holds one."""
        snapshot = self._snapshot
        if not is_within(path, self.folder):
            return False
        inside = [join(path, name) for name in snapshot.children(path)]
        return any(_is_script(snapshot, candidate) for candidate in (path, *inside))

    def objects(self) -> dict[str, GitObject]:
        """List the plugin's files. One that cannot be installed is no fault of a skill which may never read it."""
        snapshot = self._snapshot
        found: dict[str, GitObject] = {}
        for path, entry in snapshot.entries.items():
            if not is_within(path, self.folder) or not is_safe(path):
                continue
            blob = snapshot.file(path)
            if blob:
                found[path] = blob
            elif entry.mode == SUBMODULE:
                found |= {join(path, name): inner for name, inner in snapshot.in_submodule(path).items()}
            elif entry.mode == LINK and snapshot.is_folder(path):
                with expecting("bad-link"):
                    found |= objects_below(snapshot, path)
        exclude = Patterns(snapshot.pin.exclude)
        return {path: blob for path, blob in found.items() if not any(map(exclude.match, self._spellings(path)))}

    def rewritten(self, text: str, own_scripts: Mapping[str, str]) -> str:
        """Rewrite what no single file stands behind: the bare root, the data folder and programs that need PATH.

        `own_scripts` are the skill's scripts that reach outside it, each with its path in the source.
        """
        if not self.is_declared and "PLUGIN_" not in text:
            return text
        if not self._explains_the_variables(text):
            text = _ROOT.sub(self._from_root, text)
            text = text if self._draft.readers.is_global else _DATA.sub(self._data, text)
        for inner, path in {**self._named_scripts, **own_scripts}.items():
            written = rf"(?<![\w./-])(?:{re.escape(SKILL_VARIABLE)}/|\./)?{re.escape(inner)}(?![\w/-])"
            if re.search(written, text):
                text = re.sub(written, self._noted(self.spelled(path), inner).replace("\\", r"\\"), text)
        return self._with_programs(text)

    def explained(self, text: str) -> str:
        is_in_project = (self.is_needed or self.data_folder) and not self._draft.readers.is_global
        return with_note(text, ROOT_NOTE) if is_in_project else text

    def reaches_outside(self, path: str, file: File, home: str) -> bool:
        """Return True for a skill's own script that names a file of the plugin outside the skill."""
        if not self.is_declared or home == self.folder or not (file.executable or SCRIPT_ENDING.search(path)):
            return False
        data = file.read()
        if b"../" not in data and b".parents[" not in data:
            return False
        text = data.decode(errors="replace")
        levels_to_plugin = path.removeprefix(f"{self.folder}/").count("/")
        if str(levels_to_plugin) in _PARENTS.findall(text):
            return True
        for written in _UPWARD.findall(text):
            target = posixpath.normpath(join(parent(path), written))
            is_outside = is_within(target, self.folder) and not is_within(target, home) and not is_within(home, target)
            if is_outside and self._snapshot.real_path(target) is not None:
                return not self._draft.naming.is_always_beside(self._draft.key, target)
        return False

    def _spellings(self, path: str) -> Iterator[str]:
        yield from (path, join("_plugin", path), path.removeprefix(f"{self.folder}/"))

    def _explains_the_variables(self, text: str) -> bool:
        """Return True if the text only explains the plugin variables, and does not use them.

        A text whose paths are examples, which name nothing, teaches how to write a plugin.
        """
        if self.is_needed or "PLUGIN_" not in text:
            return False
        if self._examples_in(text):
            return True
        is_used = any(found["rest"] for found in _ROOT.finditer(text)) or _DATA.search(text)
        return not is_used and len(self._examples_in("\n".join(self._texts_beside()))) >= _EXAMPLES_OF_A_MANUAL

    def _examples_in(self, text: str) -> set[str]:
        return {found["rest"] for found in _ROOT.finditer(text) if found["rest"] and not self._is_real(found)}

    def _texts_beside(self) -> Iterator[str]:
        """Yield the main file of each active member of the plugin."""
        for kind, location in self._draft.naming.keys:
            if kind.is_listed and is_within(location, self.folder):
                # A file that is too large is reported when it is built.
                with expecting("limit"):
                    yield (self._snapshot.read(kind.main_path(location)) or b"").decode(errors="replace")

    def _is_real(self, found: re.Match[str]) -> bool:
        path = found["rest"].lstrip('"').removeprefix("/")
        if found["varies"]:
            path = parent(path[:-1])
        if path.partition("/")[0] in _INSTALLED_LATER:
            return True
        return self._snapshot.real_path(join(self.folder, path.rstrip("."))) is not None

    def _from_root(self, found: re.Match[str]) -> str:
        rest = found["rest"] or ""
        is_only_named = not rest and not found[0].startswith("${")
        if is_only_named:
            return found[0]
        return self._noted(self.spelled(self.folder), found[0].removesuffix(rest)) + rest

    def _data(self, found: re.Match[str]) -> str:
        self.data_folder = join(PLUGIN_DATA, str(self._draft.key.source), self.folder)
        return self._noted(self.data_folder, found[0])

    def _noted(self, new: str, old: str) -> str:
        self.rewrites[new] = old
        return new

    def _with_programs(self, text: str) -> str:
        """Give calls of `bin/` programs in code their paths, and add a note on PATH, where Claude Code puts them."""
        folder = join(self.folder, "bin")
        programs = [name for name in self._snapshot.children(folder) if _is_program(self._snapshot, join(folder, name))]
        named = [name for name in programs if re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-])", text)]
        if not self.is_declared or not named:
            return text
        call = re.compile(rf"{_COMMAND_START}(?P<program>{'|'.join(map(re.escape, named))})(?=[\s`):;|])")

        def with_path(found: re.Match[str]) -> str:
            return found["before"] + self._noted(self.spelled(join(folder, found["program"])), found["program"])

        new = _CODE.sub(lambda code: call.sub(with_path, code[0]), text)
        if new == text and all(name.isalpha() for name in named):
            # A plain word in a sentence is as often just a word.
            return text
        return with_note(new, f"This plugin's programs are in `{self.spelled(folder)}`. Put that folder on PATH.")


def _is_program(snapshot: Snapshot, path: str) -> bool:
    blob = snapshot.file(path)
    return blob is not None and blob.mode == EXECUTABLE


def _is_script(snapshot: Snapshot, path: str) -> bool:
    return _is_program(snapshot, path) or (bool(SCRIPT_ENDING.search(path)) and snapshot.file(path) is not None)
