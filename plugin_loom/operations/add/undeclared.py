"""Hints that ask for a key on a source, when the `add` that would have declared that source has failed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.filenames import CONFIG
from plugin_loom.components.records import filled
from plugin_loom.pipeline.session import Session
from plugin_loom.project.source import Source

_MENDED_ON_THE_SOURCE = ("hidden-text", "content-missing")


@contextmanager
def explaining_undeclared(session: Session, *, has_config: bool) -> Iterator[None]:
    """Add to such a hint how the source gets into the config."""
    known = set(session.config_file.load().sources)
    try:
        yield
    except PluginLoomError as failed:
        if not any(problem.code in _MENDED_ON_THE_SOURCE for problem in failed.problems):
            raise
        new = [source for source in session.config_file.load().sources.values() if source.id not in known]
        problems = (_explained(problem, new, has_config=has_config) for problem in failed.problems)
        raise PluginLoomError(*problems) from None


def _explained(problem: Problem, new: Sequence[Source], *, has_config: bool) -> Problem:
    at_fault = [source for source in new if not problem.key or problem.key.partition("/")[0] == source.id]
    if problem.code not in _MENDED_ON_THE_SOURCE or not at_fault:
        return problem
    # A marketplace is declared before the source of the plugin that it lists.
    declaring = _how_to_declare(at_fault[-1], has_config=has_config)
    return replace(problem, hint=f"{problem.hint}. The source is not in {CONFIG} yet, so first {declaring}")


def _how_to_declare(source: Source, *, has_config: bool) -> str:
    if source.repo and not has_config and not source.path:
        ref = ["--ref", source.ref] if source.ref else []
        return f"run {spelled('init', '--source-id', source.id, '--repo', source.repo, *ref)}"
    entry = filled(id=source.id, repo=source.repo, ref=source.ref, path=source.path, folder=source.folder)
    pasting = f"put `- {json.dumps(entry)}` under `sources`"
    return pasting if has_config else f"run `plugin-loom init` and {pasting}"
