"""Finding the project's own skills."""

from posixpath import basename

from plugin_loom.base.disk import is_link
from plugin_loom.base.errors import Place, Problem, error, warning
from plugin_loom.base.filenames import LOCAL_SKILLS
from plugin_loom.base.paths import join, parent
from plugin_loom.components.component import Key
from plugin_loom.content import names
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.skill import SKILL
from plugin_loom.project.workspace import Workspace


def scope_of(path: str) -> str | None:
    """Return the subfolder in whose `local-skills` a path lies."""
    folder, found, _ = path.partition(f"/{LOCAL_SKILLS}/")
    return folder if found else None


def find_local_skills(workspace: Workspace, scope: str, problems: list[Problem]) -> dict[Key, str]:
    """Return the folder of each local skill of a scope."""
    found = {}
    inner = [parent(file) for file in (*workspace.edits, *workspace.not_checked_out) if basename(file) == SKILL_FILE]
    unseen = {basename(folder) for folder in inner if parent(folder) == join(scope, LOCAL_SKILLS)}
    for name in sorted({*workspace.children(join(scope, LOCAL_SKILLS)), *unseen}):
        path = join(scope, LOCAL_SKILLS, name)
        if (workspace.root / path).is_file():
            if name.endswith(".md") and name.lower() != "readme.md":
                hint = f"a local skill is a folder: {LOCAL_SKILLS}/<name>/{SKILL_FILE}"
                problems.append(warning("skill-missing", f"`{path}` is not a skill", Place(path), hint).about(path))
        elif name.startswith(".") or (name not in unseen and _is_empty_folder(workspace, path)):
            continue
        elif names.is_valid(name):
            found[Key(None, SKILL, name, join(scope))] = path
        else:
            hint = f"rename the folder to `{names.slug(name) or 'a-name'}`"
            problems.append(
                error("skill-name", f"`{name}` cannot be a skill's name: {names.WHAT_IS_VALID}", Place(path), hint)
            )
    return found


def _is_empty_folder(workspace: Workspace, folder: str) -> bool:
    """Return True if a folder holds nothing but litter and empty folders. Git leaves such a folder behind."""
    if not (workspace.root / folder).is_dir():
        return False
    for name in workspace.children(folder):
        path = join(folder, name)
        if is_link(workspace.root / path) or not _is_empty_folder(workspace, path):
            return False
    return True
