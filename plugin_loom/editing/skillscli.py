"""Reading the skills CLI's lock: a project's, or the user's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, failure
from plugin_loom.pipeline.trip import Trip
from plugin_loom.project.layout import SKILLS_CLI_LOCK
from plugin_loom.project.user import folder_in

_USER_LOCK = ".skill-lock.json"


@dataclass(frozen=True)
class SkillsLock:
    path: str
    entries: Mapping[str, Any]


def read_skills_lock(trip: Trip) -> SkillsLock:
    path, version = (_user_lock(), 3) if trip.request.is_global else (SKILLS_CLI_LOCK, 1)
    data = trip.workspace.read(path)
    if data is None:
        where = "" if trip.request.is_global else " in the project"
        raise failure("import-missing", f"there is no {path}{where}", hint="the skills CLI writes it")
    try:
        document = schema.parse_json(data)
    except ValueError as bad:
        at = Place(path, getattr(bad, "lineno", None))
        raise failure("import-invalid", f"{path} is not JSON: {bad}", at) from None
    match document:
        case {"version": found, "skills": dict(entries)} if found == version:
            return SkillsLock(path, entries)
    raise failure("import-invalid", f"{path} is not version {version} of the skills CLI's lock", Place(path))


def _user_lock() -> str:
    state = folder_in("XDG_STATE_HOME")
    if state and (state / "skills" / _USER_LOCK).exists():
        return (state / "skills" / _USER_LOCK).as_posix()
    return f"~/.agents/{_USER_LOCK}"
