"""Committed output that a sparse checkout leaves out, and that therefore cannot follow the lock."""

import shlex
from collections.abc import Iterator

from plugin_loom.base.errors import Place, Problem, some, warning
from plugin_loom.base.paths import lineage, parent
from plugin_loom.lock.format import Lock
from plugin_loom.output.desired import DesiredOutput


def left_behind(old: Lock, desired: DesiredOutput) -> Iterator[Problem]:
    """Warn if committed output has to change in a folder that is not checked out."""
    if not desired.project.config.commit_targets:
        return
    not_checked_out = {step for path in desired.project.files.not_checked_out for step in lineage(path)}
    stale = not_checked_out.intersection(old.targets) - set(desired.lock.targets)
    for output in desired.outputs:
        if desired.resolution.scopes[output.scope].checked_out or not output.key:
            continue
        locked = old.components.get(output.key)
        is_same = locked and locked.files == desired.resolution.components[output.key].files
        if not is_same or output.path not in old.targets:
            stale.add(output.path)
    if stale:
        paths = sorted(stale)
        message = f"committed output is now out of date, and is not checked out: {some(paths, 3)}"
        command = shlex.join(["git", "sparse-checkout", "add", *sorted(set(map(parent, paths)))])
        hint = f"before you commit, run `{command}` and `plugin-loom sync`"
        yield warning("sparse-checkout", message, Place(paths[0]), hint)
