"""Reading what the skills CLI has installed, by its lock: a project's, or the user's."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from plugin_loom.base.disk import is_link, scan
from plugin_loom.base.errors import Place, expecting, failure
from plugin_loom.base.filenames import LOCAL_SKILLS, SKILLS_CLI_LOCK
from plugin_loom.base.paths import is_within, real
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.clients.known import known_clients
from plugin_loom.content import names
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import select, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder, ensure_source, remote_for
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.import_.imported import (
    ImportedEntry,
    ImportedProject,
    parse_their_json,
    require_free_name,
    require_usable,
)
from plugin_loom.pipeline.session import Session
from plugin_loom.project.remote import is_url
from plugin_loom.project.user import folder_in
from plugin_loom.sources.links import github
from plugin_loom.sources.locator import plain_folder
from plugin_loom.sources.pinned import PinnedSource

_USER_LOCK = ".skill-lock.json"
_TAKEN_OVER = ("agents", "claude")


def read_skills_cli(session: Session) -> ImportedProject:
    if session.request.is_global:
        path = user_lock()
        listed = _listed_in(session, path, version=3)
    else:
        path = SKILLS_CLI_LOCK
        listed = _listed_in(session, path, version=1)
    entries = [ImportedEntry(name, Place(path), partial(_take, session, name, listed[name])) for name in sorted(listed)]
    return ImportedProject(
        path, entries, _TAKEN_OVER, f"{path} can now be deleted", f"keep {path} for what was not imported"
    )


def _listed_in(session: Session, path: str, *, version: int) -> Mapping[str, Any]:
    data = session.workspace.read(path)
    if data is None:
        where = "" if session.request.is_global else " in the project"
        raise failure("import-missing", f"there is no {path}{where}", hint="the skills CLI writes it")
    match parse_their_json(path, data):
        case {"version": found, "skills": dict(entries)} if found == version:
            return entries
    raise failure("import-invalid", f"{path} is not version {version} of the skills CLI's lock", Place(path))


def user_lock() -> str:
    state = folder_in("XDG_STATE_HOME")
    if state and (state / "skills" / _USER_LOCK).exists():
        return (state / "skills" / _USER_LOCK).as_posix()
    return f"~/.agents/{_USER_LOCK}"


def _take(session: Session, listed: str, entry: Any) -> Addition:
    name = names.slug(listed)
    if not name:
        raise failure("skill-name", f"`{listed}` cannot be a skill's name: {names.WHAT_IS_VALID}")
    pinned = _source(session, entry)
    location = _locate(session, pinned, listed, _text(entry, "skillPath"))
    choice = selected_component(pinned, SKILL.describe(pinned.snapshot, location), name)
    require_free_name(session, choice.key)
    select(session, pinned, [choice], None)
    pinned = session.pins.of(session.config_file.load().sources[pinned.source.id])
    require_usable(session, pinned.source.id, [choice])
    claimed: dict[str, list[Hashes]] = {}
    for folder in {name, _folder_name(listed)}:
        claimed |= _installed(session, folder, pinned.upstream(choice.key))
    session.claimed.update(claimed)
    return Addition(pinned.source.id, pinned.pin, (choice,))


def _source(session: Session, entry: Any) -> PinnedSource:
    match entry:
        case {"sourceType": "local", "source": str(path)} if plain_folder(session.root, session.root / path):
            folder = str(plain_folder(session.root, session.root / path))
            if any(is_within(folder, str(real(session.root, target))) for target in _their_folders(session)):
                hint = f"move it into `{LOCAL_SKILLS}` and delete its link in `.claude/skills`"
                raise failure("import-invalid", f"its source, `{folder}`, lies where output goes", hint=hint)
            return ensure_folder(session, SourceRequest(folder, may_number_id=True))
    repo = _repo(session, entry)
    ref = _text(entry, "ref") or session.cache.default_branch(remote_for(session, repo))
    return ensure_source(session, SourceRequest(repo, ref, may_number_id=True))


def _their_folders(session: Session) -> list[str]:
    clients = [known_clients()[target] for target in _TAKEN_OVER]
    if session.request.is_global:
        return [client.user_folders[0].folder.path for client in clients]
    return [client.folders[0].path for client in clients]


def _locate(session: Session, pinned: PinnedSource, listed: str, path: str | None) -> str:
    """Find a skill at the path that the lock has or, if upstream has moved it, by its name."""
    name = names.slug(listed)
    if path:
        with expecting(SKILL.unknown):
            return SKILL.find(pinned.snapshot, name, f"./{path}")
    location = SKILL.find(pinned.snapshot, name, None if listed == name else listed)
    if path:
        session.notices.append(f"`{listed}` is no longer at `{path}`, and is taken from `{location or '.'}`")
    return location


def _folder_name(listed: str) -> str:
    """Return the folder in which the skills CLI installs a skill.

    The skills CLI keeps the dots and underscores that a valid name cannot have.
    """
    return re.sub(r"[^a-z0-9._]+", "-", listed.lower()).strip(".-") or names.slug(listed)


def _text(entry: Mapping[str, Any], key: str) -> str | None:
    value = entry.get(key)
    return value if isinstance(value, str) and value else None


def _repo(session: Session, entry: Any) -> str:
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
        case {"sourceType": "local" | "git", "source": str(path)} if os.path.exists(session.root / path / ".git"):
            return path
        case {"sourceType": str(kind)}:
            hint = f"to keep it with plugin-loom, move it into `{LOCAL_SKILLS}` and delete its link in `.claude/skills`"
            raise failure("import-invalid", f"its source, of type `{kind}`, is not a git repository", hint=hint)
    raise failure("import-invalid", "its entry names no source")


def _installed(session: Session, name: str, upstream: Tree) -> dict[str, list[Hashes]]:
    """Find a skill's copies. The skills CLI drops some files and modes, so only a changed or new file is an edit."""
    paths = [f"{real(session.root, folder)}/{name}" for folder in _their_folders(session)]
    upstream_files = upstream.hashes().without_modes().items()
    claimed = {}
    for path in paths:
        found = scan(session.root / path)
        if not found:
            continue
        is_linked = is_link(session.root / path)
        if is_linked and real(session.root, path) not in paths:
            raise failure("name-clash", f"`{path}` is a link to somewhere else")
        is_untouched = is_linked or found.without_litter().without_modes().items() <= upstream_files
        claimed[path] = [found] if is_untouched else []
    return claimed
