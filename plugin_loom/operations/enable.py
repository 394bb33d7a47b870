"""`enable` and `disable`."""

import os
import shlex

from plugin_loom.base.errors import Place, failure, some, suggest
from plugin_loom.base.paths import basename, is_safe, lineage, parent, real
from plugin_loom.base.trees import MIB
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import agentfile
from plugin_loom.project.layout import AGENT_FILE
from plugin_loom.project.repository import ignored
from plugin_loom.project.scopes import Project


def enable(request: Request, catalog: str, when: str, path: str | None, sync: bool) -> Outcome:
    with start(request, writes=True) as trip:
        folder = activate(trip, catalog, when, path)
        return trip.sync(folder if path else None) if sync else trip.write()


def disable(request: Request, catalog: str, path: str | None, sync: bool) -> Outcome:
    with start(request, writes=True) as trip:
        project, folder = trip.project(), _folder(trip, path)
        if not deactivate(trip, project, folder, {catalog}):
            _require_catalog(trip, catalog)
            scopes = [s.path for s in project.scopes.values() if any(a.catalog == catalog for a in s.activations)]
            message = f"`{catalog}` is not enabled in `{project.agent_file(folder)}`"
            if scopes:
                option = shlex.join(["--path", os.path.relpath(scopes[0], trip.folder).replace(os.sep, "/")])
                raise failure("not-enabled", message, hint=f"it is enabled in {some(scopes)}; give `{option}`")
            trip.notices.append(message)
        return trip.sync(folder if path else None) if sync else trip.write()


def activate(trip: Trip, catalog: str, when: str, path: str | None) -> str:
    """Record an activation in the workspace, and give its scope."""
    if not when.strip():
        raise failure(USAGE, "`--when` is empty", hint="say when an agent should use the catalog")
    _require_catalog(trip, catalog)
    project, folder = trip.project(), _folder(trip, path)
    file = project.agent_file(folder)
    if folder != "." and project.survey.in_git and ignored(trip.root, [file]):
        raise failure("bad-scope", f"git ignores `{file}`, so it cannot be a scope", hint="choose another `--path`")
    _require_checked_out(project, file)
    if (text := trip.workspace.text(file, 50 * MIB)) is None:
        trip.notices.append(f"`{file}` is new" + ", and so is its folder" * (not (trip.root / parent(file)).is_dir()))
    trip.workspace.write(file, agentfile.enable(text or "", file, project.config.sources, catalog, when).encode())
    if folder not in trip.project().scopes:
        hint = "a scope is never inside a skills folder, an overlay, a nested repository or a nested project"
        raise failure("bad-scope", f"`{folder}` cannot be a scope of this project", hint=hint)
    return folder


def deactivate(trip: Trip, project: Project, folder: str, catalogs: set[str]) -> bool:
    _require_checked_out(project, file := project.agent_file(folder))
    text, sources = trip.workspace.text(file, 50 * MIB) or "", trip.config.sources
    if changed := (edited := agentfile.disable(text, file, sources, catalogs)) != text:
        trip.workspace.write(file, edited.encode())
    return changed


def _require_checked_out(project: Project, file: str) -> None:
    if file in project.survey.left_out:
        hint = f"run `git sparse-checkout add {parent(file)}`"
        raise failure("sparse-checkout", f"`{file}` must be edited, but is not checked out", Place(file), hint)


def _require_catalog(trip: Trip, catalog: str) -> None:
    if catalog not in (known := trip.config.catalogs):
        raise failure("unknown-catalog", f"there is no catalog `{catalog}`", hint=suggest(catalog, known, "catalogs"))


def _folder(trip: Trip, path: str | None) -> str:
    if path is None:
        return "."
    folder = real(trip.root, os.path.join(trip.folder, path))
    if folder is None or not (folder == "." or is_safe(folder)):
        raise failure(
            "outside-project", f"`{path}` is not a folder of the project", hint="`--path` leads from the working folder"
        )
    folder = parent(folder) if basename(folder) == AGENT_FILE else folder
    if file := next((step for step in lineage(folder) if (trip.root / step).is_file()), None):
        raise failure("bad-scope", f"`{file}` is a file", hint="`--path` takes a folder")
    return folder
