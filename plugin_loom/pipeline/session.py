"""A session is one command's hold on a project: its lock on the folder, its files, its cache and its pins.

A command that edits does so in the workspace, in memory. Its edits are then read like any file, and become part of the
plan. `resolving.py` and `applying.py` take a session through the remaining steps.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Final

from plugin_loom.base.disk import discard
from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.filenames import CACHE, CONFIG, HOME, LOCK
from plugin_loom.base.git import Git
from plugin_loom.base.locking import locked
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import real
from plugin_loom.base.trees import Hashes
from plugin_loom.lock.stored import MAX_LOCK, StoredLock, read_lock
from plugin_loom.output import writer
from plugin_loom.pipeline.config_file import ConfigFile
from plugin_loom.pipeline.global_config import existing
from plugin_loom.pipeline.problem_lines import as_on_disk
from plugin_loom.pipeline.request import Request, file_errors, locate_for
from plugin_loom.pipeline.stamping import moment_past
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.bases import read_validated_lock
from plugin_loom.sources.cache import Cache
from plugin_loom.sources.pinned import Pins


class Session:
    def __init__(self, request: Request, workspace: Workspace, folder: str, cache: Cache | None = None) -> None:
        root = workspace.root
        self.request: Final = request
        self.root: Final = root
        self.folder: Final = folder
        """The working folder, from the root."""
        self.workspace: Final = workspace
        self.cache: Final = cache or Cache(root, Git(request.observer, root), offline=request.offline)
        self.config_file: Final = ConfigFile(self.workspace, self.cache.validated, lambda: self.pins)
        self.claimed: Final[dict[str, Sequence[Hashes]]] = {}
        """The paths that the command takes over, each with the contents that it may drop without a rescue."""
        self.left_in_place: Final[dict[str, Sequence[str]]] = {}
        """The files in each generated folder that the command keeps out of a patch."""
        self.is_moving_in = False
        """Whether the command is `import`. What it leaves hand-written was there before, and does not stop it."""
        self.is_checking = False
        """Whether the command is `check`, which alone fails for an export that breaks the policy."""
        self.typed_add: Sequence[str] = ()
        """The words of an `add` of one server, up to the server's command. A refusal can offer them again."""
        self.warnings: Final[list[Problem]] = []
        """The warnings about what this command does. Those about the project come from its resolution."""
        self.notices: Final[list[str]] = []
        self.began: Final = moment_past(root)
        """A time at which the command had read nothing yet."""
        self._stored: StoredLock | None = None

    @property
    def stored(self) -> StoredLock:
        """The lock as it is on disk. Reading a damaged one fails."""
        if self._stored is None:
            self._stored = read_validated_lock(self.workspace.read(LOCK, MAX_LOCK), self.cache.validated)
        return self._stored

    def disregard_lock(self) -> None:
        """Go on as if the project had no lock."""
        self._stored = read_lock(None)

    @cached_property
    def pins(self) -> Pins:
        return Pins(self.cache, self.stored, self.workspace, self.warnings)

    @contextmanager
    def tentatively(self) -> Iterator[Callable[[], None]]:
        """Undo all that the block does to the session if it fails, or if it calls the function that is yielded."""
        workspace = self.workspace
        parts: list[Any] = [workspace.edits, workspace.emptied, self.claimed, self.left_in_place, self.pins.moved]
        saved = [part.copy() for part in parts]
        notices = len(self.notices)
        warnings = len(self.warnings)

        def undo() -> None:
            for part, before in zip(parts, saved, strict=True):
                part.clear()
                part.update(before)
            del self.notices[notices:]
            del self.warnings[warnings:]

        try:
            yield undo
        except PluginLoomError:
            undo()
            raise


@contextmanager
def start(request: Request, *, writes: bool = False, default_root: Path | None = None) -> Iterator[Session]:
    """Hold the project for one command. With `default_root`, the project need not have a config yet."""
    with file_errors():
        root, folder = locate_for(request, default_root)
    writes = writes and not request.dry_run
    is_shared = not writes and (root / CONFIG).exists()
    wait = partial(request.observer.waiting, "another plugin-loom command in this project")
    with file_errors(root), existing(root), locked(root, request.observer, wait, shared=is_shared):
        session = Session(request, Workspace(root), folder)
        had_cache = (root / CACHE).exists()
        try:
            if writes:
                session.warnings.extend(writer.recover(root))
            yield session
        except PluginLoomError as failed:
            raise PluginLoomError(*(as_on_disk(session.workspace, problem) for problem in failed.problems)) from None
        except BaseException:
            session.cache.git.stop()
            raise
        finally:
            session.cache.close()
            if not had_cache:
                _leave_nothing_without_a_project(root)


def _leave_nothing_without_a_project(root: Path) -> None:
    if not (root / CONFIG).exists() and real(root, CACHE) == CACHE:
        with suppress(OSError):
            discard(root / CACHE)
            (root / HOME).rmdir()
