"""Making a skill work by itself: what its Markdown names outside its folder is carried in, and the path rewritten."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import field
from posixpath import basename
from typing import NamedTuple

from plugin_loom.base.errors import expecting, failure, note, some
from plugin_loom.base.paths import is_within, join, lineage, parent, relative
from plugin_loom.base.patterns import Patterns
from plugin_loom.base.trees import File, GitObject, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Draft, Key
from plugin_loom.components.shared_files import SHARED
from plugin_loom.content.names import SCRIPT_ENDING, SKILL_FILE
from plugin_loom.content.snapshot import EXECUTABLE, UNLISTABLE, Snapshot, objects_below
from plugin_loom.content.validate import check_count
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.references.mentions import Mentions
from plugin_loom.references.paths import (
    SKILL_VARIABLE,
    Reference,
    outward_references_in,
    references_in,
    replaced,
)
from plugin_loom.references.plugin_copy import PluginCopy

CARRIED = "_plugin"
_FROM_ABOVE = f"{CARRIED}/_repository"
"""The place for files that lie outside the source's `path`."""
_RENAMED_SKILL_FILE = "SKILL.carried.md"
"""Codex and opencode would list a SKILL.md inside another skill."""


@frozen
class Rewritten:
    files: Tree
    mentions: frozenset[Key] = frozenset()
    rewrites: Mapping[str, str] = field(default_factory=dict)
    """What upstream has for each piece of text that was put in."""
    data_folder: str = ""


class _Target(NamedTuple):
    reference: Reference
    path: str
    """The path in the repository, with links followed."""
    start: str
    """The folder of the source that the reference leads from."""


