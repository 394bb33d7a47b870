"""What every command is given, and what those that write give back. Importing this is cheap."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from plugin_loom.base.errors import Problem, failure
from plugin_loom.base.filenames import STAGING
from plugin_loom.base.git import GitNotStarted
from plugin_loom.base.observer import Observer
from plugin_loom.base.values import frozen
from plugin_loom.pipeline.shortcut import Summary
from plugin_loom.project.locate import locate
from plugin_loom.project.user import refuse_as_project

if TYPE_CHECKING:
    from plugin_loom.lock.freshness import Difference
    from plugin_loom.output.step import Step

USAGE = "usage"
"""The code of a problem with the command line rather than the project."""


@frozen
class Request:
    project_root: Path | None = None
    cwd: Path | None = None
    offline: bool = False
    dry_run: bool = False
    observer: Observer = field(default_factory=Observer)
    is_global: bool = False
    """Whether the command works on the user's own config, wherever it runs."""


class Outcome(NamedTuple):
    """What was written, or with `dry_run` would be. There is no summary if the command did not sync."""

    summary: Summary | None
    warnings: tuple[Problem, ...] = ()
    differences: "tuple[Difference, ...]" = ()
    steps: "tuple[Step, ...]" = ()
    notices: tuple[str, ...] = ()


def locate_for(request: Request, default_root: Path | None = None) -> tuple[Path, str]:
    """Return the root that a command works on, and the working folder from it."""
    if request.is_global:
        if request.project_root:
            raise failure(USAGE, "`--global` and `--project-root` exclude each other")
        # This module loads every client, which an idle `sync` of a project must not do.
        from plugin_loom.pipeline.global_config import locate_global

        return locate_global(may_be_new=default_root is not None), "."
    root, folder = locate(request.project_root, request.cwd, default_root)
    refuse_as_project(root)
    return root, folder


@contextmanager
def file_errors(root: Path | None = None) -> Iterator[None]:
    """Turn each `OSError` of the block into an `io-error` problem."""
    try:
        yield
    except GitNotStarted as refused:
        about = f" (`{refused.filename}`)" if refused.filename else ""
        raise failure("io-error", f"cannot start git: {refused.strerror}{about}") from None
    except OSError as failed:
        path = _path_of(failed, root)
        what = f"cannot read or write `{path}`" if path else "cannot write"
        hint = "check its permissions and the free disk space, then run the command again"
        raise failure("io-error", f"{what}: {failed.strerror or failed}", hint=hint) from None


def _path_of(failed: OSError, root: Path | None) -> str | None:
    """Return the path of a failure. Of the two paths of a rename, choose the one that means something to a user."""
    shown = None
    for name in (failed.filename, failed.filename2):
        if not isinstance(name, str | Path):
            continue
        path = Path(name)
        if root and path.is_relative_to(root):
            path = path.relative_to(root)
        if STAGING not in path.as_posix():
            return path.as_posix()
        shown = STAGING
    return shown
