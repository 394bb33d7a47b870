"""Where a client looks in every project: the user's own folders and files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from plugin_loom.base.paths import join
from plugin_loom.base.values import frozen
from plugin_loom.clients.entries import USER_HOME, ClientFile
from plugin_loom.project.user import folder_in, home_folder

if TYPE_CHECKING:
    from plugin_loom.clients.client import Folder


@frozen
class UserPath:
    """A path in a client's own folder, such as `~/.claude/skills`. A variable may move that folder."""

    base: str
    """The client's own folder, as a path from the home folder."""
    inner: str
    moved_by: str | None = None
    """The variable that names another place for `base`."""

    @property
    def spelled(self) -> str:
        """The path as messages and the lock write it: `$CODEX_HOME/skills` if that variable moves it, else from `~`."""
        return self.spellings[-1] if self.is_moved else self.spellings[0]

    @property
    def spellings(self) -> list[str]:
        """Each way to write the path: from `~`, and then from the variable if the client has one."""
        bases = [join(USER_HOME, self.base)]
        if self.moved_by:
            bases.append(f"${self.moved_by}")
        return [join(base, self.inner) for base in bases]

    @property
    def place(self) -> Path:
        """Where the path is on this machine."""
        moved = folder_in(self.moved_by) if self.moved_by else None
        return (moved or home_folder() / self.base) / self.inner

    @property
    def is_moved(self) -> bool:
        if not (self.moved_by and folder_in(self.moved_by)):
            return False
        usual = home_folder() / self.base / self.inner
        return self.place != usual and self.place.resolve() != usual.resolve()


@frozen
class UserFolder:
    """The user-level twin of a project's folder."""

    like: "Folder"
    path: UserPath

    @property
    def folder(self) -> "Folder":
        return self.at(self.path.spelled)

    def at(self, spelling: str) -> "Folder":
        return replace(self.like, path=spelling, also_reads=None)


@frozen
class UserFile:
    """The user-level twin of a client's config file."""

    like: ClientFile
    path: UserPath

    @property
    def file(self) -> ClientFile:
        return self.at(self.path.spelled)

    def at(self, spelling: str) -> ClientFile:
        return replace(self.like, path=spelling)
