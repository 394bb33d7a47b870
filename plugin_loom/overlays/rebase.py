"""Merging three ways: the old pin, our version of it, and the new pin."""

import re
from dataclasses import dataclass

from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.git import Git
from plugin_loom.base.text import is_text, to_lf
from plugin_loom.base.trees import File, Tree, changed_paths
from plugin_loom.overlays.lineends import like


@dataclass(frozen=True)
class Merge:
    tree: Tree
    conflicts: tuple[str, ...]
    """Files of `tree` that hold conflict markers."""
    ours: Tree


def merge(git: Git, base: Tree, ours: Tree, theirs: Tree, *, subject: str) -> Merge:
    tree, conflicts = Tree(theirs), []
    for path in changed_paths(base, ours):
        old, mine, new = base.get(path), ours.get(path), theirs.get(path)
        if mine is None:
            if old and new and _content(old) != _content(new):
                raise _unmergeable(subject, f"deletes `{path}`, which upstream changed")
            tree.pop(path, None)
            continue
        if new is None:
            if old:
                twin = next(
                    (other for other in theirs if other not in base and theirs[other].digest == old.digest), None
                )
                fate = f"renamed to `{twin}`" if twin else "deleted or renamed"
                raise _unmergeable(subject, f"changes `{path}`, which upstream {fate}")
            tree[path] = mine
            continue
        executable = new.executable if old and old.executable == mine.executable else mine.executable
        content, clean = _merge_file(git, subject, path, (old.read() if old else b"", mine.read(), new.read()))
        tree[path] = File.of(content, executable)
        conflicts += [] if clean else [path]
    return Merge(tree, tuple(conflicts), ours)


def marked(resolved: Tree, *sides: Tree) -> list[str]:
    """Files that still have conflict markers: more of them than any side has, as a skill about git may quote some."""

    def markers(file: File | None) -> int:
        return len(re.findall(rb"^(<{7}|>{7}|={7})( |\r?$)", file.read(), re.MULTILINE)) if file else 0

    return [path for path, file in sorted(resolved.items()) if markers(file) > max(markers(s.get(path)) for s in sides)]


def _content(file: File) -> bytes:
    data = file.read()
    return to_lf(data) if is_text(data) else data


def _merge_file(git: Git, subject: str, path: str, versions: tuple[bytes, bytes, bytes]) -> tuple[bytes, bool]:
    old, mine, new = versions
    if old in (mine, new) or mine == new:
        return (new if old == mine else mine), True
    if not all(map(is_text, (old, mine, new))):
        raise _unmergeable(subject, f"changes the binary file `{path}`, which upstream changed too")
    with git.scratch() as scratch:
        sides = {"ours": mine, "old": old, "upstream": new}
        for name, content in sides.items():
            (scratch / name).write_bytes(to_lf(content))
        done = git.run_isolated(scratch, ["merge-file", "-p", *sides])
    if not 0 <= done.status <= 127:
        raise failure("git-failed", f"git could not merge `{path}`", details=done.stderr.splitlines())
    return like(new, done.stdout), done.status == 0


def _unmergeable(subject: str, reason: str) -> PluginLoomError:
    hint = "take that file out of the patch, update, then capture the edit again with `plugin-loom override patch`"
    return failure("rebase-impossible", f"{subject} cannot be merged: our version {reason}", hint=hint)
