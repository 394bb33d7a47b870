"""Opening the source that someone typed after `add`, and listing what it offers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.errors import PluginLoomError, Problem, error, failure
from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate, Key, Kind
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.discovery.skills import submodule_notes
from plugin_loom.editing.selecting import SelectedComponent, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder, ensure_source, remote_for
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.model import Pin
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.sources.locator import parse_locator
from plugin_loom.sources.pinned import PinnedSource
from plugin_loom.sources.refs import HEADS, TAGS

# A commit must have a digit, which tells it from a word such as `defaced`.
_COMMIT = regex(r"(?=.*\d)[0-9a-fA-F]{7,40}")


@frozen
class OpenSource:
    pinned: PinnedSource
    folder: str = ""
    """The folder of the source that a browser link points at."""
    skill: str | None = None
    """The skill that the typed source names, as `owner/repo@skill` does."""

    def look_up(self, kind: Kind, typed: str, alias: str = "") -> SelectedComponent:
        """Find a component by a name or a path. Without an alias, one that is typed by its name keeps that name."""
        pinned = self.pinned
        nearby = self._in_folder(kind, typed)
        if nearby:
            return selected_component(pinned, nearby, alias or typed)
        key = Key(pinned.source.id, kind, typed)
        if kind.name_problem(key):
            location = kind.find(pinned.snapshot, typed, typed)
            return selected_component(pinned, kind.describe(pinned.snapshot, location), alias)
        return selected_component(pinned, kind.describe(pinned.snapshot, pinned.find(key)), alias or typed)

    def _in_folder(self, kind: Kind, name: str) -> Candidate | None:
        """Return the one skill of that name in the folder, whatever twins it has elsewhere."""
        if not self.folder or kind is not SKILL:
            return None
        found = [skill for skill in SKILL.offered_in(self.pinned.snapshot, self.folder) if skill.name == name]
        return found[0] if len(found) == 1 else None

    def candidates(self, kinds: Sequence[Kind], warnings: list[Problem]) -> list[Candidate]:
        """List the source's components of some kinds. A link to a folder means only the skills in it."""
        snapshot = self.pinned.snapshot
        if self.folder:
            return SKILL.offered_in(snapshot, self.folder)
        return [candidate for kind in kinds for candidate in kind.offered(snapshot, warnings)]

    def plugins(self) -> list[Plugin]:
        """List the source's plugins, without contacting those that live in another repository."""
        if self.folder:
            return []
        return [plugin for plugin in self.pinned.snapshot.index(PluginIndex).all if plugin.is_declared]


@frozen
class Offer:
    pin: Pin
    candidates: tuple[Candidate, ...]
    warnings: tuple[Problem, ...] = ()
    plugins: tuple[Plugin, ...] = ()

    def of(self, kind: Kind) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.kind is kind]


def open_source(session: Session, typed: SourceRequest) -> OpenSource:
    """Find or add the source that `typed.repo` means: an id, a shorthand, a path, a URL or a link."""
    known = session.config_file.load().sources.get(typed.repo)
    if known and not known.repo:
        return OpenSource(session.pins.of(known))
    if known:
        wanted = replace(typed, repo=known.repo, ref=typed.ref or known.ref, id=typed.id or known.id)
        return OpenSource(ensure_source(session, wanted))
    locator = parse_locator(typed.repo, session.request.cwd or Path.cwd(), session.root)
    wanted = replace(typed, repo=locator.repo, ref=typed.ref or locator.ref)
    if locator.is_plain_folder:
        return OpenSource(ensure_folder(session, wanted))
    if locator.ref_and_path:
        ref, folder = locator.split(_ref_names(session, wanted))
        return OpenSource(ensure_source(session, replace(wanted, ref=typed.ref or ref)), folder)
    word = locator.skill_or_ref
    if word and not typed.ref and _means_ref(session, wanted, word):
        return OpenSource(ensure_source(session, replace(wanted, ref=word)), locator.folder)
    return OpenSource(ensure_source(session, wanted), locator.folder, locator.skill or word)


def _ref_names(session: Session, wanted: SourceRequest) -> list[str]:
    refs = session.cache.refs(remote_for(session, wanted.repo, wanted.id))
    return [*refs.names(HEADS), *refs.names(TAGS)]


def _means_ref(session: Session, wanted: SourceRequest, word: str) -> bool:
    """Return True if the word after `@` is a ref. It is an error if the default branch has a skill of that name too."""
    if not _COMMIT.fullmatch(word) and word not in _ref_names(session, wanted):
        return False
    remote = remote_for(session, wanted.repo, wanted.id)
    head = Pin(wanted.repo, None, session.cache.revision(remote, None).commit)
    if any(skill.name == word for skill in SKILL.offered(session.cache.snapshot(remote, head), [])):
        message = f"`{word}` is both a skill and a tag or branch of {wanted.repo}"
        raise failure(USAGE, message, hint=f"leave out `@{word}`, and give `--skill {word}` or `--ref {word}`")
    return True


def offer_of(opened: OpenSource, kinds: Sequence[Kind] = KINDS) -> Offer:
    """List what a source offers, or fail if it has nothing. Plugins are listed only with all the kinds."""
    snapshot = opened.pinned.snapshot
    warnings: list[Problem] = []
    candidates = opened.candidates(kinds, warnings)
    plugins = []
    if not opened.folder and (kinds == KINDS or not candidates):
        plugins = opened.plugins()
        warnings += snapshot.index(PluginIndex).warnings
    if not candidates and not plugins:
        where = f" in `{opened.folder}`" if opened.folder else ""
        hint = "a skill is a folder with a SKILL.md; for one that discovery skips, give `--skill PATH`"
        nothing = error("unknown-skill", f"{snapshot.subject} has no skills{where} at {snapshot.pin}", hint=hint)
        nothing = replace(nothing, details=tuple(submodule_notes(snapshot, opened.folder)))
        raise PluginLoomError(nothing, *warnings)
    return Offer(snapshot.pin, tuple(candidates), tuple(warnings), tuple(plugins) if kinds == KINDS else ())
