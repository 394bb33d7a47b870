"""Putting sources and skills into the config, for `add` and `import`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from plugin_loom.base.errors import NOWHERE, PluginLoomError, about, failure, raise_errors
from plugin_loom.model import Pin
from plugin_loom.operations.init import TEMPLATE
from plugin_loom.output.writer import Step
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import Planned, Trip
from plugin_loom.project import splice
from plugin_loom.project.config import Source
from plugin_loom.project.layout import CONFIG
from plugin_loom.project.locate import nearest
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.resolve.resolver import open_shelf, pinned_commit
from plugin_loom.sources.discovery import Candidate, Shelf
from plugin_loom.sources.locator import default_id, same_repository
from plugin_loom.sources.snapshot import EXECUTABLE


@dataclass(frozen=True)
class Chosen:
    """A skill under the name that it is to have."""

    candidate: Candidate
    name: str
    executables: tuple[str, ...]

    @property
    def chars(self) -> int:
        return len(self.name) + len(self.candidate.description)


@dataclass(frozen=True)
class Addition:
    source: str
    pin: Pin
    skills: tuple[Chosen, ...]
    servers: Mapping[str, Any]


@dataclass(frozen=True)
class Proposal:
    """What a command is about to do, for someone to confirm."""

    additions: tuple[Addition, ...]
    removals: tuple[str, ...]
    steps: tuple[Step, ...]
    scope: str
    chars: int


Confirm = Callable[[Proposal], None]
"""Raises to decline."""


def new_root(request: Request) -> Path:
    here = (request.project_root or request.cwd or Path()).resolve()
    return nearest(here, ".git") or here


def ensure_config(trip: Trip) -> None:
    if trip.workspace.read(CONFIG) is None:
        trip.workspace.write(CONFIG, TEMPLATE.encode())


def ensure_source(
    trip: Trip, repo: str, ref: str | None, source_id: str | None, unique_id: bool = False
) -> tuple[Source, Shelf]:
    """The source for a repository and ref, added if the config has none. One that is there keeps its pin.

    With `unique_id`, an id that is taken gets a number.
    """
    raise_errors([*check_repo(repo), *check_ref(ref)])
    sources, label = trip.config.sources, source_id or default_id(repo, trip.root)
    twins = [s for s in sources.values() if same_repository(trip.cache.url(s.repo), trip.cache.url(repo))]
    twins = [source for source in twins if (source.id == source_id if source_id else not source.path)]
    if ref is None and len(twins) != 1:
        with about(f"`{repo}`"):
            ref = trip.cache.refs(repo, label, everything=True).default_branch
    elif ref is None:
        ref = twins[0].ref
    source = next((source for source in twins if source.ref == ref), None)
    if source is None and (following := [source for source in twins if source.ref is None]):
        with about(f"`{repo}`"):
            source = following[0] if ref == trip.cache.refs(repo, label, everything=True).default_branch else None
    if source is None:
        if unique_id:
            ids = (f"{label}{f'-{number}' * (number > 1)}" for number in count(1))
            label = next(name for name in ids if name.casefold() not in map(str.casefold, sources))
        if taken := next((s for s in sources.values() if s.id.casefold() == label.casefold()), None):
            hint = "choose another id with `--as ID`"
            hint += f", or move it with `plugin-loom update {taken.id} --to {ref}`" * (taken in twins)
            raise failure(
                "source-exists", f"source `{taken.id}` is {taken.repo} at {taken.ref or 'HEAD'}", taken.at, hint
            )
        entry = {"id": label, "repo": repo} | ({"ref": ref} if ref else {})
        trip.edit_config(lambda text: splice.extend(text, ("sources",), [entry]))
        # Its lines exist only in memory, so a problem cannot point at them.
        source = replace(trip.config.sources[label], at=NOWHERE, ref_at=NOWHERE)
    commit = trip.moved[source.id] = trip.moved.get(source.id) or pinned_commit(
        source, trip.stored, trip.cache, trip.warnings
    )
    return source, open_shelf(trip.cache, source, source.pin(commit))


def chosen(shelf: Shelf, folder: str, name: str | None = None) -> Chosen:
    candidate, executables = shelf.describe(folder), []
    with suppress(PluginLoomError):
        executables = [path for path, entry in shelf.snapshot.listing(folder).files.items() if entry.mode == EXECUTABLE]
    return Chosen(candidate, name or candidate.name, tuple(sorted(executables)))


def select(
    trip: Trip, source_id: str, shelf: Shelf, skills: Sequence[Chosen], others: Sequence[str], catalog: str | None
) -> None:
    """Name `skills` and `others` in the source's core or a catalog, with an alias where a name would not do."""
    source = trip.config.sources[source_id]
    here: splice.Path = ("sources", source.index)
    taken = {*source.aliases, *(pick.name for pick in trip.config.picks(source_id))}
    aliases: dict[str, str] = {}
    folders: dict[str, str] = {}
    for skill in skills:
        name, folder, meant = skill.name, skill.candidate.path, None
        with suppress(PluginLoomError):
            meant = shelf.find(name, source.alias_of(name))
        if folders.setdefault(name, folder) != folder or (meant != folder and name in taken):
            hint = f"give it an alias: `--skill NEW-NAME={folder or '.'}`"
            raise failure("duplicate-skill", f"`{source_id}/{name}` is already the name of another skill", hint=hint)
        if meant != folder:
            aliases[name] = folder if "/" in folder else f"./{folder}" if folder else "."
    listed = source.catalogs.get(catalog, ()) if catalog else [p for p in trip.config.core if p.source == source_id]
    names = [name for name in dict.fromkeys([*folders, *others]) if name not in {pick.name for pick in listed}]
    if names:
        trip.edit_config(
            partial(splice.extend, path=(*here, "catalogs", catalog) if catalog else (*here, "core"), values=names)
        )
    for name, folder in aliases.items():
        trip.edit_config(partial(splice.put, path=(*here, "aliases", name), value=folder))


def confirmed(
    trip: Trip, planned: Planned, confirm: Confirm, additions: Sequence[Addition] = (), removals: Sequence[str] = ()
) -> Outcome:
    """Ask before any file that people write is changed."""
    steps, loadout = planned.plan.steps, planned.resolution.loadout(planned.folder)
    if any(step.kind == "authored" for step in steps):
        confirm(Proposal(tuple(additions), tuple(removals), steps, loadout.scope, loadout.chars))
    return trip.commit(planned)
