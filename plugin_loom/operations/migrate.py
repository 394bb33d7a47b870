"""`import`: moving over from the skills CLI."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.disk import scan
from plugin_loom.base.errors import NOWHERE, Place, PluginLoomError, about, failure, warning
from plugin_loom.base.paths import real
from plugin_loom.base.trees import Hashes, Tree, without_litter
from plugin_loom.clients.targets import TARGETS
from plugin_loom.components import names
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.editing.selecting import (
    Addition,
    Confirm,
    chosen,
    confirmed,
    ensure_config,
    ensure_source,
    new_root,
    select,
)
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.layout import LOCAL_SKILLS
from plugin_loom.project.locate import nearest
from plugin_loom.project.remote import is_url
from plugin_loom.resolve.build import Loom
from plugin_loom.sources.locator import default_id, github

OLD_LOCK = "skills-lock.json"
_TAKEN_OVER = ("agents", "claude")


def migrate(request: Request, confirm: Confirm) -> Outcome:
    root = nearest((request.project_root or request.cwd or Path()).resolve(), OLD_LOCK) or new_root(request)
    with start(request, writes=True, default_root=root) as trip:
        entries = _read_entries(trip)
        ensure_config(trip)
        additions: dict[str, Addition] = {}
        skipped = []
        for name, entry in sorted(entries.items()):
            edits, moved = dict(trip.workspace.edits), dict(trip.moved)
            try:
                addition = _import(trip, name, entry)
            except PluginLoomError as failed:
                trip.workspace.edits, trip.moved = edits, moved
                problem = failed.problems[0]
                message = f"`{name}` is not imported, and is left alone: {problem.message}"
                skipped.append(warning("not-imported", message, Place(OLD_LOCK), problem.hint, problem.details))
                continue
            earlier = additions[addition.source].skills if addition.source in additions else ()
            additions[addition.source] = replace(addition, skills=(*earlier, *addition.skills))
        if not additions:
            nothing = failure("nothing-imported", f"{OLD_LOCK} has no skill that can be imported", Place(OLD_LOCK))
            raise PluginLoomError(*skipped, *nothing.problems)
        if missing := [name for name in _TAKEN_OVER if not trip.config.has_target(name)]:
            trip.edit_config(partial(splice.extend, path=("targets",), values=missing))
        planned = trip.plan()
        trip.warnings += skipped
        trip.notices.append(
            f"keep {OLD_LOCK} for what was not imported" if skipped else f"{OLD_LOCK} can now be deleted"
        )
        tracked = [path for path in trip.claimed if {path, f"{path}/{SKILL_FILE}"} & planned.project.survey.tracked]
        if tracked and not trip.config.commit_targets:
            command = shlex.join(["git", "rm", "-r", "-q", "--cached", "--ignore-unmatch", *sorted(trip.claimed)])
            trip.notices.append(f"git still tracks the installed copies; set `commitTargets: true`, or run `{command}`")
        return confirmed(trip, planned, confirm, list(additions.values()))


def _read_entries(trip: Trip) -> Mapping[str, Any]:
    if (data := trip.workspace.read(OLD_LOCK)) is None:
        raise failure("import-missing", f"there is no {OLD_LOCK} in the project", hint="the skills CLI writes it")
    try:
        document = schema.parse_json(data)
    except ValueError as bad:
        raise failure(
            "import-invalid", f"{OLD_LOCK} is not JSON: {bad}", Place(OLD_LOCK, getattr(bad, "lineno", None))
        ) from None
    match document:
        case {"version": 1, "skills": dict(entries)}:
            return entries
    raise failure("import-invalid", f"{OLD_LOCK} is not version 1 of the skills CLI's lock", Place(OLD_LOCK))


def _import(trip: Trip, listed: str, entry: Any) -> Addition:
    if not (name := names.slug(listed)):
        raise failure("skill-name", names.RULE)
    repo = _repo(trip, entry)
    ref, path = (entry[key] if isinstance(entry.get(key), str) and entry[key] else None for key in ("ref", "skillPath"))
    if ref is None:
        with about(f"`{repo}`"):
            ref = trip.cache.refs(repo, default_id(repo, trip.root), everything=True).default_branch
    source, shelf = ensure_source(trip, repo, ref, None, unique_id=True)
    with about(f"source `{source.id}`"):
        folder = shelf.find(name, path and f"./{path}")
    if other := next((p.key for p in trip.config.core if p.name == name and p.source != source.id), None):
        raise failure("duplicate-skill", f"`{other}` has that name already")
    if name in trip.project().local_skills:
        raise failure("duplicate-skill", "a local skill has that name already")
    Loom(trip.git, False, []).shared(source, name, shelf.snapshot, folder, None, NOWHERE)
    skill = chosen(shelf, folder, name)
    select(trip, source.id, shelf, [skill], [], None)
    trip.claimed |= _installed(trip, name, shelf.snapshot.tree(folder))
    return Addition(source.id, shelf.snapshot.pin, (skill,), {})


def _repo(trip: Trip, entry: Any) -> str:
    match entry:
        case {"sourceType": "github" | "gitlab" | "git", "sourceUrl": str(url)} if is_url(url):
            return url
        case {"sourceType": "github" | "gitlab" | "git", "source": str(url)} if is_url(url):
            return url
        case {"sourceType": "github", "source": str(short)}:
            return github(short)
        case {"sourceType": "gitlab", "source": str(short)}:
            return f"https://gitlab.com/{short}.git"
        case {"sourceType": "local" | "git", "source": str(path)} if os.path.exists(trip.root / path / ".git"):
            return path
        case {"sourceType": str(kind)}:
            hint = f"to keep it with plugin-loom, move it into `{LOCAL_SKILLS}` and delete its link in `.claude/skills`"
            raise failure("import-invalid", f"its source, of type `{kind}`, is not a git repository", hint=hint)
    raise failure("import-invalid", "its entry names no source")


def _installed(trip: Trip, name: str, upstream: Tree) -> dict[str, list[Hashes]]:
    """The skills CLI leaves some files out and may lose modes, so only a file that differs or is new is an edit."""
    paths = [f"{real(trip.root, TARGETS[target].folder)}/{name}" for target in _TAKEN_OVER]
    claimed: dict[str, list[Hashes]] = {}
    for path in paths:
        if not (found := scan(trip.root / path)):
            continue
        if (trip.root / path).is_symlink():
            if real(trip.root, path) not in paths:
                raise failure("name-clash", f"`{path}` is a link to somewhere else")
            claimed[path] = [found]
        else:
            same = all(
                file in upstream and upstream[file].digest == value[:64]
                for file, value in without_litter(found).items()
            )
            claimed[path] = [found] if same else []
    return claimed
