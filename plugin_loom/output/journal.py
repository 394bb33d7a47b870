"""The record of the moves that a command is about to make, from which the next one finishes them after a kill."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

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
    """Whether the later moves depend on this one, as the output depends on the config and the lock."""
    data: Sequence[str] = ()
    returning: Sequence[str] = ()
    returning_from: str | None = None
    is_private: bool = False

    def found(self, root: Path) -> Hashes:
        return scan(root / self.path, skipping([*self.data, *self.returning]))

    @property
    def carries_data(self) -> bool:
        return bool(self.data and self.after)

    @staticmethod
    def of(step: Step) -> "Move":
        after = contents(step.after.hashes()) if step.after else None
        is_input = step.role in ("authored", "lock")
        rescue = None if step.is_private else step.rescue
        move = Move(step.path, step.before.digest(), after, rescue, is_input=is_input, data=step.data)
        return move._replace(returning=step.returning, returning_from=step.returning_from, is_private=step.is_private)


def contents(found: Hashes) -> str:
    return found.without_modes().digest()


def write_journal(root: Path, moves: Sequence[Move]) -> None:
    staging = unlimited(root / STAGING)
    # Tied to this folder's inode, a journal cannot arrive by way of a clone or an archive.
    (staging / "draft").write_bytes(dump({"inode": staging.stat().st_ino, "moves": moves}))
    replace(staging / "draft", root / JOURNAL)


def read_journal(root: Path) -> list[Move]:
    """Return the moves of a killed command. There are none if the journal has a bad row, or came from elsewhere."""
    match load_own(root / JOURNAL):
        case {"inode": inode, "moves": list(rows)} if inode == (root / STAGING).stat().st_ino:
            moves = list(filter(None, map(_read_move, rows)))
            if len(moves) == len(rows):
                return moves
    return []


def _read_move(row: object) -> Move | None:
    """Read one row of the journal, or return None if it is not valid. Earlier releases wrote shorter rows."""
    match row:
        case [str(path), str(before), str() | None as after, str() | None as rescue, bool(is_input), *rest]:
            move = Move(path, before, after, rescue, is_input, *cast(list[Any], rest[:4]))
            lists = (move.data, move.returning)
            has_inner_paths = all(
                isinstance(names, list | tuple) and all(map(_is_inner_path, names)) for names in lists
            )
            places = (path, rescue or RESCUED, move.returning_from or RESCUED)
            if has_inner_paths and all(isinstance(place, str) and is_safe(place) for place in places):
                return move
    return None


def _is_inner_path(name: object) -> bool:
    return isinstance(name, str) and {"", ".."}.isdisjoint(name.split("/"))
