"""`update`."""

from dataclasses import dataclass
from functools import partial

from plugin_loom.base.errors import Problem, collecting, failure, located, raise_errors
from plugin_loom.editing.basereview import review_base
from plugin_loom.editing.rebase import rebase_patches
from plugin_loom.editing.review import Review, review
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.bases import BASE_PREFIX, base_owned, is_inherited
from plugin_loom.project.remote import check_ref
from plugin_loom.project.source import Source
from plugin_loom.sources.bases import declared_bases
from plugin_loom.sources.pinned import moved_tag
from plugin_loom.sources.refs import Revision


@dataclass(frozen=True)
class Move:
    """Which pins to move, and where."""

    source: str | None = None
    to: str | None = None
    latest: bool = False
    rebase: bool = False

    @property
    def names_source(self) -> bool:
        """A source that is named goes where a plain `update` would not take it, such as after a moved tag."""
        return bool(self.source or self.to)


@dataclass(frozen=True)
class Updated:
    outcome: Outcome
    reviews: tuple[Review, ...]


def update(request: Request, move: Move, *, sync: bool = True) -> Updated:
    if move.to is not None and move.latest:
        raise failure(USAGE, "`--to` and `--latest` exclude each other")
    if not sync and (move.to is None or move.rebase):
        raise failure(USAGE, "`--no-sync` needs `--to`, and does not go with `--rebase`")
    raise_errors(check_ref(move.to))
    with start(request, writes=True) as trip:
        if move.to is not None:
            _set_ref(trip, _only_source(trip, move), move.to)
        if not sync:
            return Updated(trip.write(), ())
        for base in _bases(trip, move):
            # The bases before it may have moved, and with them the policy that it must pass.
            trip.bases.layers(trip.own_layer, before=base)
            _move_pins(trip, move, [base])
        _move_pins(trip, move, _sources(trip, move))
        tidying = rebase_patches(trip, _to_rebase(trip, move)) if move.rebase else []
        plan = trip.plan()
        config = plan.resolved.for_team.project.config
        reviews = [review_base(trip, plan, base) for base in config.bases]
        reviews += trip.cache.in_parallel(partial(review, trip, plan), config.repositories)
        return Updated(trip.commit(plan, tidying), tuple(filter(None, reviews)))


def _sources(trip: Trip, move: Move) -> list[Source]:
    return [source for source in trip.config.pinned(move.source) if not source.id.startswith(BASE_PREFIX)]


def _only_source(trip: Trip, move: Move) -> Source:
    """A base that is named is not read, as its old pin may be what is broken."""
    sources = _bases(trip, move)
    if move.source is None:
        sources += [source for source in _sources(trip, move) if not source.base]
    elif not sources:
        sources = _sources(trip, move)
    if len(sources) != 1:
        raise failure(USAGE, "`--to` needs a SOURCE", hint="run `plugin-loom update SOURCE --to REF`")
    return sources[0]


def _set_ref(trip: Trip, source: Source, ref: str) -> None:
    if ref == source.ref and not source.held:
        return
    is_base = source in declared_bases(trip.own_layer, trip.root)
    here = ("extends", source.index) if is_base else trip.entry_of(source.id)
    trip.edit_config(splice.put, (*here, "ref"), ref)


def _move_pins(trip: Trip, move: Move, sources: list[Source]) -> None:
    problems: list[Problem] = []
    destinations: dict[str, tuple[str | None, Revision]] = {}

    def look_up(source: Source) -> None:
        with collecting(problems), located(source.ref_at):
            ref = _newest_tag(trip, source, move) or source.ref
            destinations[source.id] = ref, trip.cache.revision(source.repo, ref, source.id)

    for source in sources:
        if source.held:
            otherwise = f"run `plugin-loom update {source.base}`; `--to REF` gives it a pin of the project's own"
            raise base_owned(f"the pin of `{source.id}`", source.ref_at, otherwise)
    trip.cache.in_parallel(look_up, sources)
    raise_errors(problems)
    for source in sources:
        ref, revision = destinations[source.id]
        pinned = trip.stored.commits(source)
        if ref and ref != source.ref:
            _set_ref(trip, source, ref)
        elif revision.kind == "tag" and len(pinned) == 1 and pinned != [revision.commit]:
            trip.warnings.append(moved_tag(source, pinned[0], revision.commit, followed=move.names_source))
            if not move.names_source:
                continue
        elif move.latest and revision.kind != "tag" and not is_inherited(source.ref_at):
            trip.notices.append(f"`{source.id}` is not on a tag; name it with `--latest` to change over to one")
        trip.pins.moved[source.id] = revision.commit


def _newest_tag(trip: Trip, source: Source, move: Move) -> str | None:
    """A source that follows a branch, or is held at a commit, changes over to tags only when it is named."""
    if not move.latest or (is_inherited(source.ref_at) and not move.names_source):
        return None
    if not move.names_source and trip.cache.revision(source.repo, source.ref, source.id).kind != "tag":
        return None
    tag = trip.cache.refs(source.repo, source.id).newest_tag(source.ref)
    if tag is None and move.names_source:
        raise failure("unknown-ref", f"source `{source.id}` has no version tags", hint="run it without `--latest`")
    return tag


def _bases(trip: Trip, move: Move) -> list[Source]:
    return [base for base in declared_bases(trip.own_layer, trip.root) if move.source in (None, base.id)]


def _to_rebase(trip: Trip, move: Move) -> list[Source]:
    """A base takes its sources along."""
    return trip.config.repositories if _bases(trip, move) else _sources(trip, move)
