"""The only code that writes to a project: stage everything, record it in a journal, then rename it into place.

A failure or Ctrl-C undoes the renames. After a kill, `recover` finishes them.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from plugin_loom.base.disk import discard, scan, skipping, unlimited
from plugin_loom.base.errors import Place, Problem, failure, some, warning
from plugin_loom.base.paths import basename, is_safe, lineage, numbered, parent, real
from plugin_loom.base.renaming import beside, rename, replace
from plugin_loom.base.trees import WHOLE, Hashes, Tree, sha256
from plugin_loom.components.component import Key
from plugin_loom.output.state import dump, load_own
from plugin_loom.project.layout import HOME, RESCUED, STAGING

JOURNAL = f"{STAGING}/journal.json"
Role = Literal["authored", "lock", "block", "shared", "output", "local"]
Cause = Literal["edit", "conflict", "data"]
Undo = list[Callable[[], object]]
_USED = "used-"
"""How a folder in the staging area is named while it holds runtime data. Such a one is never deleted."""


@dataclass(frozen=True)
class Step:
    """Put a file or a folder at a path, in place of what was found there. An empty tree only removes."""

    path: str
    before: Hashes
    after: Tree
    role: Role
    key: Key | None = None
    target: str | None = None
    """The folder of the target that it belongs to, within a scope."""
    rescue: str | None = None
    """Where what was found goes, if something would be lost with it."""
    cause: Cause = "edit"
    data: tuple[str, ...] = ()
    """Runtime data in the folder, which `before` leaves out. It moves into the new folder, if there is one."""

    @property
    def is_edited(self) -> bool:
        return self.rescue is not None and self.cause == "edit"

    @property
    def action(self) -> Literal["created", "updated", "removed"]:
        if not self.after:
            return "removed"
        return "updated" if self.before else "created"

    @property
    def is_generated(self) -> bool:
        """Whether it is output, or the block that lists a target's output."""
        return self.role == "output" or (self.role == "block" and self.target is not None)


class _Move(NamedTuple):
    """A step as the journal records it."""

    path: str
    before: str
    after: str | None
    """Of the contents alone, as a file system may not keep modes."""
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
    def of(step: Step) -> "_Move":
        after = _contents(step.after.hashes()) if step.after else None
        is_input = step.role in ("authored", "lock")
        return _Move(step.path, step.before.digest(), after, step.rescue, is_input=is_input, data=step.data)


def apply(root: Path, steps: Sequence[Step]) -> None:
    if not steps:
        return
    moves = [_Move.of(step) for step in steps]
    for move in moves:
        if not _is_contained(root, move):
            message = f"`{move.path}` cannot be written: a link leads it elsewhere"
            raise failure("unsafe-path", message, Place(move.path))
    staging = _open_staging(root)
    undo: Undo = []
    try:
        for number, step in enumerate(steps):
            _stage(staging / f"new-{number}", step, root / step.path)
        # Tied to this folder's inode, a journal cannot arrive by way of a clone or an archive.
        (staging / "draft").write_bytes(dump({"inode": staging.stat().st_ino, "moves": moves}))
        replace(staging / "draft", root / JOURNAL)
        for number, move in enumerate(moves):
            if move.found(root).digest() != move.before:
                message = f"`{move.path}` changed while the command ran"
                raise failure("changed-meanwhile", message, Place(move.path), "run the command again")
            _make(root, number, move, undo)
            _carry_data(root, number, move, undo)
    except BaseException:
        (root / JOURNAL).unlink(missing_ok=True)
        # One that fails ends the undoing: `sync` can finish any first part of the steps, not any choice of them.
        with suppress(OSError):
            for action in reversed(undo):
                action()
        _close_staging(root)
        raise
    _prune(root, moves)
    _close_staging(root)


