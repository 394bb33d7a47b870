"""The skills among many that cannot be built, so that they need not keep the rest out."""

from collections.abc import Container, Sequence
from dataclasses import replace

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import NOWHERE, PluginLoomError, Problem
from plugin_loom.components.component import Key
from plugin_loom.editing.selecting import SelectedComponent
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.add.options import AddOptions
from plugin_loom.operations.add.select import AddSelection
from plugin_loom.pipeline.session import Session
from plugin_loom.resolve.build import Builder
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import GONE, PinnedSource


def unusable_among(
    session: Session, selection: AddSelection, built: Container[Key]
) -> dict[SelectedComponent, Sequence[Problem]]:
    """Find the offered skills that cannot be built. Those that the resolver has `built` are not built again.

    If no skill would be left, none is returned: the plan then says why.
    """
    unbuilt = [skill for skill in selection.offered if skill.key not in built]
    if not unbuilt:
        return {}
    selection.pinned.prefetch({skill.key: skill.candidate.location for skill in unbuilt})
    faults = {skill: _faults_of(session, selection.pinned, skill) for skill in unbuilt}
    unusable = {skill: problems for skill, problems in faults.items() if problems}
    return unusable if len(unusable) < len(selection.offered) else {}


def _faults_of(session: Session, pinned: PinnedSource, choice: SelectedComponent) -> Sequence[Problem]:
    """Return why a skill cannot be built. An overlay may mend any fault, so a skill with one is not judged."""
    if choice.key in session.config_file.load().overrides:
        return ()
    try:
        Builder().from_source(choice.found_in(pinned), choice.key, None, NOWHERE)
    except PluginLoomError as failed:
        if failed.code in GONE:
            raise
        return failed.problems
    return ()


def command_for(selection: AddSelection, options: AddOptions) -> str:
    """Spell the `add` that makes this selection and asks nothing."""
    if options.follows:
        skills = selection.exclusions
    else:
        skills = [_as_typed(selection.pinned, skill) for skill in selection.offered]
    explicit = replace(options, names={**options.names, SKILL.option: skills}, everything=options.follows)
    return our_command(*explicit.words(is_global=False), "--yes")


def _as_typed(pinned: PinnedSource, skill: SelectedComponent) -> str:
    """Return the value of `--skill` that selects a skill, with an alias if its name would not find it."""
    if pinned.look_for(skill.key) == skill.candidate.location:
        return skill.key.name
    return f"{skill.key.name}={as_path(skill.candidate.location)}"
