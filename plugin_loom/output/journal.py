"""The record of the moves that a command is about to make, from which the next one finishes them after a kill."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from plugin_loom.base.disk import scan, skipping, unlimited
from plugin_loom.base.filenames import RESCUED, STAGING
from plugin_loom.base.own_files import dump, load_own
from plugin_loom.base.paths import is_safe
from plugin_loom.base.renaming import replace
from plugin_loom.base.trees import Hashes
from plugin_loom.output.step import Step

JOURNAL = f"{STAGING}/journal.json"


class Move(NamedTuple):
    """A step as the journal records it."""

    path: str
    before: str
    after: str | None
    """The hash of the new contents. It leaves out the modes, because a file system may not keep them."""
    rescue: str | None
    is_input: bool
    """Whether the moves after it follow from it, as the output does from the config and the lock."""
    data: Sequence[str] = ()

    def found(self, root: Path) -> Hashes:
        return scan(root / self.path, skipping(self.data))

    @property
    def carries_data(self) -> bool:
        return bool(self.data and self.after)

    @staticmethod
    def of(step: Step) -> "Move":
        after = contents(step.after.hashes()) if step.after else None
        is_input = step.role in ("authored", "lock")
        return Move(step.path, step.before.digest(), after, step.rescue, is_input=is_input, data=step.data)


def contents(found: Hashes) -> str:
    return found.without_modes().digest()


def write_journal(root: Path, moves: Sequence[Move]) -> None:
    staging = unlimited(root / STAGING)
    # Tied to this folder's inode, a journal cannot arrive by way of a clone or an archive.
    (staging / "draft").write_bytes(dump({"inode": staging.stat().st_ino, "moves": moves}))
    replace(staging / "draft", root / JOURNAL)


def read_journal(root: Path) -> list[Move]:
    """A journal with one bad row is not ours."""
    match load_own(root / JOURNAL):
        case {"inode": inode, "moves": list(rows)} if inode == (root / STAGING).stat().st_ino:
            moves = list(filter(None, map(_read_move, rows)))
            if len(moves) == len(rows):
                return moves
    return []


def _read_move(row: object) -> Move | None:
    """Release 0.1.0 wrote rows without runtime data."""
    match row:
        case [str(path), str(before), str() | None as after, str() | None as rescue, bool(is_input), *rest]:
            data = rest[0] if rest else []
            if not isinstance(data, list) or not all(map(_is_inner_path, data)):
                return None
            if is_safe(path) and is_safe(rescue or RESCUED):
                return Move(path, before, after, rescue, is_input=is_input, data=data)
    return None


def _is_inner_path(name: object) -> bool:
    return isinstance(name, str) and {"", ".."}.isdisjoint(name.split("/"))
