"""Reading an override's files, and laying them over upstream's."""

from plugin_loom.base.errors import Problem, failure, located
from plugin_loom.base.paths import real
from plugin_loom.base.text import to_lf, without_bom
from plugin_loom.base.trees import MIB, WHOLE, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.overlays.extend import extend
from plugin_loom.overlays.patch import apply_patch
from plugin_loom.project.authored import AuthoredFolder
from plugin_loom.project.repository import RepositoryFiles
from plugin_loom.project.source import Override
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.pinned import PinnedSource

MAX_PATCH = 250 * MIB


@frozen
class Overlay:
    """An override with its files read. A patch is a tree of one file."""

    override: Override
    files: Tree


def read_overlay(workspace: Workspace, files: RepositoryFiles, override: Override, warnings: list[Problem]) -> Overlay:
    if override.files is not None:
        return Overlay(override, override.files)
    path = override.path
    subject = f"the overlay of `{override.key}`"
    if real(workspace.root, path) is None:
        raise failure("unsafe-path", f"{subject} leaves the project through a link: `{path}`", override.at)
    with located(override.at):
        if override.mode == "patch":
            return Overlay(override, _read_patch(workspace, override, subject))
        main_file = override.key.kind.main_file
        tree = AuthoredFolder(workspace, files, path, main_file).read(warnings)
    if main_file not in tree:
        hint = f"for `{override.mode}`, `path` is a folder with a {main_file} in it"
        raise failure("overlay-missing", f"{subject} has no `{path}/{main_file}`", override.at, hint)
    return Overlay(override, tree)


def _read_patch(workspace: Workspace, override: Override, subject: str) -> Tree:
    path = override.path
    data = None if (workspace.root / path).is_dir() else workspace.read(path, MAX_PATCH)
    if data is None:
        hint = f"restore it, mend `path`, or drop the override with `plugin-loom override remove {override.key}`"
        raise failure("overlay-missing", f"{subject} is not there: no file `{path}`", hint=hint)
    return Tree.single(to_lf(without_bom(data)))


def overlaid(pinned: PinnedSource, key: Key, overlay: Overlay | None) -> Tree:
    """Return a component's files before its frontmatter is repaired."""
    if overlay and overlay.override.mode == "replace":
        return overlay.files
    upstream = pinned.upstream(key)
    main_file = key.kind.main_file
    if overlay is None or main_file not in upstream:
        return upstream
    if overlay.override.mode == "extend":
        return extend(upstream, overlay.files, main_file, key.subject)
    return patched(pinned, key, overlay.files[WHOLE].read(), overlay.override.path)


def patched(pinned: PinnedSource, key: Key, patch: bytes, file: str) -> Tree:
    origins = pinned.snapshot.origins(pinned.find(key))
    return apply_patch(pinned.cache.git, pinned.upstream(key), patch, file, origins=origins)
