"""Locks between processes, which the system releases when their holder dies."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from plugin_loom.base.observer import Observer
from plugin_loom.base.trees import sha256

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
"""How a network or container file system says that it has no locks."""

if sys.platform == "win32":
    import msvcrt
    import tempfile

    def _open(folder: Path) -> int:
        name = f"plugin-loom-{sha256(os.fsencode(os.path.normcase(folder)))[:16]}.lock"
        return os.open(Path(tempfile.gettempdir(), name), os.O_RDWR | os.O_CREAT)

    def _take(descriptor: int, *, shared: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _open(folder: Path) -> int:
        return os.open(folder, os.O_RDONLY)

    def _take(descriptor: int, *, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


@contextmanager
def locked(
    folder: Path, observer: Observer, while_waiting: Callable[[], None], *, shared: bool = False
) -> Iterator[None]:
    """Lock a folder without writing to it. `while_waiting` is called between tries, and may raise to give up."""
    descriptor = _open(folder)
    try:
        while True:
            try:
                _take(descriptor, shared=shared)
                break
            except (BlockingIOError, PermissionError):
                while_waiting()
                time.sleep(0.03)
            except OSError as failed:
                if failed.errno not in _NO_LOCKS:
                    raise
                observer.cannot_lock()
                break
        yield
    finally:
        os.close(descriptor)
