"""`update`."""

from dataclasses import dataclass

from plugin_loom.base.errors import Problem, about, collecting, failure, raise_errors, warning
from plugin_loom.editing.rebase import rebase_patches
from plugin_loom.editing.review import Review, review
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.config import Source
from plugin_loom.project.remote import check_ref
from plugin_loom.sources.refs import Revision


@dataclass(frozen=True)
class Updated:
    outcome: Outcome
    reviews: tuple[Review, ...]


def update(
    request: Request, name: str | None, to: str | None, latest: bool = False, rebase: bool = False, sync: bool = True
) -> Updated:
    if to is not None and latest:
        raise failure(USAGE, "`--to` and `--latest` exclude each other")
    if not sync and (to is None or rebase):
        raise failure(USAGE, "`--no-sync` needs `--to`, and does not go with `--rebase`")
    raise_errors(check_ref(to))
    with start(request, writes=True) as trip:
        sources = [trip.config.source(name)] if name else list(trip.config.sources.values())
        if to is not None:
            if len(sources) != 1:
                raise failure(USAGE, "`--to` needs a SOURCE", hint="run `plugin-loom update SOURCE --to REF`")
            _set_ref(trip, sources[0], to)
        if not sync:
            return Updated(trip.write(), ())
        _move_pins(trip, [trip.config.sources[source.id] for source in sources], bool(name or to), latest)
        tidying = rebase_patches(trip, [trip.config.sources[source.id] for source in sources]) if rebase else []
        planned = trip.plan()
        reviews = trip.cache.in_parallel(lambda source: review(trip, planned, source), trip.config.sources.values())
        return Updated(trip.commit(planned, tidying), tuple(filter(None, reviews)))


def _set_ref(trip: Trip, source: Source, ref: str) -> None:
    if ref != source.ref:
        trip.edit_config(lambda text: splice.put(text, ("sources", source.index, "ref"), ref))


def _move_pins(trip: Trip, sources: list[Source], named: bool, latest: bool) -> None:
    problems: list[Problem] = []

    def look_up(source: Source) -> tuple[str | None, Revision] | None:
        with collecting(problems), about(f"source `{source.id}`", source.ref_at):
            ref = source.ref
            revision = None if latest and named else trip.cache.revision(source.repo, ref, source.id)
            # A source that follows a branch, or is held at a commit, changes over to tags only when it is named.
            if latest and (revision is None or revision.kind == "tag"):
                ref = trip.cache.refs(source.repo, source.id).newest_tag(ref)
                if ref is None and named:
                    raise failure("unknown-ref", "has no version tags", hint="run it without `--latest`")
            return ref or source.ref, trip.cache.revision(source.repo, ref or source.ref, source.id)
        return None

    found = trip.cache.in_parallel(look_up, sources)
    raise_errors(problems)
    for source, (ref, revision) in zip(sources, filter(None, found), strict=True):
        pinned = trip.stored.commits(source)
        if ref and ref != source.ref:
            _set_ref(trip, source, ref)
        elif revision.kind == "tag" and len(pinned) == 1 and pinned != [revision.commit]:
            trip.warnings.append(moved_tag(source, pinned[0], revision.commit, named))
            if not named:
                continue
        elif latest and revision.kind != "tag":
            trip.notices.append(f"`{source.id}` is not on a tag; name it with `--latest` to change over to one")
        trip.moved[source.id] = revision.commit


def moved_tag(source: Source, pinned: str, now: str, followed: bool = False) -> Problem:
    message = f"the tag `{source.ref}` of `{source.id}` has moved from {pinned[:12]} to {now[:12]}"
    hint = None if followed else f"the pin stays; to follow the tag, run `plugin-loom update {source.id}`"
    return warning("tag-moved", message, source.ref_at, hint)
