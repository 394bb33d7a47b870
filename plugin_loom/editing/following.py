"""Selecting every skill of a source by a pattern, for `add --all --follow`."""

from collections.abc import Sequence

from plugin_loom.base.errors import NOWHERE, failure, suggest
from plugin_loom.editing.selecting import Chosen, select_group
from plugin_loom.editing.wanted import Wanted
from plugin_loom.kinds.skill import SKILL
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.trip import Trip
from plugin_loom.project import splice
from plugin_loom.project.groups import Group
from plugin_loom.project.source import Source
from plugin_loom.sources.expansion import as_path


def follow(trip: Trip, source_id: str, wanted: Wanted) -> None:
    for text in ("*", *wanted.left_out):
        select_group(trip, source_id, text, wanted.catalog)


def not_left_out(source: Source, skills: Sequence[Chosen], wanted: Wanted) -> list[Chosen]:
    """What the list leaves out already counts too."""
    groups = [Group(text, NOWHERE) for text in wanted.left_out]
    for group in groups:
        if not any(group.matches(choice.key) for choice in skills):
            hint = suggest(group.text[1:], [choice.key.name for choice in skills], "skills")
            raise failure(SKILL.unknown, f"`{group.text}` leaves nothing out", hint=hint)
    groups += [group for group in source.groups if group.excludes and group.catalog == wanted.catalog]
    staying = [choice for choice in skills if not any(group.matches(choice.key) for group in groups)]
    if not staying:
        raise failure(USAGE, "every skill is left out")
    return staying


def name_twins(trip: Trip, source_id: str, skills: Sequence[Chosen]) -> None:
    """A pattern cannot select two skills of one name."""
    source = trip.config.sources[source_id]
    for choice in skills:
        if choice.key.name != choice.candidate.name and choice.key not in source.aliases:
            path = (*trip.entry_of(source.id), "aliases", choice.key.entry)
            trip.edit_config(splice.put, path, as_path(choice.candidate.location))
