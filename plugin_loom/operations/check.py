"""`check`."""

from pathlib import Path

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.pipeline.request import Request, file_errors, locate_for
from plugin_loom.pipeline.shortcut import Checked, passed_before


def check(request: Request, *, strict: bool = False) -> Checked:
    try:
        with file_errors():
            root, folder = locate_for(request)
            passed = passed_before(root, folder)
    except PluginLoomError as failed:
        return Checked(ok=False, problems=failed.problems, fails_strict=True, root=".")
    checked = passed or _full_check(request, root)
    return checked._replace(ok=not checked.fails_strict) if strict else checked


def _full_check(request: Request, root: Path) -> Checked:
    """Only now is the rest worth importing, and git can be at work while the resolver loads."""
    from plugin_loom.sources.headstart import head_start

    with head_start(root, request.observer, offline=request.offline) as cache:
        from plugin_loom.pipeline.check import find_problems

        return find_problems(request, cache)
