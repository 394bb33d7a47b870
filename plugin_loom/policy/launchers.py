"""The launchers that plugin-loom did not write.

An entry of a hook or a server walks up from the client's folder to the nearest launcher, so any file of that name
runs in its place. A nested project's launcher is left to that project's `check`. Unedited, it hands an entry of the
outer project on to the outer launcher.
"""

from collections.abc import Iterator
from posixpath import basename

from plugin_loom.base.errors import Place, Problem
from plugin_loom.base.filenames import HOME, LAUNCH_LIST, LAUNCHER
from plugin_loom.base.paths import ends_with, is_within_any, join, parent
from plugin_loom.output.client_places import nested_projects
from plugin_loom.output.launcher_files import is_sealed
from plugin_loom.policy.judged import Judged
from plugin_loom.project.policy import PolicyRule

_FILES = (LAUNCHER, LAUNCH_LIST)


def stray_launchers(rule: PolicyRule, judged: Judged) -> Iterator[Problem]:
    files = judged.places.files
    nested = nested_projects(judged.workspace, files)
    for path in sorted(files.present | files.not_checked_out):
        if _is_stray(path, judged) and not is_within_any(path, nested):
            fault = f"`{path}` can run in place of the hooks and servers of the lock, and `sync` did not write it"
            yield rule.denies(fault, Place(path), "delete it").about(path)


def _is_stray(path: str, judged: Judged) -> bool:
    workspace = judged.workspace
    if path in _FILES:
        # `sync` writes the project's own launcher if it is needed, and removes a sealed launcher if it is not.
        is_needed = path in judged.desired.delivery.hooks.committed_files()
        return not is_needed and not is_sealed(workspace.read_tracked(path) or b"")
    if basename(path) == HOME and path != HOME:
        # Git lists a link to a folder, and a submodule, as one path. A clone need not have a submodule's files.
        is_link = (workspace.root / path).is_symlink()
        return not is_link or any(workspace.watch(join(parent(path), name)) for name in _FILES)
    return any(ends_with(path, name) for name in _FILES)
