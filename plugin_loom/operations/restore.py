"""`restore`, which the launcher runs when the files of a hook or a server are missing.

It makes the plan of a `sync --locked`, and applies only the steps for what git ignores and the launcher needs.
"""

import os
from collections.abc import Iterator
from dataclasses import replace

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.filenames import HOME, LAUNCH, PLUGIN_DATA, PLUGINS, STATE
from plugin_loom.base.paths import is_within, join, lineage, parent
from plugin_loom.base.trees import Tree
from plugin_loom.output.blocks import IGNORE
from plugin_loom.output.plan import Plan
from plugin_loom.output.state import read_state
from plugin_loom.output.step import Step
from plugin_loom.pipeline.applying import planner_for, write_only
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.resolving import resolve_locked
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.personal import Personal

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
}
"""An agent client has the terminal, so nobody would see a question from git or ssh."""


def restore(request: Request) -> Outcome:
    os.environ.update(_NO_PROMPTS)
    with start(request, writes=True) as session:
        plan = planner_for(session, resolve_locked(session, Personal())).plan(".")
        steps = _ignored_steps(session, plan)
        # The launcher takes a hook's file in `LAUNCH` as the sign that all of its files are there.
        steps.sort(key=lambda step: step.path == LAUNCH)
        return write_only(session, [*steps, *_state_step(session, plan, steps)])


def _ignored_steps(session: Session, plan: Plan) -> list[Step]:
    desired = plan.desired
    tracked = {folder for path in desired.project.files.tracked for folder in lineage(path)}
    local_files = [path for path, file in desired.delivery.files.items() if file.is_local]
    ignore_files = [join(folder, IGNORE) for folder in (HOME, *map(parent, local_files))]
    if desired.project.files.in_git:
        # A team can have git ignore any client's file.
        local_files += session.workspace.ignored(list(desired.delivery.files))
    steps = []
    for step in plan.steps:
        is_plugin_file = is_within(step.path, PLUGINS)
        if step.path in tracked or (is_plugin_file and desired.project.config.commit_targets):
            continue
        if step.rescue and is_plugin_file and step.after:
            message = f"`{step.path}` was edited by hand, so it is left as it is"
            raise failure("output-edited", message, Place(step.path), "run `plugin-loom sync`, which saves the edit")
        is_plugin_data = is_within(step.path, PLUGIN_DATA)
        if not step.rescue and (is_plugin_file or is_plugin_data or step.path in (*local_files, *ignore_files)):
            steps.append(step)
    return steps


def _state_step(session: Session, plan: Plan, steps: list[Step]) -> Iterator[Step]:
    """Record these writes and no others, so that a later `sync` takes none of them for a hand edit."""
    state = read_state(session.root)
    written = dict(state.written)
    entries = dict(state.entries)
    for step in steps:
        if step.role == "output":
            written[step.path] = step.after.hashes()
        elif step.role == "shared":
            entries[step.path] = plan.desired.lock.entries[step.path]
    if steps:
        after = Tree.single(replace(state, written=written, entries=entries).render())
        yield Step(STATE, scan(session.root / STATE), after, "local")
