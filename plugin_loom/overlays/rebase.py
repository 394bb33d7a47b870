"""Merging three ways: the old pin, our version of it, and the new pin."""

import re
from typing import NamedTuple

from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.git import Git
from plugin_loom.base.regex import regex
from plugin_loom.base.text import is_text, to_lf, to_lf_if_text
from plugin_loom.base.trees import File, Tree, changed_paths
from plugin_loom.base.values import frozen
from plugin_loom.overlays.lineends import like

_MARKER = regex(rb"^(<{7}|>{7}|={7})( |\r?$)", re.MULTILINE)
_MOST_CONFLICTS = 127
"""The status of `git merge-file` counts conflicts up to this. Any other is a failure."""


class _Versions(NamedTuple):
    old: bytes
    mine: bytes
    new: bytes


@frozen
class Merge:
    tree: Tree
    conflicts: tuple[str, ...]
    """The files of `tree` that hold conflict markers."""
    ours: Tree


def merge(git: Git, base: Tree, ours: Tree, theirs: Tree, *, subject: str) -> Merge:
    """Carry the changes from `base` to `ours` over to `theirs`. Fail for a conflict that markers cannot show."""
    tree = Tree(theirs)
    conflicts = []
    for path in changed_paths(base, ours):
        old = base.get(path)
        mine = ours.get(path)
        new = theirs.get(path)
        if mine is None:
            if old and new and to_lf_if_text(old.read()) != to_lf_if_text(new.read()):
                raise _unmergeable(subject, f"deletes `{path}`, which upstream changed")
            tree.pop(path, None)
        elif new is None:
            if old:
                raise _unmergeable(subject, f"changes `{path}`, which upstream {_fate(old, base, theirs)}")
            tree[path] = mine
        else:
            versions = _Versions(old.read() if old else b"", mine.read(), new.read())
            content, is_clean = _merge_file(git, subject, path, versions)
            kept_mode = old and old.executable == mine.executable
            tree[path] = File.of(content, executable=new.executable if kept_mode else mine.executable)
            if not is_clean:
                conflicts.append(path)
    return Merge(tree, tuple(conflicts), ours)


def marked(resolved: Tree, *sides: Tree) -> list[str]:
    """List the files that have more conflict markers than any side had. A skill about git may quote some."""
    paths = []
    for path, file in sorted(resolved.items()):
        quoted = max(_count_markers(side.get(path)) for side in sides)
        if _count_markers(file) > quoted:
            paths.append(path)
    return paths


def _count_markers(file: File | None) -> int:
    return len(_MARKER.findall(file.read())) if file else 0


def _fate(old: File, base: Tree, theirs: Tree) -> str:
    """Say what upstream did with a file that it no longer has."""
    for path, file in theirs.items():
        if path not in base and file.digest == old.digest:
            return f"renamed to `{path}`"
    return "deleted or renamed"


def _merge_file(git: Git, subject: str, path: str, versions: _Versions) -> tuple[bytes, bool]:
    """Return the content, and whether it is free of conflicts."""
    old, mine, new = versions
    if mine == old:
        return new, True
    if new in (old, mine):
        return mine, True
    if not all(map(is_text, versions)):
        raise _unmergeable(subject, f"changes the binary file `{path}`, which upstream changed too")
    with git.scratch() as scratch:
        sides = {"ours": mine, "old": old, "upstream": new}
        for name, content in sides.items():
            (scratch / name).write_bytes(to_lf(content))
        done = git.run_isolated(scratch, ["merge-file", "-p", *sides])
    if not 0 <= done.status <= _MOST_CONFLICTS:
        raise failure("git-failed", f"git could not merge `{path}`", details=done.stderr.splitlines())
    return like(new, done.stdout), done.status == 0


def _unmergeable(subject: str, reason: str) -> PluginLoomError:
    hint = "take that file out of the patch, update, edit again, and run `plugin-loom override patch SOURCE/SKILL`"
    return failure("rebase-impossible", f"{subject} cannot be merged: our version {reason}", hint=hint)