class Carrier:
    """Follows the references of one component, a level at a time, so that a source's can be fetched together.

    `home` is the folder of the source that the component's files stand for. A command has none: it is one file.
    Paths in here lead from the top of the repository, as a reference may leave the source's `path`.
    """

    def __init__(self, draft: Draft, home: str | None) -> None:
        self._draft = draft
        self._snapshot = draft.source.whole
        self._top = draft.source.pin.subfolder
        self._location = join(self._top, draft.location)
        self._home = None if home is None else join(self._top, home)
        self._exclude = Patterns(draft.source.pin.exclude)
        self._own = self._own_paths()
        self._carried: dict[str, GitObject] = {}
        self._targets: dict[str, list[_Target]] = {}
        self._texts: dict[str, bytes] = {}
        self._escapes: list[str] = []
        self._copy = PluginCopy(draft)
        self._outward_scripts = self._scripts_that_reach_out()
        self._unread = {path: draft.files[inner] for path, inner in self._own.items() if inner.endswith(".md")}
        self.wanted: dict[str, GitObject] = {}
        """What the last level named, and the next one reads."""

    def advance(self) -> None:
        """Read the files that the last level named, and note what they name in turn."""
        self._unread |= self._load({path: blob for path, blob in self.wanted.items() if path.endswith(".md")})
        self.wanted = {}
        while self._unread:
            path, file = self._unread.popitem()
            self._texts[path] = file.read()
            self._targets[path] = list(self._targets_in(path))
            for target in self._targets[path]:
                if not self._runs_in_plugin(target):
                    self._carry(target.path)
        check_count(len(self._carried), self._draft.key.subject)

    def rewritten(self) -> Rewritten:
        self.advance()
        while self.wanted:
            self.advance()
        self._warn_of_escapes()
        files = Tree({self._installed(path): file for path, file in self._load(self._carried).items()})
        clashing = sorted(files.keys() & self._draft.files.keys())
        if clashing:
            message = f"{self._draft.key.subject} has a `{clashing[0]}` of its own, where a file that it names would go"
            raise failure("unsafe-path", message, hint="move that file with an override")
        files.update(self._draft.files)
        mentions = Mentions(self._draft)
        rewrites: dict[str, str] = {}
        for path, data in self._texts.items():
            text = data.decode(errors="surrogateescape")
            replacements = [(target.reference, self._new_spelling(path, target)) for target in self._targets[path]]
            rewrites |= {new: text[reference.start : reference.end] for reference, new in replacements}
            new_data = mentions.renamed(replaced(text, replacements)).encode(errors="surrogateescape")
            if new_data != data:
                inner = self._installed(path)
                files[inner] = File.of(new_data, files[inner].executable)
        files = self._with_plugin_copy(files)
        rewrites |= mentions.rewrites | self._copy.rewrites
        return Rewritten(files, frozenset(mentions.found), rewrites, self._copy.data_folder)

    def _with_plugin_copy(self, files: Tree) -> Tree:
        if SKILL_FILE not in files:
            return files
        old = files[SKILL_FILE].read().decode(errors="surrogateescape")
        own_scripts = {inner: self._in_source(path) for path, inner in self._outward_scripts.items()}
        new = self._copy.explained(self._copy.rewritten(old, own_scripts))
        if new != old:
            files[SKILL_FILE] = File.of(new.encode(errors="surrogateescape"), files[SKILL_FILE].executable)
        if not self._copy.is_needed:
            return files
        copy = self._draft.source.load(self._copy.objects(), self._copy.folder)
        if self._home is not None:
            copy.update({self._in_source(path): self._draft.files[inner] for path, inner in self._own.items()})
        if self._draft.readers.is_global:
            return Tree({_hidden_from_clients(join(CARRIED, path)): file for path, file in copy.items()} | files)
        return Tree({SHARED + path: file for path, file in copy.items()} | files)

    def _scripts_that_reach_out(self) -> dict[str, str]:
        if self._home is None:
            return {}
        home = self._in_source(self._home)
        files = self._draft.files
        own = self._own.items()
        return {
            path: inner for path, inner in own if self._copy.reaches_outside(self._in_source(path), files[inner], home)
        }

    def _runs_in_plugin(self, target: _Target) -> bool:
        """Return True for a script that needs its plugin around it. Without a plugin, its own folder will do."""
        if self._is_at_home(target.path):
            return target.path in self._outward_scripts
        is_in_plugin = self._copy.is_declared or target.reference.is_from_plugin
        # A link is for reading.
        if not is_in_plugin or target.reference.is_link or not is_within(target.path, self._top):
            return False
        return self._copy.runs(self._in_source(target.path))

    def _own_paths(self) -> dict[str, str]:
        """Return the component's files, by the paths that they have or would have in the source."""
        if self._home is not None:
            return {join(self._home, inner): inner for inner in self._draft.files}
        location = self._snapshot.real_path(self._location)
        if location is None:
            # The text of this command is in its manifest.
            location = self._location
        return {location: SKILL_FILE} if SKILL_FILE in self._draft.files else {}

    def _is_at_home(self, path: str) -> bool:
        return self._home is not None and is_within(path, self._home)

    def _targets_in(self, path: str) -> Iterator[_Target]:
        data = self._texts[path]
        at_home = self._is_at_home(path)
        search = outward_references_in if at_home else references_in
        for reference in search(data.decode(errors="surrogateescape")):
            target = self._follow(path, reference)
            if target and not (at_home and self._works_as_written(target)) and not self._is_excluded(target.path):
                yield target

    def _follow(self, path: str, reference: Reference) -> _Target | None:
        """Find what a reference names. Return None for a path that names nothing in the source, such as an example."""
        starts = self._starts(path, reference)
        for start in starts:
            found = self._snapshot.real_path(posixpath.normpath(join(start, reference.path)))
            if found is None:
                continue
            # `../` and the like are places to go to, not things to bring.
            if is_within(self._location, found) and found != self._home and found not in self._own:
                return None
            is_explicit = reference.leads_up or reference.variable or reference.is_link
            if self._snapshot.file(found) or (is_explicit and self._snapshot.is_folder(found)):
                return _Target(reference, found, start)
        leaves = posixpath.normpath(join(starts[0], reference.path)).startswith("../")
        if leaves and reference.is_link and path in self._own:
            self._escapes.append(reference.written)
        return None

    def _starts(self, path: str, reference: Reference) -> list[str]:
        """Return the folders from which a reference in the file may lead, the likeliest first.

        A path in a code block often leads from the skill's top, wherever the file lies.
        """
        folder = join(parent(path))
        if reference.is_from_plugin:
            plugin = self._draft.source.index(PluginIndex).holding(self._in_source(path))
            return [join(self._top, plugin.folder if plugin else "")]
        above = [step for step in lineage(folder) if is_within(step, self._top) or not is_within(path, self._top)]
        skills = [join(step) for step in above if join(step, SKILL_FILE) in self._snapshot.entries]
        if reference.variable:
            return skills[-1:] or [folder]
        return [folder] if reference.is_link else [folder, *skills[-1:]]

    def _works_as_written(self, target: _Target) -> bool:
        """Return True if a reference from the skill's own files needs no rewriting."""
        if target.reference.is_from_plugin or self._home is None:
            return False
        from_top = relative(target.start, self._home)
        steps = posixpath.normpath(join(from_top, target.reference.path)).split("/")
        if steps[0] != "..":
            return True
        if len(steps) < 2 or steps[1] == "..":
            return False
        sibling = join(parent(self._location), steps[1])
        if not is_within(sibling, self._top):
            return False
        return self._draft.naming.is_always_beside(self._draft.key, self._in_source(sibling))

    def _in_source(self, path: str) -> str:
        return path.removeprefix(self._top).removeprefix("/") if is_within(path, self._top) else path

    def _is_excluded(self, path: str) -> bool:
        if not self._exclude.lines or self._is_at_home(path) or path in self._own:
            return False
        is_folder = self._snapshot.is_folder(path)
        spellings = (self._in_source(path), self._installed(path))
        return any(self._exclude.match(spelling, is_folder=is_folder) for spelling in spellings)

    def _carry(self, path: str) -> None:
        if self._is_at_home(path) or path in self._own:
            return
        blob = self._snapshot.file(path)
        objects = {path: blob} if blob else objects_below(self._snapshot, path)
        if blob and (blob.mode == EXECUTABLE or SCRIPT_ENDING.search(path)):
            objects |= self._beside_script(path)
        new = {found: blob for found, blob in objects.items() if found not in self._carried and found not in self._own}
        new = {found: blob for found, blob in new.items() if not self._is_excluded(found)}
        self._carried |= new
        self.wanted |= new

    def _beside_script(self, script: str) -> dict[str, GitObject]:
        """Return the files to carry with a script: its whole folder.

        If that folder also holds the component, only the other scripts in it are carried.
        """
        folder = join(parent(script))
        if not is_within(self._location, folder):
            return objects_below(self._snapshot, folder)
        paths = [join(folder, name) for name in self._snapshot.children(folder) if SCRIPT_ENDING.search(name)]
        blobs = {path: self._snapshot.file(path) for path in paths}
        return {path: blob for path, blob in blobs.items() if blob}

    def _load(self, objects: Mapping[str, GitObject]) -> Tree:
        return self._draft.source.load(objects, self._draft.location)

    def _installed(self, path: str) -> str:
        """Return where a path of the source lies within the component."""
        if path in self._own:
            return self._own[path]
        if self._is_at_home(path):
            return relative(path, self._home or "")
        return _hidden_from_clients(join(CARRIED if is_within(path, self._top) else _FROM_ABOVE, self._in_source(path)))

    def _new_spelling(self, path: str, target: _Target) -> str:
        reference = target.reference
        installed = self._installed(target.path)
        # Claude Code fills in its variable only in the main file.
        is_main = self._own.get(path) == SKILL_FILE
        if self._runs_in_plugin(target):
            self._copy.note_script(self._in_source(target.path))
            spelled = reference.respelled(self._copy.spelled(self._in_source(target.path)))
            return (spelled if is_main else spelled.removeprefix(f"{SKILL_VARIABLE}/")) + reference.quote
        if reference.variable and is_main:
            return reference.respelled(installed, SKILL_VARIABLE)
        if reference.variable:
            return reference.respelled(installed) + reference.quote
        start = parent(self._installed(path)) if target.start == join(parent(path)) else self._installed(target.start)
        way = relative(installed, start)
        if way == posixpath.normpath(reference.path):
            return reference.written
        return reference.respelled(way)

    def _warn_of_escapes(self) -> None:
        if self._escapes:
            message = f"{self._draft.key.subject} links to {some(sorted(set(self._escapes)), 3)}, outside its source"
            hint = "nothing is carried from there; if the source is a `folder`, widen it"
            self._draft.warnings.append(note("outside-reference", message, hint=hint))


def _hidden_from_clients(installed: str) -> str:
    if basename(installed).lower() == SKILL_FILE.lower():
        return join(parent(installed), _RENAMED_SKILL_FILE)
    return installed


def carried_from(installed: str, top: str) -> str:
    """Return where a carried file lies in its repository. `top` is the source's `path`."""
    if installed.startswith(SHARED):
        return join(top, installed.removeprefix(SHARED))
    if basename(installed) == _RENAMED_SKILL_FILE:
        installed = join(parent(installed), SKILL_FILE)
    if top and is_within(installed, _FROM_ABOVE):
        return installed.removeprefix(f"{_FROM_ABOVE}/")
    return join(top, installed.removeprefix(f"{CARRIED}/"))


def prefetch_levels(snapshot: Snapshot, carriers: list[Carrier]) -> None:
    """Fetch each level of references in one request, however many components there are."""
    while carriers:
        advanced = []
        for carrier in carriers:
            # One that cannot be followed says so when it is built.
            with expecting(*UNLISTABLE):
                carrier.advance()
                advanced.append(carrier)
        carriers = [carrier for carrier in advanced if carrier.wanted]
        snapshot.fetch(blob for carrier in carriers for blob in carrier.wanted.values())
