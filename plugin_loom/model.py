"""Small values that every layer shares."""

from typing import Literal

from plugin_loom.base.values import frozen

Mode = Literal["shared", "extend", "patch", "replace", "local"]


def describe_scope(scope: str) -> str:
    return "the root scope" if scope == "." else f"scope `{scope}`"


@frozen
class Pin:
    """A source at one commit. The commit is empty where it could not be found out."""

    repo: str
    ref: str | None
    commit: str
    subfolder: str = ""
    allow_hidden_text: bool = False
    exclude: tuple[str, ...] = ()
    shadows_branch: bool = False
    """Whether the ref is a tag that was taken although a branch had its name."""
    settings: tuple[tuple[str, str], ...] = ()
    """The values for the settings of its plugins, sorted by key."""

    @property
    def has_files(self) -> bool:
        """Whether it stands for a repository or a folder, and not only for servers that the config declares."""
        return bool(self.repo or self.subfolder)

    def __str__(self) -> str:
        if not self.repo:
            return "the project"
        ref = self.ref or "HEAD"
        if not self.commit:
            return ref
        if self.commit.startswith(ref):
            return self.commit[:12]
        return f"{ref} ({self.commit[:12]})"


@frozen
class Inputs:
    """The things that a component is built from.

    It is known without opening the source, so it tells when a lock is stale.
    """

    mode: Mode
    commit: str | None = None
    alias_of: str | None = None
    overlay: str | None = None


@frozen
class Cost:
    """`chars` of name and description are in every prompt; the body's estimated `tokens` only once it is used."""

    chars: int
    tokens: int
