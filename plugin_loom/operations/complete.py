"""The names that the shell can complete. Nothing here waits for another command, fetches or writes."""

from contextlib import closing
from posixpath import basename

from plugin_loom.base.paths import parent
from plugin_loom.components.component import Key
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.pipeline.request import Request, locate_for
from plugin_loom.pipeline.resolving import personal_of
from plugin_loom.pipeline.session import Session
from plugin_loom.project.workspace import Workspace


class Names:
    def __init__(self, request: Request) -> None:
        root, folder = locate_for(request)
        self._session = Session(request, Workspace(root), folder)

    @property
    def sources(self) -> list[str]:
        return list(self._session.config_file.load().sources)

    @property
    def catalogs(self) -> list[str]:
        return list(self._session.config_file.load().catalogs)

    @property
    def overridden(self) -> list[str]:
        return list(map(str, self._session.config_file.load().overrides))

    @property
    def linked(self) -> list[str]:
        return list(personal_of(self._session).links)

    @property
    def disabled(self) -> list[str]:
        return list(map(str, personal_of(self._session).disabled))

    @property
    def selected(self) -> list[str]:
        return [str(key) for key in self._keys if key.source]

    @property
    def entries(self) -> list[str]:
        return [key.entry for key in self._keys]

    @property
    def active(self) -> list[str]:
        return [str(key) for key in self._session.stored.lock.components if key.kind.may_be_personal]

    def offered_by(self, source_id: str) -> list[str]:
        """Return the skills of a source, if the cache has them."""
        session = self._session
        with closing(session.cache):
            snapshot = session.pins.of(session.config_file.load().source(source_id)).snapshot
            # Declared names would need every SKILL.md fetched, and a folder's name selects a skill as well.
            return [basename(parent(path)) for path in snapshot.entries if path.endswith(f"/{SKILL_FILE}")]

    @property
    def _keys(self) -> list[Key]:
        """Return the keys to offer: those of the config and of the lock.

        The lock adds the local skills, and what plugins and patterns stand for.
        """
        return [*self._session.config_file.load().selected, *self._session.stored.lock.components]
