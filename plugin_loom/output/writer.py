"""The only code that writes to a project: stage everything, record it in a journal, then rename it into place.

A failure or Ctrl-C undoes the renames. After a kill, `recover` finishes them.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from posixpath import basename

from plugin_loom.base.disk import discard, scan, unlimited
from plugin_loom.base.errors import Place, Problem, expecting, failure, some, warning
from plugin_loom.base.filenames import AGENT_FILE, HOME, PLUGIN_DATA, RESCUED, STAGING
from plugin_loom.base.paths import is_safe, is_within, lineage, numbered, parent, real
from plugin_loom.base.renaming import beside, rename, replace
from plugin_loom.output.journal import JOURNAL, Move, contents, read_journal, write_journal
from plugin_loom.output.staging import PRIVATE_MODE, stage
from plugin_loom.output.step import Step

Undo = list[Callable[[], object]]
_USED = "used-"
"""The prefix of a staged folder while it holds runtime data. Such a folder is never deleted."""

_DIRECTLY_IN_A_SCOPE = (AGENT_FILE, ".mcp.json")


def apply(root: Path, steps: Sequence[Step]) -> int:
    """Apply the steps: all of them, or none. Return the time at which staging ended, by the file system's clock."""
    if not steps:
        return 0
    moves = [Move.of(step) for step in steps]
    for move in moves:
        if not _is_contained(root, move):
            message = f"`{move.path}` cannot be written: a link leads it elsewhere"
            raise failure("unsafe-path", message, Place(move.path))
    staging = _open_staging(root)
    undo: Undo = []
    try:
        stage(root, {staging / f"new-{number}": step for number, step in enumerate(steps)})
        write_journal(root, moves)
        staged = (root / JOURNAL).stat().st_ctime_ns
        for number, move in enumerate(moves):
            _require_unchanged(root, move)
            _make(root, number, move, undo)
            _carry_data(root, number, move, undo)
    except BaseException:
        (root / JOURNAL).unlink(missing_ok=True)
        # The undoing stops at an error: `sync` can finish any first part of the steps, but not a part with gaps.
        with suppress(OSError):
            for action in reversed(undo):
                action()
        _close_staging(root)
        raise
    _prune(root, moves)
    _close_staging(root)
    return staged


def _require_unchanged(root: Path, move: Move) -> None:
    if move.found(root).digest() != move.before:
        message = f"`{move.path}` changed while the command ran"
        raise failure("changed-meanwhile", message, Place(move.path), "run the command again")


def recover(root: Path) -> list[Problem]:
    """Finish what a killed command began, except where someone has changed a path since."""
    if not os.path.lexists(root / STAGING):
        return []
    _refuse_links(root)
    moves = read_journal(root)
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


def _resume(root: Path, number: int, move: Move) -> bool:
    """Make a move unless it is already made. Return False if it cannot be made; the next plan will say why."""
    with suppress(OSError), expecting("changed-meanwhile"):
        if _is_contained(root, move) and _resume_renames(root, number, move):
            _carry_data(root, number, move, [])
            return True
    return False


def remember(root: Path, path: str, data: bytes) -> None:
    """Write a file that only saves time, such as the stamp. An error is ignored."""
    with suppress(OSError):
        if not (root / path).is_file() or (root / path).read_bytes() != data:
            draft = _open_staging(root) / "draft"
            try:
                draft.write_bytes(data)
                replace(draft, root / path)
            finally:
                _close_staging(root)


def _is_contained(root: Path, move: Move) -> bool:
    """Return True if every path of a move is safe, and no link leads it elsewhere."""
    rescues = [path for path in (move.rescue, move.returning_from) if path and not _moves_plugin_data(move)]
    if any(parent(path) != RESCUED for path in rescues):
        return False
    paths = [move.path, *rescues, *(f"{move.returning_from}/{name}" for name in move.returning)]
    return all(is_safe(path) and real(root, parent(path)) == parent(path) for path in paths)


