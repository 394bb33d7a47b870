"""Runtime data that git tracks.

`sync` leaves runtime data alone, and no rule reads it. If it is committed, every clone has it among the generated
files, where it can change what a script does.
"""

import shlex
from collections.abc import Iterator

from plugin_loom.base.errors import Place, Problem
from plugin_loom.base.filenames import PLUGIN_DATA
from plugin_loom.base.paths import is_within_any, join, relative
from plugin_loom.output.plan import Plan
from plugin_loom.policy.breaches import rule_to_blame


def committed_data(plan: Plan, working_folder: str) -> Iterator[Problem]:
    project = plan.desired.project
    rule = rule_to_blame(project.config.policy)
    if rule is None:
        return
    data = {join(path, name) for path, scanned in plan.scanned.items() for name in scanned.found.data}
    data.add(PLUGIN_DATA)
    for path in sorted(project.files.tracked & project.files.present):
        if is_within_any(path, data) and path != f"{PLUGIN_DATA}/.gitignore":
            fault = f"git tracks `{path}`, which is runtime data, and can change what a component does"
            command = shlex.join(["git", "rm", "--cached", "--", relative(path, working_folder)])
            yield rule.denies(fault, Place(path), f"take it out of git with `{command}`").about(path)
