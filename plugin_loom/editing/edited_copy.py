"""Reading a generated folder that someone has edited."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.disk import on_disk, skipping
from plugin_loom.base.errors import failure, some
from plugin_loom.base.paths import is_litter
from plugin_loom.base.trees import Tree, is_file_hash
from plugin_loom.output.runtime_data import RuntimeRules, own_rules
from plugin_loom.pipeline.session import Session


def read_edited(session: Session, folder: Path, like: Tree, keep: Sequence[str] = ()) -> Tree:
    """Read a folder that someone has edited, without its runtime data and the litter that editors bring."""
    files, data = RuntimeRules(like, [*own_rules(like), *keep]).find(folder)
    found = {path: value for path, value in files.items() if path in like or not is_litter(path)}
    odd = [path for path, value in found.items() if not is_file_hash(value)]
    if odd:
        raise failure("bad-link", f"the edited skill has {some(odd)}: a patch holds only real files, not links")
    tree = on_disk(folder, skipping(data)).only(found)
    return tree if session.workspace.has_modes else with_modes_of(like, tree)


def with_modes_of(model: Tree, tree: Tree) -> Tree:
    """Give a tree the executable bits of a model, for a file system that keeps none."""
    executable = {path for path, file in model.items() if file.executable}
    return Tree({path: replace(file, executable=path in executable) for path, file in tree.items()})
