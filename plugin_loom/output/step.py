"""What a plan is made of."""

from typing import Literal, NamedTuple

from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.components.component import Key

Role = Literal["authored", "lock", "block", "shared", "output", "local"]
Cause = Literal["edit", "conflict", "data"]


class EntryChange(NamedTuple):
    """Our entries in a client's file, before and after a step. Nothing else of such a file may be shown."""

    path: str
    before: tuple[ClientEntry, ...]
    after: tuple[ClientEntry, ...]


@frozen
class Step:
    """Put a file or a folder at a path, in place of what was found there. An empty tree only removes."""

    path: str
    before: Hashes
    after: Tree
    role: Role
    key: Key | None = None
    target: str | None = None
    """The folder of the target that the step belongs to, within a scope."""
    rescue: str | None = None
    """The place for what was found at the path, if something would be lost with it."""
    cause: Cause = "edit"
    data: tuple[str, ...] = ()
    """Runtime data in the folder, which `before` leaves out. It moves into the new folder, if there is one."""
    entries: EntryChange | None = None
    returning: tuple[str, ...] = ()
    """Data that moves into the folder from `returning_from`. With an empty tree, the step does only that."""
    returning_from: str | None = None
    is_private: bool = False
    """Whether the file holds a client's own state. It is never moved to `rescue`: another step saves our entries."""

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
        """Whether the step writes output, or the block that lists a target's output."""
        return self.role == "output" or (self.role == "block" and self.target is not None)
