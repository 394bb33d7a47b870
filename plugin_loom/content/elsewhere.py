"""What a snapshot needs in order to fill the holes of a commit: submodules, and pointers to files in Git LFS."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from plugin_loom.base.errors import PluginLoomError, failure
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import GitObject

LFS_POINTER = regex(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,18})\n?")
LONGEST_POINTER = 200


class Elsewhere(Protocol):
    def submodule(self, path: str, commit: str) -> tuple[str, Mapping[str, GitObject]]:
        """Return a submodule's URL, and each path in it."""

    def large_file(self, blob: str, digest: str) -> tuple[str, Callable[[], bytes]]:
        """Return where the content behind a pointer comes from, and a function that reads it."""


@contextmanager
def filling(hole: str) -> Iterator[None]:
    """Report a failed fetch as the fault of one path, since the rest of the source is in reach."""
    try:
        yield
    except PluginLoomError as failed:
        if failed.code == "offline":
            raise
        problem = failed.problems[0]
        hint = "to go without it, name it under `exclude` on its source"
        message = f"{hole}, which cannot be fetched: {problem.message}"
        raise failure("content-missing", message, hint=hint, details=problem.details) from None
