"""`outdated`."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Literal

from plugin_loom.base.errors import PluginLoomError, Problem, collecting, expecting, located
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.overlays.patch import PATCH_FAILED
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import expanded_project
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.source import Source
from plugin_loom.resolve.overlay import Overlay, overlaid, read_overlay
from plugin_loom.resolve.upgrade import rebased
from plugin_loom.sources.newer import newer_ref
from plugin_loom.sources.pinned import GONE, PinnedSource, moved_tag

Fit = Literal["applies", "merges", "conflicts", "fails"]


@frozen
class Effects:
    """What moving a pin would do to the active components."""

    changed: tuple[Key, ...] = ()
    removed: tuple[Key, ...] = ()
    unusable: Mapping[Key, str] = field(default_factory=dict)
    """The components that are still there but could not be selected as they are, each with the reason."""
    patches: Mapping[Key, Fit] = field(default_factory=dict)
    has_history: bool = True
    """Whether the pinned commit can still be fetched. If not, every component counts as changed."""


@frozen
class SourceStatus:
    """`effects` compare the pin with `candidate`: a newer tag, or else the ref."""

    id: str
    ref: str | None
    pinned: str | None
    reachable: bool = False
    current: str | None = None
    newest_tag: str | None = None
    candidate: str | None = None
    outdated: bool = False
    tag_moved: bool = False
    effects: Effects = field(default_factory=Effects)
    is_base: bool = False


@frozen
class Outdated:
    sources: tuple[SourceStatus, ...]
    problems: tuple[Problem, ...]


def outdated(request: Request, only: str | None = None) -> Outdated:
    with start(request) as session:
        sources = session.config_file.load().pinned(only)
        comparison = _Comparison(session)
        statuses = session.cache.in_parallel(comparison.status, sources)
        problems = sorted(comparison.problems, key=lambda problem: problem.line or 0)
        return Outdated(tuple(statuses), tuple(problems))


class _Comparison:
    def __init__(self, session: Session) -> None:
        project = expanded_project(session)
        self.problems: list[Problem] = []
        self._pins = session.pins
        self._bases = {base.id for base in project.config.bases}
        self._active = {key for scope in project.scopes.values() for key in project.selection(scope).keys}
        self._patches: dict[Key, Overlay] = {}
        for key, override in project.config.overrides.items():
            if override.mode == "patch":
                with collecting(self.problems):
                    self._patches[key] = read_overlay(session.workspace, project.files, override, [])

    def status(self, source: Source) -> SourceStatus:
        with collecting(self.problems), located(source.at):
            return self._look_up(source)
        commits = self._pins.stored.commits(source)
        return SourceStatus(source.id, source.ref, commits[0] if commits else None)

    def _look_up(self, source: Source) -> SourceStatus:
        cache = self._pins.cache
        pinned = self._pins.stored.commit(source)
        current = self._pins.revision(source)
        newest = cache.refs(source.remote).newest_tag(source.ref)
        ref = newest if newest and current.kind == "tag" else source.ref
        if current.kind == "commit":
            ref = newer_ref(self._pins, source) or source.ref
        commit = self._pins.revision(replace(source, ref=ref)).commit
        tag_moved = current.kind == "tag" and pinned not in (None, current.commit)
        if tag_moved:
            self.problems.append(moved_tag(source, str(pinned), current.commit))
        effects = Effects()
        if pinned and commit != pinned:
            old = self._pins.at(source, pinned)
            effects = self._effects(old, self._pins.at(replace(source, ref=ref), commit))
        return SourceStatus(
            source.id,
            source.ref,
            pinned,
            reachable=True,
            current=current.commit,
            newest_tag=newest,
            candidate=ref or "HEAD",
            outdated=commit != pinned or ref != source.ref,
            tag_moved=tag_moved,
            effects=effects,
            is_base=source.id in self._bases,
        )

    def _effects(self, old: PinnedSource, new: PinnedSource) -> Effects:
        has_history = old.is_available()
        changed = []
        removed = []
        unusable = {}
        for key in sorted(self._active & old.source.selected.keys()):
            try:
                version = _version(new, key)
            except PluginLoomError as failed:
                if failed.code in GONE:
                    raise
                if failed.code == key.kind.unknown:
                    removed.append(key)
                else:
                    unusable[key] = failed.problems[0].message
                continue
            if not has_history or old.look_for(key) is None or version != _version(old, key):
                changed.append(key)
        patches = {key: self._fit(new, key) for key in self._patches if key.source == new.source.id}
        return Effects(tuple(changed), tuple(removed), unusable, patches, has_history)

    def _fit(self, new: PinnedSource, key: Key) -> Fit:
        overlay = self._patches[key]
        if new.look_for(key) is None:
            return "fails"
        with expecting(PATCH_FAILED):
            overlaid(new, key, overlay)
            return "applies"
        with expecting("rebase-impossible"):
            merged = rebased(new, self._pins, overlay)
            if merged:
                return "conflicts" if merged.conflicts else "merges"
        return "fails"


def _version(pinned: PinnedSource, key: Key) -> object:
    return key.kind.version(pinned.snapshot, pinned.find(key))
