"""Telling apart the members of one plugin that have the same name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename, dirname

from plugin_loom.base.errors import expecting
from plugin_loom.base.paths import numbered
from plugin_loom.components.component import Candidate
from plugin_loom.content import names
from plugin_loom.content.snapshot import UNLISTABLE, Snapshot


def told_apart(snapshot: Snapshot, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Give each of several namesakes the folders that set it apart. Identical ones count once."""
    by_name = defaultdict(list)
    for candidate in candidates:
        by_name[candidate.kind, candidate.name].append(candidate)
    taken = set(by_name)
    result = []
    for namesakes in by_name.values():
        different = _different(snapshot, namesakes)
        if len(different) == 1:
            result += different
            continue
        taken.remove((different[0].kind, different[0].name))
        for candidate in different:
            choices = numbered(_longer_name(candidate, different))
            name = next(name for name in choices if (candidate.kind, name) not in taken)
            taken.add((candidate.kind, name))
            result.append(replace(candidate, name=name))
    return result


def _different(snapshot: Snapshot, namesakes: Sequence[Candidate]) -> list[Candidate]:
    if len(namesakes) == 1:
        return list(namesakes)
    by_content: dict[object, Candidate] = {}
    for candidate in namesakes:
        content: object = candidate.location
        # One whose files cannot be listed says so when it is read.
        with expecting(*UNLISTABLE):
            content = frozenset(candidate.kind.objects(snapshot, candidate.location).items()) or content
        by_content.setdefault(content, candidate)
    return list(by_content.values())


def _longer_name(candidate: Candidate, namesakes: Sequence[Candidate]) -> str:
    folder = dirname(candidate.location)
    if sum(dirname(other.location) == folder for other in namesakes) > 1:
        stem = basename(candidate.location).removesuffix(".md").removesuffix(".agent").removesuffix(".prompt")
        return names.slug(stem) or candidate.name
    shared = set.intersection(*(set(dirname(other.location).split("/")) for other in namesakes))
    own = [step for step in folder.split("/") if step not in shared]
    return names.slug("-".join([*own, candidate.name]))
