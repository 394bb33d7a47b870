"""`update`."""

from dataclasses import replace
from functools import partial

from plugin_loom.base.errors import Problem, collecting, failure, located, raise_errors
from plugin_loom.base.values import frozen
from plugin_loom.operations.update.base_review import review_base
from plugin_loom.operations.update.rebase import rebase_patches
from plugin_loom.operations.update.review import Review, review
from plugin_loom.pipeline.applying import apply_plan, make_plan, write_only
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project import splice
from plugin_loom.project.bases import BASE_PREFIX, base_owned, is_inherited
from plugin_loom.project.remote import check_ref
from plugin_loom.project.source import Source
from plugin_loom.sources.bases import declared_bases
from plugin_loom.sources.newer import newer_ref
from plugin_loom.sources.pinned import moved_tag
from plugin_loom.sources.refs import Revision


@frozen
class UpdateOptions:
    """Which pins to move, and where."""

    source: str | None = None
    to: str | None = None
    latest: bool = False
    rebase: bool = False

    @property
    def names_source(self) -> bool:
        """Whether the user named a source.

        A source that is named goes where a plain `update` would not take it, such as after a moved tag.
        """
        return bool(self.source or self.to)


@frozen
class Updated:
    outcome: Outcome
    reviews: tuple[Review, ...]


def update(request: Request, move: UpdateOptions, *, sync: bool = True) -> Updated:
    if move.to is not None and move.latest:
        raise failure(USAGE, "`--to` and `--latest` exclude each other")
    if not sync and (move.to is None or move.rebase):
        raise failure(USAGE, "`--no-sync` needs `--to`, and does not go with `--rebase`")
    raise_errors(check_ref(move.to))
    with start(request, writes=True) as session:
        if move.to is not None:
            _set_ref(session, _only_source(session, move), move.to)
        if not sync:
            return Updated(write_only(session), ())
        for base in _bases(session, move):
            # The bases before it may have moved, and with them the policy that it must pass.
            _move_pins(session, move, [session.config_file.bases.with_policy(session.config_file.own_layer, base)])
        _move_pins(session, move, _sources(session, move))
        tidying = rebase_patches(session, _to_rebase(session, move)) if move.rebase else []
        plan = make_plan(session)
        config = plan.desired.for_team.project.config
        reviews = [review_base(session, plan, base) for base in config.bases]
        reviews += session.cache.in_parallel(partial(review, session, plan), config.repositories)
        return Updated(apply_plan(session, plan, tidying), tuple(filter(None, reviews)))


def _sources(session: Session, move: UpdateOptions) -> list[Source]:
    return [
        source for source in session.config_file.load().pinned(move.source) if not source.id.startswith(BASE_PREFIX)
    ]


def _only_source(session: Session, move: UpdateOptions) -> Source:
    """Return the source that `--to` is for. A named base is not read, as its old pin may be what is broken."""
    sources = _bases(session, move)
    if move.source is None:
        sources += [source for source in _sources(session, move) if not source.base]
    elif not sources:
        sources = _sources(session, move)
    if len(sources) != 1:
        raise failure(USAGE, "`--to` needs a SOURCE", hint="run `plugin-loom update SOURCE --to REF`")
    return sources[0]


def _set_ref(session: Session, source: Source, ref: str) -> None:
    if ref == source.ref and not source.held:
        return
    is_base = source in declared_bases(session.config_file.own_layer, session.root)
    here = ("extends", source.index) if is_base else session.config_file.entry_of(source.id)
    session.config_file.edit(splice.put, (*here, "ref"), ref)


def _move_pins(session: Session, move: UpdateOptions, sources: list[Source]) -> None:
    problems: list[Problem] = []
    destinations: dict[str, tuple[str | None, Revision]] = {}

    def look_up(source: Source) -> None:
        with collecting(problems), located(source.ref_at):
            ref = _latest_ref(session, source, move) or source.ref
            destinations[source.id] = ref, session.pins.revision(replace(source, ref=ref))

    for source in sources:
        if source.held:
            otherwise = f"run `plugin-loom update {source.base}`; `--to REF` gives it a pin of the project's own"
            raise base_owned(f"the pin of `{source.id}`", source.ref_at, otherwise)
    session.cache.in_parallel(look_up, sources)
    raise_errors(problems)
    for source in sources:
        ref, revision = destinations[source.id]
        pinned = session.stored.commits(source)
        if ref and ref != source.ref:
            _set_ref(session, source, ref)
        elif revision.kind == "tag" and len(pinned) == 1 and pinned != [revision.commit]:
            session.warnings.append(moved_tag(source, pinned[0], revision.commit, followed=move.names_source))
            if not move.names_source:
                continue
        elif move.latest and revision.kind == "branch" and not is_inherited(source.ref_at):
            session.notices.append(f"`{source.id}` is not on a tag; name it with `--latest` to change over to one")
        session.pins.moved[source.id] = revision.commit


def _latest_ref(session: Session, source: Source, move: UpdateOptions) -> str | None:
    """Return where `--latest` moves a source. One that follows a branch changes over to tags only when it is named."""
    if not move.latest or (is_inherited(source.ref_at) and not move.names_source):
        return None
    if session.pins.revision(source).kind == "commit":
        return newer_ref(session.pins, source)
    if not move.names_source and session.pins.revision(source).kind != "tag":
        return None
    tag = session.cache.refs(source.remote).newest_tag(source.ref)
    if tag is None and move.names_source:
        raise failure("unknown-ref", f"source `{source.id}` has no version tags", hint="run it without `--latest`")
    return tag


def _bases(session: Session, move: UpdateOptions) -> list[Source]:
    return [
        base for base in declared_bases(session.config_file.own_layer, session.root) if move.source in (None, base.id)
    ]


def _to_rebase(session: Session, move: UpdateOptions) -> list[Source]:
    """Return the sources whose patches to rebase. A base that moves takes its sources along."""
    return session.config_file.load().repositories if _bases(session, move) else _sources(session, move)