def recover(root: Path) -> list[Problem]:
    """Finish what a killed command began, except where someone has changed a path since."""
    if not os.path.lexists(root / STAGING):
        return []
    _refuse_links(root)
    moves = _read_journal(root)
    skipped = []
    for number, move in enumerate(moves):
        if not _resume(root, number, move):
            skipped.append(move)
            if move.is_input:
                break
    _prune(root, moves)
    details = [f"a folder with runtime data is saved in `{path}`" for path in _rescue_data(root)]
    _close_staging(root)
    if not moves and not details:
        return []
    for move in moves:
        if move.rescue and move not in skipped and os.path.lexists(root / move.rescue):
            details.append(f"the edited `{move.path}` is saved in `{move.rescue}`")
    if skipped:
        details.append(f"changed since, and left alone: {some(move.path for move in skipped)}")
    verb = "dropped the remaining" if any(move.is_input for move in skipped) else "finished the"
    return [warning("interrupted", f"{verb} writes of a command that was killed", details=details)]


def _resume(root: Path, number: int, move: _Move) -> bool:
    """Make a move unless it is made. One that cannot be is left to the next plan, which will say why."""
    with suppress(OSError):
        if _is_contained(root, move) and _resume_renames(root, number, move):
            _carry_data(root, number, move, [])
            return True
    return False


def remember(root: Path, path: str, data: bytes) -> None:
    """Write a file that only saves time, so failing to is no failure."""
    with suppress(OSError):
        if not (root / path).is_file() or (root / path).read_bytes() != data:
            draft = _open_staging(root) / "draft"
            try:
                draft.write_bytes(data)
                replace(draft, root / path)
            finally:
                _close_staging(root)


def _read_journal(root: Path) -> list[_Move]:
    """A journal with one bad row is not ours."""
    match load_own(root / JOURNAL):
        case {"inode": inode, "moves": list(rows)} if inode == (root / STAGING).stat().st_ino:
            moves = list(filter(None, map(_read_move, rows)))
            if len(moves) == len(rows):
                return moves
    return []


def _contents(found: Hashes) -> str:
    return found.without_modes().digest()


def _is_contained(root: Path, move: _Move) -> bool:
    paths = [move.path, move.rescue] if move.rescue else [move.path]
    if move.rescue and parent(move.rescue) != RESCUED:
        return False
    return all(is_safe(path) and real(root, parent(path)) == parent(path) for path in paths)


def _refuse_links(root: Path) -> None:
    if real(root, STAGING) != STAGING:
        raise failure("unsafe-path", f"`{HOME}` or `{STAGING}` is a link", Place(HOME), "make it a real folder")


def _open_staging(root: Path) -> Path:
    _refuse_links(root)
    try:
        (root / STAGING).mkdir(parents=True)
        (root / STAGING / ".gitignore").write_bytes(b"*\n")
    except FileExistsError:
        raise
    except BaseException:
        _close_staging(root)
        raise
    return unlimited(root / STAGING)


def _close_staging(root: Path) -> None:
    with suppress(OSError):
        _rescue_data(root)
        # The journal goes first: without its staged files it would mislead.
        if (root / STAGING).is_dir():
            discard(root / JOURNAL)
        discard(unlimited(root / STAGING))
    with suppress(OSError):
        (root / HOME).rmdir()


def _stage(staged: Path, step: Step, current: Path) -> None:
    made = {staged.parent}
    for name, file in step.after.items():
        data = file.read()
        if sha256(data) != file.digest:
            raise failure("changed-meanwhile", f"an input of `{step.path}` changed while the command ran")
        path = staged / name
        if path.parent not in made:
            path.parent.mkdir(parents=True, exist_ok=True)
            made.add(path.parent)
        opener = partial(os.open, mode=0o777 if file.executable else 0o666)
        with open(path, "xb", opener=opener) as stream:
            stream.write(data)
            if step.role == "authored":
                stream.flush()
                os.fsync(stream.fileno())
    if step.role != "output" and WHOLE in step.after and current.is_file():
        shutil.copymode(current, staged)


def _places(root: Path, number: int, move: _Move) -> tuple[Path, Path]:
    """Where the new version waits, and where the old one goes."""
    staging = unlimited(root / STAGING)
    aside = staging / f"old-{number}"
    if move.rescue:
        aside = root / move.rescue
    elif move.carries_data:
        aside = staging / f"{_USED}{number}-{basename(move.path)}"
    return staging / f"new-{number}", aside


