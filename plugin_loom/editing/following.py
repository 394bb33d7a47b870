"""Selecting every skill of a source by a pattern, for `add --all --follow`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plugin_loom.base.errors import NOWHERE, failure, suggest
from plugin_loom.components.skill import SKILL
from plugin_loom.editing.selecting import Chosen, select_group
from plugin_loom.editing.unusable import Unusable, faults_of
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.trip import Trip
from plugin_loom.project import splice
from plugin_loom.project.groups import Group
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import PinnedSource


@dataclass(frozen=True)
class Following:
    trip: Trip
    pinned: PinnedSource
    catalog: str | None

    def write(
        self, skills: Sequence[Chosen], left_out: Sequence[str], agree: Callable[[Unusable], None]
    ) -> list[Chosen]:
        """Gives the skills that stay. `agree` raises unless those that cannot be installed may be left out too."""
        self._name_twins(skills)
        staying = self._without(skills, left_out)
        self.pinned.prefetch({choice.key: choice.candidate.location for choice in staying})
        faults = {choice.key: faults_of(self.trip, self.pinned, choice) for choice in staying}
        unusable = [choice for choice in staying if faults[choice.key]]
        usable = [choice for choice in staying if not faults[choice.key]]
        exclusions = list(left_out)
        # If none is usable, the plan says why.
        if unusable and usable:
            agree(Unusable(unusable, [problem for choice in unusable for problem in faults[choice.key]], command=""))
            exclusions += [f"!{choice.key.name}" for choice in unusable]
        for text in ("*", *exclusions):
            select_group(self.trip, self.pinned.source.id, text, self.catalog)
        return usable

    def _without(self, skills: Sequence[Chosen], left_out: Sequence[str]) -> list[Chosen]:
        """What the list leaves out already counts too."""
        groups = [Group(text, NOWHERE) for text in left_out]
        for group in groups:
            if not any(group.matches(choice.key) for choice in skills):
                hint = suggest(group.text[1:], [choice.key.name for choice in skills], "skills")
                raise failure(SKILL.unknown, f"`{group.text}` leaves nothing out", hint=hint)
        written = self.trip.config.sources[self.pinned.source.id].groups
        groups += [group for group in written if group.excludes and group.catalog == self.catalog]
        staying = [choice for choice in skills if not any(group.matches(choice.key) for group in groups)]
        if not staying:
            raise failure(USAGE, "every skill is left out")
        return staying

    def _name_twins(self, skills: Sequence[Chosen]) -> None:
        """A pattern cannot select two skills of one name."""
        source = self.trip.config.sources[self.pinned.source.id]
        for choice in skills:
            if choice.key.name != choice.candidate.name and choice.key not in source.aliases:
                path = (*self.trip.entry_of(source.id), "aliases", choice.key.entry)
                self.trip.edit_config(splice.put, path, as_path(choice.candidate.location))
