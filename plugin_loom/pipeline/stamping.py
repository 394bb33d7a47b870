"""Taking a stamp from a plan: of the project as the plan found it, or as it left it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from plugin_loom.base.disk import observe
from plugin_loom.base.filenames import PACKAGE, STAMP
from plugin_loom.base.paths import lineage, parent, real
from plugin_loom.output.plan import Plan
from plugin_loom.pipeline.stamp import Stamp, Watched
from plugin_loom.project.workspace import Workspace

_COARSEST_CLOCK = 2 * 10**9
"""The most nanoseconds by which the time that a file system gives a change can lag."""


def moment_past(root: Path) -> int:
    """Return the latest time that is surely over, also by the file system's clock."""
    moment = time.time_ns() - _COARSEST_CLOCK
    with suppress(OSError):
        moment = max(moment, os.lstat(root / STAMP).st_ctime_ns)
    return moment


def stamp_as_found(workspace: Workspace, plan: Plan) -> Stamp:
    """Stamp the project as the plan found it. This stamp has no times, so testing it always reads the output."""
    outputs = {path: Watched(runtime, found.files) for path, (runtime, found) in plan.scanned.items()}
    files = plan.desired.project.files
    return Stamp(workspace.seen, workspace.ignores, files, _folders(plan), outputs, workspace.has_modes, is_exact=True)


def stamp_as_left(workspace: Workspace, plan: Plan, *, began: int, staged: int) -> Stamp:
    """Stamp the project as the plan left it.

    Output that was in place was read after the time `began`. The rest was written before `staged`.
    """
    root = workspace.root
    written = {step.path for step in plan.steps}
    outputs = {}
    for path, output in plan.outputs.items():
        runtime = plan.scanned[path].runtime._replace(shipped=output.files)
        outputs[path] = Watched(runtime, output.files.hashes(), staged if path in written else began)
    seen = dict(workspace.seen)
    touched = {step for path in written for step in lineage(path)}
    if touched:
        seen |= {path: observe(root / path) for path in seen if real(root, path) in touched}
    files = plan.desired.project.files
    files = files._replace(present=frozenset(path for path in files.present if os.path.lexists(root / path)))
    return Stamp(seen, workspace.ignores, files, _folders(plan), outputs, workspace.has_modes)


def _folders(plan: Plan) -> set[str]:
    return {PACKAGE, *(parent(output.path) for output in plan.desired.outputs)}
