"""`add`."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from plugin_loom.base.errors import PluginLoomError, Problem, about, failure, some
from plugin_loom.base.paths import is_within
from plugin_loom.components import names
from plugin_loom.editing.selecting import (
    Addition,
    Chosen,
    Confirm,
    chosen,
    confirmed,
    ensure_config,
    ensure_source,
    new_root,
    select,
)
from plugin_loom.model import SERVER_PREFIX, Pin
from plugin_loom.operations.enable import activate
from plugin_loom.operations.init import check_word
from plugin_loom.operations.migrate import OLD_LOCK
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.config import Source
from plugin_loom.sources.discovery import UNKNOWN, Candidate, Shelf
from plugin_loom.sources.locator import default_id, parse_locator
from plugin_loom.sources.refs import HEADS, TAGS
from plugin_loom.sources.servers import find_server, read_servers


@dataclass(frozen=True)
class Wanted:
    source: str
    ref: str | None = None
    source_id: str | None = None
    skills: Sequence[str] = ()
    servers: Sequence[str] = ()
    everything: bool = False
    catalog: str | None = None
    path: str | None = None
    when: str | None = None


@dataclass(frozen=True)
class Offer:
    pin: Pin
    skills: tuple[Candidate, ...]
    servers: Mapping[str, Any]


Choose = Callable[[Offer], Sequence[Candidate]]
"""Raises if nobody can be asked."""


def browse(request: Request, wanted: Wanted) -> Offer:
    with start(request, default_root=new_root(request)) as trip:
        # Only looking, so it does not matter that the source's usual id may be taken.
        source, shelf, folder = _open(trip, wanted, unique_id=True)
        return _offer(source, shelf, folder)


def add(request: Request, wanted: Wanted, choose: Choose, confirm: Confirm) -> Outcome:
    if wanted.everything and wanted.skills:
        raise failure(USAGE, "`--all` and `--skill` exclude each other")
    if (wanted.when is not None and not wanted.catalog) or (wanted.path is not None and wanted.when is None):
        raise failure(USAGE, "`--path` needs `--when`, and `--when` needs `--catalog`")
    check_word("--as", wanted.source_id)
    check_word("--catalog", wanted.catalog)
    with start(request, writes=True, default_root=new_root(request)) as trip:
        source, shelf, folder = _open(trip, wanted)
        with about(f"source `{source.id}`"):
            servers = {
                name: find_server(shelf, name) for name in (s.removeprefix(SERVER_PREFIX) for s in wanted.servers)
            }
            skills = [_named(source, shelf, typed, bool(trip.stored.commits(source))) for typed in wanted.skills]
        if not skills and (wanted.everything or not servers):
            skills = _offered(source, shelf, folder, wanted.everything, choose)
        select(trip, source.id, shelf, skills, [SERVER_PREFIX + name for name in servers], wanted.catalog)
        scope = None
        if wanted.when is not None:
            scope = activate(trip, f"{source.id}/{wanted.catalog}", wanted.when, wanted.path)
        elif wanted.catalog and not _is_enabled(trip, f"{source.id}/{wanted.catalog}"):
            trip.notices.append(
                f"switch it on with `plugin-loom enable {source.id}/{wanted.catalog} --when TEXT --path DIR`"
            )
        try:
            planned = trip.plan(scope if wanted.path else None)
        except PluginLoomError as failed:
            raise PluginLoomError(
                *(_with_way_out(trip, problem, source.id, skills) for problem in failed.problems)
            ) from None
        return confirmed(trip, planned, confirm, [Addition(source.id, shelf.snapshot.pin, tuple(skills), servers)])


def _is_enabled(trip: Trip, catalog: str) -> bool:
    return any(item.catalog == catalog for scope in trip.project().scopes.values() for item in scope.activations)


def _open(trip: Trip, wanted: Wanted, unique_id: bool = False) -> tuple[Source, Shelf, str]:
    """The source, its skills, and the folder that a browser link points at."""
    ensure_config(trip)
    # A source that the config has can be given by its id.
    if known := trip.config.sources.get(wanted.source):
        return *ensure_source(trip, known.repo, wanted.ref or known.ref, wanted.source_id or known.id, unique_id), ""
    locator = parse_locator(wanted.source, trip.request.cwd or Path.cwd(), trip.root)
    ref, folder = locator.ref, ""
    if locator.ref_and_path:
        with about(f"`{locator.repo}`"):
            refs = trip.cache.refs(locator.repo, wanted.source_id or default_id(locator.repo, trip.root))
        ref, folder = locator.split([*refs.names(HEADS), *refs.names(TAGS)])
    source, shelf = ensure_source(trip, locator.repo, wanted.ref or ref, wanted.source_id, unique_id)
    return source, shelf, folder


def _offer(source: Source, shelf: Shelf, folder: str) -> Offer:
    with about(f"source `{source.id}`"):
        if folder and shelf.has_skill(folder):
            return Offer(shelf.snapshot.pin, (shelf.describe(folder),), {})
        skills = [candidate for candidate in shelf.skills if is_within(candidate.path, folder)]
        # A link to a file deep inside a skill means that skill.
        skills = skills or [
            c for c in shelf.skills if c.path and folder in shelf.snapshot.entries and is_within(folder, c.path)
        ]
    servers: Mapping[str, Any] = {}
    with suppress(PluginLoomError):
        servers = read_servers(shelf)
    if not skills and (folder or not servers):
        where = f" in `{folder}`" if folder else ""
        hint = "a skill is a folder with a SKILL.md; for one that discovery skips, give `--skill PATH`"
        raise failure("unknown-skill", f"source `{source.id}` has no skills{where} at {shelf.snapshot.pin}", hint=hint)
    return Offer(shelf.snapshot.pin, tuple(skills), servers)


def _offered(source: Source, shelf: Shelf, folder: str, everything: bool, choose: Choose) -> list[Chosen]:
    offer = _offer(source, shelf, folder)
    if not offer.skills:
        raise failure(
            USAGE, f"source `{source.id}` has only MCP servers: {some(offer.servers)}", hint="give `--mcp NAME`"
        )
    candidates = offer.skills if everything or len(offer.skills) == 1 else choose(offer)
    rivals = Counter(candidate.name for candidate in candidates)
    return [chosen(shelf, c.path, _distinct_name(c, candidates) if rivals[c.name] > 1 else c.name) for c in candidates]


def _distinct_name(candidate: Candidate, candidates: Sequence[Candidate]) -> str:
    """Put before an ambiguous name the folders that set this skill apart."""
    paths = [other.path.split("/") for other in candidates if other.name == candidate.name]
    own = [part for part in candidate.path.split("/") if not all(part in path for path in paths)]
    return names.slug("-".join([*(part for part in own if part != candidate.name), candidate.name]))


def _named(source: Source, shelf: Shelf, typed: str, was_pinned: bool) -> Chosen:
    """`--skill` takes a name or a path, with `NEW-NAME=` before it for an alias."""
    alias, _, what = (
        typed.partition("=") if names.is_valid(typed.partition("=")[0]) and "=" in typed else ("", "", typed)
    )
    is_name = names.is_valid(what)
    try:
        folder = shelf.find(what, source.alias_of(what) if is_name else what)
    except PluginLoomError as failed:
        problem = failed.problems[0]
        if failed.code == UNKNOWN and was_pinned:
            detail = f"if it is newer than that pin, first run `plugin-loom update {source.id}`"
            raise PluginLoomError(replace(problem, details=(detail,))) from None
        if failed.code != "ambiguous-skill":
            raise
        raise PluginLoomError(
            replace(problem, hint=f"choose one by its path: `--skill {problem.details[0]}`")
        ) from None
    return chosen(shelf, folder, alias or (what if is_name else None))


def _with_way_out(trip: Trip, problem: Problem, source: str, skills: Sequence[Chosen]) -> Problem:
    clashing = [skill for skill in skills if f"`{source}/{skill.name}`" in problem.message]
    if problem.code not in ("duplicate-skill", "name-clash") or not clashing:
        return problem
    if problem.code == "name-clash" and (trip.root / OLD_LOCK).exists():
        return replace(problem, hint="if the skills CLI installed it, run `plugin-loom import` instead")
    name, path = clashing[0].name, clashing[0].candidate.path
    option = shlex.quote(f"{names.slug(f'{source}-{name}')}={path or '.'}")
    return replace(problem, hint=f"add it under an alias: `--skill {option}`")
