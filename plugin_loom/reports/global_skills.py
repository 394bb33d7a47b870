"""The user's global skills, for the verbs that look at a project: a client loads both."""

from plugin_loom.base.errors import PluginLoomError, warning
from plugin_loom.base.filenames import LOCK, PERSONAL
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.lock.stored import MAX_LOCK, read_lock
from plugin_loom.pipeline.global_config import global_root
from plugin_loom.pipeline.session import Session
from plugin_loom.project.personal import read_personal
from plugin_loom.project.workspace import Workspace


@frozen
class GlobalSkill:
    key: Key
    chars: int


def global_skills(session: Session) -> list[GlobalSkill]:
    """List the user's global skills from the global lock, so that nothing is fetched.

    They never make a project's command fail.
    """
    if session.request.is_global:
        return []
    workspace = Workspace(global_root())
    try:
        lock = read_lock(workspace.read(LOCK, MAX_LOCK)).lock
        disabled = read_personal(workspace.text(PERSONAL)).disabled
    except (PluginLoomError, OSError) as failed:
        message = f"your global skills are not shown, as their files cannot be read: {failed}"
        session.warnings.append(warning("global-unreadable", message, hint="run `plugin-loom check --global`"))
        return []
    return [GlobalSkill(key, found.chars) for key, found in sorted(lock.components.items()) if key not in disabled]
