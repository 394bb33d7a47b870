"""Resolving the project as one of its commits has it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from posixpath import basename
from tempfile import TemporaryDirectory

from plugin_loom.base.filenames import AGENT_FILE, CONFIG, EXPORT_RECORD, LOCAL_SKILLS, LOCK
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.resolving import resolve
from plugin_loom.pipeline.session import Session
from plugin_loom.project.history import PastCommit
from plugin_loom.project.line_ends import LineEnds
from plugin_loom.project.personal import Personal
from plugin_loom.project.reader import authored_paths
from plugin_loom.project.repository import FileQuery, RepositoryFiles
from plugin_loom.project.workspace import Workspace

_NAMES = (AGENT_FILE, CONFIG, EXPORT_RECORD, LOCK, SKILL_FILE)


class _PastWorkspace(Workspace):
    """A temporary folder that is in no repository, so the commit itself says which files are executable."""

    def __init__(self, root: Path, commit: PastCommit, today: Path) -> None:
        super().__init__(root)
        self._today = today
        self._commit = commit

    def _ask_git(self, query: FileQuery) -> RepositoryFiles:
        files = super()._ask_git(query)
        return files._replace(executable=self._commit.executables, tracked=frozenset(self._commit.entries))

    def line_ends(self, paths: Collection[str]) -> LineEnds:
        """Take the line ends from today's attributes, as the temporary folder is in no repository."""
        return LineEnds(self._today, paths)


@contextmanager
def at_commit(today: Session, commit: PastCommit) -> Iterator[Session]:
    """Open a session on a temporary copy of the files that make up the project. It shares today's cache."""
    with TemporaryDirectory(prefix="plugin-loom-") as folder:
        root = Path(folder).resolve()
        paths = [path for path in commit.entries if basename(path) in _NAMES or f"/{LOCAL_SKILLS}/" in f"/{path}"]
        commit.copy(paths, root)
        yield Session(today.request, _PastWorkspace(root, commit, today.root), ".", today.cache)


def resolve_past(past: Session, commit: PastCommit) -> DesiredOutput:
    """Copy the overlays and folders that the past config names, and resolve what the team had."""
    commit.copy(authored_paths(past.config_file.load()), past.root)
    return resolve(past, Personal())
