"""Steps for single files, and the places that hand edits are rescued to."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from posixpath import basename

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import Place, Problem, failure, some, warning
from plugin_loom.base.filenames import HOME, PERSONAL, PLUGINS, RESCUED, UNTRACKED
from plugin_loom.base.paths import is_within, numbered, parent, real
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import WHOLE, File, Hashes, Tree
from plugin_loom.clients.known import folder_holding
from plugin_loom.components.component import Component
from plugin_loom.output import blocks
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.step import Role, Step
from plugin_loom.project.workspace import Workspace
from plugin_loom.references.carrying import CARRIED


def authored_steps(workspace: Workspace) -> Iterator[Step]:
    """Yield the steps that write the command's edits to the files that people own."""
    for path, file in workspace.edits.items():
        yield from file_step(workspace, path, None if path in workspace.emptied else file, "authored")


def home_block(workspace: Workspace) -> Iterator[Step]:
    """Keep git from seeing the files of `.plugin-loom` that belong to one checkout."""
    names = [basename(path) for path in (*UNTRACKED, PERSONAL)]
    return block_step(workspace, f"{HOME}/{blocks.IGNORE}", names)


def block_step(workspace: Workspace, path: str, names: Sequence[str], former: Sequence[str] = ()) -> Iterator[Step]:
    """Plan the change to our block in a `.gitignore` or `.gitattributes`, so that it lists `names`."""
    old = workspace.read_tracked(path)
    # A block as release 0.2.0 wrote it stays until it has to change, or until git converts its line ends.
    new = blocks.with_block(basename(path), old, names, former, is_marked=False)
    if new != old or (b"\r\n" in (old or b"") and parent(path) == PLUGINS):
        new = blocks.with_block(basename(path), old, names, former, all_folders=parent(path) == PLUGINS)
    return rules_step(workspace, path, new)


def file_step(workspace: Workspace, path: str, file: File | None, role: Role) -> Iterator[Step]:
    """Plan the write of one file. It goes through any link, and is made only if the file is still as it was read."""
    where = real(workspace.root, path)
    if where is None:
        raise failure("unsafe-path", f"`{path}` leaves the project through a link", Place(path))
    if (workspace.root / where).is_dir():
        raise failure("not-a-file", f"`{path}` is not a file", Place(path))
    before = Hashes()
    if workspace.watch(path):
        before[WHOLE] = workspace.seen[path]
    after = Tree({WHOLE: file} if file else {})
    if before.without_modes() != after.hashes().without_modes():
        yield Step(where, before, after, role)


class RescuePaths:
    """Hands out free paths in the folder of rescued edits."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._taken: set[str] = set()

    def take(self, original: str) -> str:
        stem, suffix = os.path.splitext(basename(original))
        paths = numbered(f"{RESCUED}/{stem}", suffix)
        path = next(path for path in paths if path not in self._taken and not os.path.lexists(self._root / path))
        self._taken.add(path)
        return path


def rescue_warning(step: Step, desired: DesiredOutput, *, dry_run: bool) -> Problem:
    verb = "would be" if dry_run else "is"
    hint = None
    if step.cause == "data":
        message = f"`{step.path}` goes, and held {some(step.data, 3)}; the folder {verb} saved in `{step.rescue}`"
    elif step.cause == "conflict":
        message = f"`{step.path}` had merge conflict markers; that copy {verb} saved in `{step.rescue}`"
    else:
        saved = "the edited entry" if step.is_private else "the edited copy"
        message = f"`{step.path}` was edited by hand; {saved} {verb} saved in `{step.rescue}`"
        component = desired.resolution.components.get(step.key) if step.key else None
        if component and desired.project.config.is_fixed(component.key):
            hint = f"a base requires `{component.key}` as it is, so propose the edit to that base"
        elif component:
            hint = _how_to_keep(step, component)
    return warning("rescued", message, Place(step.path), hint)


def _how_to_keep(step: Step, component: Component) -> str | None:
    mode = component.inputs.mode
    carried = [path for path in _edited_paths(step) if is_within(path, CARRIED)]
    if carried and component.kind.takes_overlays:
        return (
            f"{some(carried, 3)} is carried in from elsewhere in the source, so no overlay holds it; "
            "to keep the edit, put your version in the skill under another name, and link to it"
        )
    if component.kind.takes_overlays and not component.inputs.commit and mode != "replace":
        return f"to keep the edit, make it in `{_real_file(step, component)}`"
    if mode in ("extend", "replace"):
        return f"to keep the edit, make it in the `{mode}` overlay of `{component.key}`"
    if not component.kind.takes_overlays:
        return "to change an entry of plugin-loom's, use the config: `servers` replaces the keys of a server"
    is_copy = step.role == "output" and folder_holding(step.path).can_capture(component, step.path)
    if is_copy and step.before.keys() & {component.kind.main_file, WHOLE}:
        command = our_command("override", "patch", str(component.key), "--from", str(step.rescue))
        return f"to keep the edit, run `{command}`"
    return None


def _edited_paths(step: Step) -> list[str]:
    return sorted(path for path, _ in step.before.without_litter().items() - step.after.hashes().items())


def _real_file(step: Step, component: Component) -> str:
    """Return the one file that was edited in a component which is read from disk, or else the component's folder."""
    origin = str(component.origin)
    edited = _edited_paths(step)
    if component.kind.main_path(origin) == origin or edited == [WHOLE]:
        return component.kind.main_path(origin)
    return posixpath.join(origin, edited[0]) if len(edited) == 1 else origin


def rules_step(workspace: Workspace, path: str, new: bytes | None) -> Iterator[Step]:
    """Plan the write of a `.gitignore` or `.gitattributes`. Git reads one that is not checked out from its index."""
    old = workspace.read_tracked(path)
    if new == old or (new and old and to_lf(new) == to_lf(old)):
        return
    if (workspace.root / path).is_symlink():
        raise failure("unsafe-path", f"`{path}` is a link, which git does not read", Place(path), "make it a file")
    yield from file_step(workspace, path, None if new is None else File.of(new), "block")
