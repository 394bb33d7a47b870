"""`import`: moving over from the skills CLI, APM or Claude Code's plugins."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from plugin_loom.base.disk import is_link, scan
from plugin_loom.base.errors import Place, PluginLoomError, Problem, error, expecting, failure
from plugin_loom.base.paths import is_within, real
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.clients.known import known_clients
from plugin_loom.components import names
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.components.skill import SKILL
from plugin_loom.editing.apm import APM_CONFIG, read_apm
from plugin_loom.editing.enabledplugins import CLAUDE_SETTINGS, ENABLED, read_enabled_plugins
from plugin_loom.editing.foreign import Foreign, ForeignEntry, not_imported, require_free_name, require_usable
from plugin_loom.editing.newconfig import ensure_config, new_root
from plugin_loom.editing.proposal import Addition, Confirm, Proposal, confirmed
from plugin_loom.editing.selecting import chosen, select
from plugin_loom.editing.skillscli import read_skills_lock
from plugin_loom.editing.sources import WantedSource, ensure_folder, ensure_source
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.layout import LOCAL_SKILLS, SKILLS_CLI_LOCK
from plugin_loom.project.locate import nearest
from plugin_loom.project.remote import is_url
from plugin_loom.project.scopes import Project
from plugin_loom.sources.links import github
from plugin_loom.sources.locator import default_id, plain_folder
from plugin_loom.sources.pinned import PinnedSource

_TAKEN_OVER = ("agents", "claude")


def import_(request: Request, confirm: Confirm, tool: str | None = None) -> Outcome:
    """`tool` is `skills`, `apm` or `claude`. Without one, it is the first of those whose files are there."""
    if request.is_global and tool not in (None, "skills"):
        raise failure(USAGE, "with `--global`, only what the skills CLI installed can be imported")
    here = (request.project_root or request.cwd or Path()).resolve()
    root = nearest(here, SKILLS_CLI_LOCK) or nearest(here, APM_CONFIG) or new_root(request)
    with start(request, writes=True, default_root=root) as trip:
        theirs = _read(trip, tool)
        ensure_config(trip)
        version = trip.config.version.number
        additions, skipped = _import_all(trip, theirs)
        if not additions:
            message = f"{theirs.path} has nothing that can be imported"
            raise PluginLoomError(*skipped, error("nothing-imported", message, Place(theirs.path)))
        missing = [name for name in theirs.targets if not trip.config.has_target(name)]
        if missing:
            trip.edit_config(splice.extend, ("targets",), missing)
        plan = trip.plan()
        trip.warnings += skipped
        trip.notices.append(theirs.when_some if skipped else theirs.when_all)
        _note_tracked_copies(trip, plan.resolved.project)
        proposal = Proposal(plan, additions, raises_version=trip.config.version.number > version)
        return confirmed(trip, proposal, confirm)


def _read(trip: Trip, tool: str | None) -> Foreign:
    readers = {"skills": _read_skills, "apm": read_apm, "claude": read_enabled_plugins}
    if tool or trip.request.is_global:
        return readers[tool or "skills"](trip)
    workspace = trip.workspace
    is_there = {
        "skills": workspace.watch(SKILLS_CLI_LOCK),
        "apm": workspace.watch(APM_CONFIG),
        "claude": ENABLED.encode() in (workspace.read(CLAUDE_SETTINGS) or b""),
    }
    found = [name for name in readers if is_there[name]]
    if not found:
        message = (
            f"there is no {SKILLS_CLI_LOCK} in the project, no {APM_CONFIG}, and no `{ENABLED}` in {CLAUDE_SETTINGS}"
        )
        raise failure("import-missing", message, hint="the skills CLI, APM and Claude Code write those")
    trip.notices += [f"`plugin-loom import --from {other}` has more to import" for other in found[1:]]
    return readers[found[0]](trip)


def _read_skills(trip: Trip) -> Foreign:
    lock = read_skills_lock(trip)
    listed = sorted(lock.entries.items())
    entries = [ForeignEntry(name, Place(lock.path), partial(_import_one, trip, name, entry)) for name, entry in listed]
    when_some = f"keep {lock.path} for what was not imported"
    return Foreign(lock.path, entries, _TAKEN_OVER, f"{lock.path} can now be deleted", when_some)


def _import_all(trip: Trip, theirs: Foreign) -> tuple[list[Addition], list[Problem]]:
    """What is added, by source, and a warning for each entry that is left alone."""
    additions: dict[str, Addition] = {}
    skipped = []
    for entry in theirs.entries:
        edits = dict(trip.workspace.edits)
        moved = dict(trip.pins.moved)
        try:
            addition = entry.take()
        except PluginLoomError as failed:
            trip.workspace.edits = edits
            trip.pins.moved = moved
            problem = failed.problems[0]
            skipped.append(not_imported(entry.name, entry.at, problem.message, problem.hint, details=problem.details))
            continue
        earlier = additions.get(addition.source)
        if earlier:
            variables = sorted({*earlier.variables, *addition.variables})
            addition = replace(addition, choices=(*earlier.choices, *addition.choices), variables=variables)
        additions[addition.source] = addition
    return list(additions.values()), [*skipped, *theirs.left]


def _import_one(trip: Trip, listed: str, entry: Any) -> Addition:
    name = names.slug(listed)
    if not name:
        raise failure("skill-name", f"`{listed}` cannot be a skill's name: {names.RULE}")
    pinned = _source(trip, entry)
    location = _locate(trip, pinned, listed, _text(entry, "skillPath"))
    choice = chosen(pinned, SKILL.describe(pinned.snapshot, location), name)
    require_free_name(trip, choice.key)
    select(trip, pinned, [choice], None)
    pinned = trip.pins.of(trip.config.sources[pinned.source.id])
    require_usable(trip, pinned.source.id, [choice])
    claimed: dict[str, list[Hashes]] = {}
    for folder in {name, _folder_name(listed)}:
        claimed |= _installed(trip, folder, pinned.upstream(choice.key))
    trip.claimed |= claimed
    return Addition(pinned.source.id, pinned.pin, (choice,))


def _source(trip: Trip, entry: Any) -> PinnedSource:
    match entry:
        case {"sourceType": "local", "source": str(path)} if plain_folder(trip.root, trip.root / path):
            folder = str(plain_folder(trip.root, trip.root / path))
            if any(is_within(folder, str(real(trip.root, target))) for target in _their_folders(trip)):
                hint = f"move it into `{LOCAL_SKILLS}` and delete its link in `.claude/skills`"
                raise failure("import-invalid", f"its source, `{folder}`, lies where output goes", hint=hint)
            return ensure_folder(trip, WantedSource(folder, may_number_id=True))
    repo = _repo(trip, entry)
    ref = _text(entry, "ref") or trip.cache.default_branch(repo, default_id(repo, trip.root))
    return ensure_source(trip, WantedSource(repo, ref, may_number_id=True))


def _their_folders(trip: Trip) -> list[str]:
    clients = [known_clients()[target] for target in _TAKEN_OVER]
    if trip.request.is_global:
        return [client.user_folders[0].folder.path for client in clients]
    return [client.folders[0].path for client in clients]


def _locate(trip: Trip, pinned: PinnedSource, listed: str, path: str | None) -> str:
    """At the path that the lock has or, if upstream has moved it, by its name."""
    name = names.slug(listed)
    if path:
        with expecting(SKILL.unknown):
            return SKILL.find(pinned.snapshot, name, f"./{path}")
    location = SKILL.find(pinned.snapshot, name, None if listed == name else listed)
    if path:
        trip.notices.append(f"`{listed}` is no longer at `{path}`, and is taken from `{location or '.'}`")
    return location


def _folder_name(listed: str) -> str:
    """The skills CLI keeps the dots and underscores that a valid name cannot have."""
    return re.sub(r"[^a-z0-9._]+", "-", listed.lower()).strip(".-") or names.slug(listed)


def _text(entry: Mapping[str, Any], key: str) -> str | None:
    value = entry.get(key)
    return value if isinstance(value, str) and value else None


def _repo(trip: Trip, entry: Any) -> str:
    match entry:
        case {"sourceType": "github" | "gitlab" | "git", "sourceUrl": str(url)} if is_url(url):
            return url
        case {"sourceType": "github" | "gitlab" | "git", "source": str(url)} if is_url(url):
            return url
        case {"sourceType": "github", "source": str(short)}:
            return github(short)
        case {"sourceType": "gitlab", "source": str(short)}:
            hint = f'add `"sourceUrl": "https://HOST/{short}.git"` to its entry, and run `import` again'
            raise failure("import-invalid", f"its entry does not say which GitLab `{short}` is on", hint=hint)
        case {"sourceType": "local" | "git", "source": str(path)} if os.path.exists(trip.root / path / ".git"):
            return path
        case {"sourceType": str(kind)}:
            hint = f"to keep it with plugin-loom, move it into `{LOCAL_SKILLS}` and delete its link in `.claude/skills`"
            raise failure("import-invalid", f"its source, of type `{kind}`, is not a git repository", hint=hint)
    raise failure("import-invalid", "its entry names no source")


def _installed(trip: Trip, name: str, upstream: Tree) -> dict[str, list[Hashes]]:
    """The skills CLI leaves some files out and may lose modes, so only a file that differs or is new is an edit."""
    paths = [f"{real(trip.root, folder)}/{name}" for folder in _their_folders(trip)]
    upstream_files = upstream.hashes().without_modes().items()
    claimed = {}
    for path in paths:
        found = scan(trip.root / path)
        if not found:
            continue
        is_linked = is_link(trip.root / path)
        if is_linked and real(trip.root, path) not in paths:
            raise failure("name-clash", f"`{path}` is a link to somewhere else")
        is_untouched = is_linked or found.without_litter().without_modes().items() <= upstream_files
        claimed[path] = [found] if is_untouched else []
    return claimed


def _note_tracked_copies(trip: Trip, project: Project) -> None:
    paths = {*trip.claimed, *(f"{path}/{SKILL_FILE}" for path in trip.claimed)}
    if paths & project.files.tracked and not project.config.commit_targets:
        command = shlex.join(["git", "rm", "-r", "-q", "--cached", "--ignore-unmatch", *sorted(trip.claimed)])
        trip.notices.append(f"git still tracks the installed copies; set `commitTargets: true`, or run `{command}`")