def _make(root: Path, number: int, move: _Move, undo: Undo) -> None:
    """Each way back is noted before its change is made, as Ctrl-C can come between any two lines."""
    path = root / move.path
    staged, aside = _places(root, number, move)
    if staged.is_file() and path.is_file() and not move.rescue:
        # A file is replaced in one rename, so that it is never absent.
        shutil.copy2(path, aside, follow_symlinks=False)
        undo.append(partial(_restore_file, aside, path, staged))
        rename(staged, path)
        return
    if os.path.lexists(path):
        _move(path, aside, undo)
    if move.after and os.path.lexists(staged):
        _move(staged, path, undo)


def _rename_back(destination: Path, source: Path) -> None:
    if not os.path.lexists(source):
        rename(destination, source)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _prune(root: Path, moves: Sequence[_Move]) -> None:
    """Remove folders that only held what is gone: its own, and those up to a dot folder such as `.agents`."""
    folders = {parent(move.path) for move in moves if not move.after and _is_contained(root, move)}
    for folder in sorted(folders, reverse=True):
        steps = lineage(folder)[1:]
        dotted = [index for index, step in enumerate(steps) if basename(step).startswith(".")]
        first = dotted[-1] if dotted else -1
        for step in reversed(steps[first:]):
            _remove_if_empty(root / step)


def _resume_renames(root: Path, number: int, move: _Move) -> bool:
    staged, aside = _places(root, number, move)
    for place in (root / move.path, aside):
        discard(beside(place))
    found = move.found(root)
    is_pending = os.path.lexists(staged) if move.after else bool(found)
    if not is_pending:
        return True
    is_begun = os.path.lexists(aside)
    is_between_renames = is_begun and not found
    if found.digest() != move.before and not is_between_renames:
        return _contents(found) == move.after
    # After a power cut, what was staged may not be whole.
    if move.after and _contents(scan(staged)) != move.after:
        return False
    if found and is_begun and (move.rescue or move.data):
        return False
    if found:
        discard(aside)
    _make(root, number, move, [])
    return True


def _read_move(row: object) -> _Move | None:
    """Release 0.1.0 wrote rows without runtime data."""
    match row:
        case [str(path), str(before), str() | None as after, str() | None as rescue, bool(is_input), *rest]:
            data = rest[0] if rest else []
            if not isinstance(data, list) or not all(map(_is_inner_path, data)):
                return None
            if is_safe(path) and is_safe(rescue or RESCUED):
                return _Move(path, before, after, rescue, is_input=is_input, data=data)
    return None


def _is_inner_path(name: object) -> bool:
    return isinstance(name, str) and {"", ".."}.isdisjoint(name.split("/"))


def _rescue_data(root: Path) -> list[str]:
    """Save the runtime data that did not reach its new folder, and give the places."""
    saved = []
    for folder in sorted((root / STAGING).glob(f"{_USED}*")):
        paths = numbered(f"{RESCUED}/{folder.name.split('-', 2)[-1]}")
        path = next(path for path in paths if not os.path.lexists(root / path))
        _move(folder, root / path, [])
        saved.append(path)
    return saved


def _carry_data(root: Path, number: int, move: _Move, undo: Undo) -> None:
    """From the old folder into the new one. What a running skill has written there since is not replaced."""
    path = root / move.path
    _, aside = _places(root, number, move)
    if not move.carries_data or not os.path.lexists(aside):
        return
    for name in move.data:
        if os.path.lexists(aside / name) and not os.path.lexists(path / name):
            _move(aside / name, path / name, undo)
    is_emptied = not any(os.path.lexists(aside / name) for name in move.data)
    if is_emptied and not move.rescue:
        _move(aside, root / STAGING / f"old-{number}", undo)


def _move(source: Path, destination: Path, undo: Undo) -> None:
    missing = list(takewhile(lambda folder: not folder.exists(), destination.parents))
    for folder in reversed(missing):
        undo.append(partial(_remove_if_empty, folder))
        folder.mkdir()
    undo.append(partial(_rename_back, destination, source))
    rename(source, destination)


def _restore_file(copy: Path, path: Path, staged: Path) -> None:
    if not os.path.lexists(staged):
        rename(copy, path)
