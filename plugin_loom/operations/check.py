"""`check`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.errors import PluginLoomError, Problem, expecting
from plugin_loom.base.filenames import CONFIG
from plugin_loom.pipeline.request import Request, file_errors, locate_for
from plugin_loom.pipeline.shortcut import Checked, passed_before


def check(request: Request, *, strict: bool = False) -> Checked:
    try:
        with file_errors():
            root, folder = locate_for(request)
            passed = passed_before(root, folder)
    except PluginLoomError as failed:
        return Checked(ok=False, problems=failed.problems, fails_strict=True, root=".")
    checked = passed or _full_check(request)
    return checked._replace(ok=not checked.fails_strict) if strict else checked


def _full_check(request: Request) -> Checked:
    # This import takes longer than a check that has passed before.
    from plugin_loom.pipeline.check import find_problems

    return find_problems(request)


def in_project_files(request: Request, problems: Iterable[Problem]) -> list[Problem]:
    """Give each problem a line of a file that the project has. One about a base or a folder gets the config's first."""
    root = request.cwd or Path()
    with expecting("config-missing"):
        root, _ = locate_for(request)
    return [
        replace(problem, line=problem.line or 1)
        if problem.file and (root / problem.file).is_file()
        else replace(problem, file=CONFIG, line=1)
        for problem in problems
    ]
