"""The user's git config, as git lists it."""

from pathlib import Path
from typing import NamedTuple


class GitConfigEntry(NamedTuple):
    scope: str
    """`system`, `global`, `local`, `worktree` or `command`."""
    key: str
    """The key is in lower case, except for a URL in its middle."""
    value: str


class GitConfig(NamedTuple):
    entries: tuple[GitConfigEntry, ...]
    """The entries are in git's order, so a later one wins."""
    checkout: Path | None
    """The top of the working tree that the `local` and `worktree` entries belong to."""

    @staticmethod
    def parse(listing: str, checkout: Path | None) -> "GitConfig":
        """Read the output of `git config --list --show-scope -z`."""
        fields = listing.split("\0")[:-1]
        entries = []
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            entries.append(GitConfigEntry(scope, key, value if has_value else "true"))
        return GitConfig(tuple(entries), checkout)

    def get(self, key: str) -> str | None:
        return next((entry.value for entry in reversed(self.entries) if entry.key == key), None)
