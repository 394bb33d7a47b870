"""Runtime data: what a skill or a server saves in its own generated folder. An idle `sync` imports this module."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from posixpath import basename, dirname
from typing import NamedTuple

from plugin_loom.base.disk import Skip, is_link, scan
from plugin_loom.base.paths import folders_of, is_backup, lineage
from plugin_loom.base.patterns import Patterns, from_above, literal
from plugin_loom.base.text import text_of
from plugin_loom.base.trees import Hashes, Tree

_ALWAYS = (".env", ".env.*", "node_modules/", ".venv/")


class FoundFiles(NamedTuple):
    """A generated path as it is on disk."""

    files: Hashes
    data: tuple[str, ...] = ()
    """The files and whole folders that are runtime data or someone's backups. They are never read."""


class RuntimeRules(NamedTuple):
    """What counts as runtime data in one generated folder."""

    shipped: Collection[str]
    """The files that were generated there, or are to be."""
    rules: Sequence[str]
    """The folder's own patterns, besides those that hold everywhere."""

    def find(self, path: str | Path, scanner: Callable[[str | Path, Skip], Hashes] = scan) -> FoundFiles:
        """Scan a generated path, and tell its runtime data from its other files."""
        patterns = Patterns((*self.rules, *_ALWAYS))
        folders = folders_of(self.shipped)
        data = []

        def is_data(name: str, is_folder: bool) -> bool:
            if name in self.shipped or name in folders or any(step in self.shipped for step in lineage(name)):
                return False
            # A link stands for a folder, as `node_modules` often does.
            may_be_folder = is_folder or is_link(Path(path, name))
            if is_backup(name) or patterns.match(name, is_folder=may_be_folder):
                data.append(name)
                return True
            return False

        files = scanner(path, is_data)
        return FoundFiles(files, tuple(sorted(data)))


def own_rules(files: Tree) -> list[str]:
    """Collect the patterns of each `.gitignore` among the files."""
    rules = []
    for path in sorted(files, key=len):
        if basename(path) == ".gitignore":
            text = text_of(files[path].read())
            rules += from_above(dirname(path), text.splitlines())
    return rules


def ignore_rules(name: str, shipped: Collection[str], keep: Sequence[str]) -> list[str]:
    """Return the rules that hide a committed folder's runtime data, and none of its own files."""
    lines = (*keep, *_ALWAYS)
    return [*from_above(name, lines), *_exceptions(name, shipped, Patterns(lines))]


def _exceptions(name: str, shipped: Collection[str], patterns: Patterns) -> Iterator[str]:
    """Yield the rules that make git see the shipped files which the patterns would hide."""
    hidden = [path for path in shipped if patterns.match(path)]
    for path in sorted({step for file in hidden for step in lineage(file)[1:]}):
        rule = literal(f"{name}/{path}")
        if path in shipped:
            yield f"!{rule}"
        elif patterns.match(path, is_folder=True):
            # Git does not look into a folder that it ignores.
            yield from (f"!{rule}/", f"{rule}/*")
