"""Putting a source into the config, or finding the one that is there."""

from dataclasses import asdict, replace
from functools import partial

from plugin_loom.base.errors import NOWHERE, failure, raise_errors
from plugin_loom.base.paths import numbered
from plugin_loom.base.values import frozen
from plugin_loom.components.records import filled
from plugin_loom.content.names import slug
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.project.source import MarketplaceEntry, Remote, Source
from plugin_loom.sources.cache import is_commit
from plugin_loom.sources.locator import default_id, same_repository
from plugin_loom.sources.pinned import PinnedSource


@frozen
class SourceRequest:
    repo: str
    ref: str | None = None
    id: str | None = None
    may_number_id: bool = False
    """Whether an id that is taken gets a number, and is no error."""
    path: str = ""
    label: str | None = None
    """The id for a new source, if not one made from the repository's name."""
    listed_in: MarketplaceEntry | None = None


def ensure_source(session: Session, wanted: SourceRequest) -> PinnedSource:
    """Return the source for a repository and ref, added if the config has none. One that is there keeps its pin."""
    raise_errors([*check_repo(wanted.repo), *check_ref(wanted.ref)])
    label = wanted.id or wanted.label or default_id(wanted.repo, session.root)
    twins = _twins(session, wanted)
    if wanted.ref is None and len(twins) == 1:
        return session.pins.of(twins[0])
    default_branch = partial(session.cache.default_branch, remote_for(session, wanted.repo, label))
    ref = wanted.ref or default_branch()
    for source in twins:
        if source.ref == ref:
            return session.pins.of(source)
    for source in twins:
        if source.ref is None and ref == default_branch():
            return session.pins.of(source)
    return session.pins.of(_add_source(session, replace(wanted, ref=ref), label, twins))


def ensure_folder(session: Session, wanted: SourceRequest) -> PinnedSource:
    """Return the source for a folder of the project, which `wanted.repo` names."""
    if wanted.ref:
        raise failure(USAGE, f"`{wanted.repo}` is a plain folder, which has no refs", hint="leave out the ref")
    for source in session.config_file.load().sources.values():
        if source.folder == wanted.repo and wanted.id in (None, source.id):
            return session.pins.of(source)
    label = _free_id(session, wanted, wanted.id or slug(wanted.repo) or "folder", [])
    session.config_file.edit(splice.extend, ("sources",), [{"id": label, "folder": wanted.repo}])
    return session.pins.of(replace(session.config_file.load().sources[label], at=NOWHERE, ref_at=NOWHERE))


def _twins(session: Session, wanted: SourceRequest) -> list[Source]:
    """Return the sources of the same repository that may be meant."""
    url = session.cache.url(wanted.repo)
    same = [
        source
        for source in session.config_file.load().repositories
        if same_repository(session.cache.url(source.repo), url)
    ]
    if wanted.id:
        return [source for source in same if source.id == wanted.id]
    return [source for source in same if source.path == wanted.path]


def _free_id(session: Session, wanted: SourceRequest, label: str, twins: list[Source]) -> str:
    taken = {source.id.casefold(): source for source in session.config_file.load().sources.values()}
    if wanted.may_number_id:
        label = next(name for name in numbered(label) if name.casefold() not in taken)
    other = taken.get(label.casefold())
    if other:
        hint = "choose another id with `--as ID`"
        if other in twins:
            hint += f", or move it with `plugin-loom update {other.id} --to {wanted.ref}`"
        what = f"the folder `{other.folder}`" if other.folder else f"{other.repo} at {other.ref or 'HEAD'}"
        raise failure("source-exists", f"source `{other.id}` is {what}", other.at, hint)
    return label


def _add_source(session: Session, wanted: SourceRequest, label: str, twins: list[Source]) -> Source:
    label = _free_id(session, wanted, label, twins)
    entry = filled(id=label, repo=wanted.repo, ref=wanted.ref, path=wanted.path)
    if wanted.listed_in and is_commit(wanted.ref):
        entry["marketplace"] = asdict(wanted.listed_in)
    session.config_file.edit(splice.extend, ("sources",), [entry])
    # Its lines exist only in memory, so a problem cannot point at them.
    return replace(session.config_file.load().sources[label], at=NOWHERE, ref_at=NOWHERE)


def remote_for(session: Session, repo: str, label: str | None = None) -> Remote:
    """Describe a repository that the config may not have yet. The project's policy holds for it all the same."""
    return Remote(repo, label or default_id(repo, session.root), session.config_file.load().policy)