def _moves_plugin_data(move: Move) -> bool:
    ends = (move.path, move.returning_from or "")
    return not move.after and not move.rescue and all(is_within(path, PLUGIN_DATA) for path in ends)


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


def _places(root: Path, number: int, move: Move) -> tuple[Path, Path]:
    """Return where the new version waits, and where the old one goes."""
    staging = unlimited(root / STAGING)
    aside = staging / f"old-{number}"
    if move.rescue:
        aside = root / move.rescue
    elif move.carries_data:
        aside = staging / f"{_USED}{number}-{basename(move.path)}"
    return staging / f"new-{number}", aside


def _make(root: Path, number: int, move: Move, undo: Undo) -> None:
    """Make one move. Each way back is noted before its change is made, as Ctrl-C can come between any two lines."""
    if _moves_plugin_data(move):
        return
    path = root / move.path
    staged, aside = _places(root, number, move)
    if move.is_private and staged.is_file() and path.is_file():
        _replace_private(root, number, move, undo)
        return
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


def _replace_private(root: Path, number: int, move: Move, undo: Undo) -> None:
    """Replace a file that a running client may save at any moment. Only its owner can read what waits in staging."""
    path = root / move.path
    staged, aside = _places(root, number, move)
    with open(aside, "xb", opener=partial(os.open, mode=PRIVATE_MODE)) as stream:
        stream.write(path.read_bytes())
    undo.append(partial(_restore_private, aside, path, move))
    _require_unchanged(root, move)
    shutil.copymode(path, staged)
    rename(staged, path)


def _restore_private(copy: Path, path: Path, move: Move) -> None:
    """Put the old file back, unless it was never replaced or the client has saved the new one since."""
    if contents(scan(path)) == move.after:
        shutil.copymode(path, copy)
        rename(copy, path)


def _rename_back(destination: Path, source: Path) -> None:
    if not os.path.lexists(source):
        rename(destination, source)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _prune(root: Path, moves: Sequence[Move]) -> None:
    """Remove the folders that the moves have emptied, up to the nearest dot folder such as `.agents`.

    A scope's own folder is the user's, so it stays.
    """
    removed = [move.path for move in moves if not move.after and _is_contained(root, move)]
    folders = {parent(path) for path in removed if basename(path) not in _DIRECTLY_IN_A_SCOPE}
    for folder in sorted(folders, reverse=True):
        steps = lineage(folder)[1:]
        dotted = [index for index, step in enumerate(steps) if basename(step).startswith(".")]
        first = dotted[-1] if dotted else -1
        for step in reversed(steps[first:]):
            _remove_if_empty(root / step)


def _resume_renames(root: Path, number: int, move: Move) -> bool:
    """Finish the renames of a move that a kill may have interrupted. Return False if its path has changed since."""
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
        return contents(found) == move.after
    # After a power cut, what was staged may not be whole.
    if move.after and contents(scan(staged)) != move.after:
        return False
    if found and is_begun and (move.rescue or move.data):
        return False
    if found:
        discard(aside)
    _make(root, number, move, [])
    return True


def _rescue_data(root: Path) -> list[str]:
    """Save the runtime data that did not reach its new folder, and give the places."""
    saved = []
    for folder in sorted((root / STAGING).glob(f"{_USED}*")):
        paths = numbered(f"{RESCUED}/{folder.name.split('-', 2)[-1]}")
        path = next(path for path in paths if not os.path.lexists(root / path))
        _move(folder, root / path, [])
        saved.append(path)
    return saved


def _carry_data(root: Path, number: int, move: Move, undo: Undo) -> None:
    """Move the runtime data from the old folder into the new one.

    What a running skill has written there since is not replaced.
    """
    path = root / move.path
    _, aside = _places(root, number, move)
    for name in move.returning:
        set_aside = root / str(move.returning_from) / name
        if os.path.lexists(set_aside) and not os.path.lexists(path / name):
            _move(set_aside, path / name, undo)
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
