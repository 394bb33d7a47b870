"""The trip for the project as one of its commits has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from plugin_loom.base.filenames import AGENT_FILE, CONFIG, EXPORT_RECORD, LOCAL_SKILLS, LOCK
from plugin_loom.base.paths import basename
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.session import Session
from plugin_loom.project.history import PastCommit
from plugin_loom.project.personal import Personal
from plugin_loom.project.reader import authored_paths
from plugin_loom.project.repository import FileQuery, RepositoryFiles, list_files

_NAMES = (AGENT_FILE, CONFIG, EXPORT_RECORD, LOCK, SKILL_FILE)


class PastSession(Session):
    """Its root is a temporary folder with only the files that a resolution reads. The cache is that of today."""

    def __init__(self, today: Session, commit: PastCommit, root: Path) -> None:
        super().__init__(today.request, root, ".", today.cache)
        self.personal = Personal()
        self._commit = commit
        self._list_files = lru_cache(1)(self._files_with_modes)
        paths = [path for path in commit.entries if basename(path) in _NAMES or f"/{LOCAL_SKILLS}/" in f"/{path}"]
        commit.copy(paths, root)

    def resolve(self) -> DesiredOutput:
        self._commit.copy(authored_paths(self.config), self.root)
        return super().resolve()

    def _files_with_modes(self, root: Path, query: FileQuery) -> RepositoryFiles:
        return list_files(root, query)._replace(executable=self._commit.executables)


@contextmanager
def at_commit(today: Session, commit: PastCommit) -> Iterator[PastSession]:
    with TemporaryDirectory(prefix="plugin-loom-") as folder:
        policy = today.cache.policy
        try:
            yield PastSession(today, commit, Path(folder).resolve())
        finally:
            # Reading the past config has put its own in force.
            today.cache.policy = policy
