"""The only code that writes to a project: stage everything, record it in a journal, then rename it into place.

A failure or Ctrl-C undoes the renames. After a kill, `recover` finishes them.
"""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from plugin_loom.errors import Place, Problem, failure, some, warning
from plugin_loom.files import (
    HOME,
    RESCUED,
    STAGING,
    Hashes,
    Tree,
    digest,
    hashes,
    is_safe,
    lineage,
    parent,
    real,
    scan,
    sha256,
)
from plugin_loom.output.state import dump, load

JOURNAL = f"{STAGING}/journal.json"
Kind = Literal["authored", "lock", "block", "output", "local"]
Undo = list[Callable[[], object]]


@dataclass(frozen=True)
class Step:
    """Put a file or a folder at a path, in place of what was found there. An empty tree only removes."""

    path: str
    before: Hashes
    after: Tree
    kind: Kind
    key: str | None = None
    target: str | None = None
    rescue: str | None = None
    """Where what was found goes, if someone edited it."""

    @property
    def action(self) -> Literal["created", "updated", "removed"]:
        return "removed" if not self.after else "updated" if self.before else "created"


class _Move(NamedTuple):
    """A step as the journal records it."""

    path: str
    before: str
    after: str | None
    rescue: str | None


def apply(root: Path, steps: Sequence[Step]) -> None:
    if not steps:
        return
    moves = [_Move(s.path, digest(s.before), digest(hashes(s.after)) if s.after else None, s.rescue) for s in steps]
    for move in moves:
        if not _is_contained(root, move):
            raise failure(
                "unsafe-path", f"`{move.path}` cannot be written: a link leads it elsewhere", Place(move.path)
            )
    staging = _open_staging(root)
    undo: Undo = []
    try:
        for number, step in enumerate(steps):
            _stage(staging / f"new-{number}", step, root / step.path)
        # Tied to this folder's inode, a journal cannot arrive by way of a clone or an archive.
        (staging / "draft").write_bytes(dump({"inode": staging.stat().st_ino, "moves": moves}))
        os.replace(staging / "draft", root / JOURNAL)
        for number, move in enumerate(moves):
            if digest(scan(root / move.path)) != move.before:
                message = f"`{move.path}` changed while the command ran"
                raise failure("changed-meanwhile", message, Place(move.path), "run the command again")
            _make(root, number, move, undo)
    except BaseException:
        (root / JOURNAL).unlink(missing_ok=True)
        for action in reversed(undo):
            with suppress(OSError):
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
    moves, skipped = _read_journal(root), []
    for number, move in enumerate(moves):
        staged, found = root / STAGING / f"new-{number}", scan(root / move.path)
        if (move.after and not os.path.lexists(staged)) or (not move.after and not found):
            continue
        half_made = not found and os.path.lexists(root / (move.rescue or f"{STAGING}/old-{number}"))
        if _is_contained(root, move) and (half_made or digest(found) == move.before):
            _make(root, number, move, [])
        else:
            skipped.append(move.path)
    _prune(root, moves)
    _close_staging(root)
    details = [f"the edited `{move.path}` is saved in `{move.rescue}`" for move in moves if move.rescue]
    details += [f"changed since, and left alone: {some(skipped)}"] * bool(skipped)
    return [warning("interrupted", "finished the writes of a command that was killed", details=details)] * bool(moves)


def remember(root: Path, path: str, data: bytes) -> None:
    """Write a file that only saves time, so failing to is no failure."""
    with suppress(OSError):
        if not (root / path).is_file() or (root / path).read_bytes() != data:
            try:
                (_open_staging(root) / "draft").write_bytes(data)
                os.replace(root / STAGING / "draft", root / path)
            finally:
                _close_staging(root)


def _read_journal(root: Path) -> list[_Move]:
    match load(root / JOURNAL):
        case {"inode": inode, "moves": list(rows)} if inode == (root / STAGING).stat().st_ino:
            moves = []
            for row in rows:
                match row:
                    case [str(path), str(before), str() | None as after, str() | None as rescue] if is_safe(path):
                        moves.append(_Move(path, before, after, rescue))
                    case _:
                        return []
            return moves
    return []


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
    (root / STAGING).mkdir(parents=True)
    try:
        (root / STAGING / ".gitignore").write_bytes(b"*\n")
    except BaseException:
        _close_staging(root)
        raise
    return root / STAGING


def _close_staging(root: Path) -> None:
    # The journal goes first: without its staged files it would mislead.
    for path in (JOURNAL, STAGING):
        with suppress(OSError):
            (root / path).unlink()
    shutil.rmtree(root / STAGING, onerror=_force_removal)
    with suppress(OSError):
        (root / HOME).rmdir()


def _force_removal(_function: object, path: str, _error: object) -> None:
    """A replaced copy may hold what someone made read-only."""
    with suppress(OSError):
        for where in (os.path.dirname(path), path):
            if STAGING in Path(where).as_posix() and not os.path.islink(where):
                os.chmod(where, stat.S_IRWXU)
        os.unlink(path)


def _stage(staged: Path, step: Step, current: Path) -> None:
    folders = {""}
    for name, file in step.after.items():
        if (folder := f"{staged}/{name}".rpartition("/")[0] if name else "") not in folders:
            os.makedirs(folder, exist_ok=True)
            folders.add(folder)
        if sha256(data := file.read()) != file.digest:
            raise failure("changed-meanwhile", f"an input of `{step.path}` changed while the command ran")
        opener = partial(os.open, mode=0o777 if file.executable else 0o666)
        with open(f"{staged}/{name}" if name else staged, "xb", opener=opener) as stream:
            stream.write(data)
            if step.kind == "authored":
                stream.flush()
                os.fsync(stream.fileno())
    if step.kind != "output" and "" in step.after and current.is_file():
        shutil.copymode(current, staged)


def _make(root: Path, number: int, move: _Move, undo: Undo) -> None:
    """Each way back is noted before its change is made, as Ctrl-C can come between any two lines."""
    path, staged = root / move.path, root / STAGING / f"new-{number}"
    aside = root / (move.rescue or f"{STAGING}/old-{number}")
    if staged.is_file() and path.is_file() and not move.rescue:
        # A file is replaced in one rename, so that it is never absent.
        aside.unlink(missing_ok=True)
        shutil.copy2(path, aside, follow_symlinks=False)
        undo.append(partial(_rename, aside, path))
        _rename(staged, path)
        return
    for source, destination in ((path, aside), (staged, path)):
        if os.path.lexists(source) and (source is path or move.after):
            for folder in reversed([folder for folder in destination.parents if not folder.exists()]):
                undo.append(folder.rmdir)
                folder.mkdir()
            undo.append(partial(_rename_back, destination, source))
            _rename(source, destination)


def _rename_back(destination: Path, source: Path) -> None:
    if not os.path.lexists(source):
        _rename(destination, source)


def _rename(source: Path, destination: Path) -> None:
    try:
        os.replace(source, destination)
    except OSError as failed:
        if failed.errno != errno.EXDEV:
            raise
        shutil.move(source, destination)


def _prune(root: Path, moves: Sequence[_Move]) -> None:
    """Remove folders that only held what is gone: its own, and those up to a dot folder such as `.agents`."""
    for folder in sorted({parent(move.path) for move in moves if not move.after}, reverse=True):
        steps = lineage(folder)[1:]
        first = max((index for index, step in enumerate(steps) if f"/{step}".rpartition("/")[2][0] == "."), default=-1)
        with suppress(OSError):
            for step in reversed(steps[first:]):
                (root / step).rmdir()
