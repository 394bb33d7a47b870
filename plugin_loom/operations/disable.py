"""`disable`."""

import posixpath
import shlex

from plugin_loom.base.errors import failure, some
from plugin_loom.editing.activation import deactivate, require_catalog, scope_folder
from plugin_loom.editing.personal import PersonalEdit, chosen_key
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.scopes import Project


def disable(request: Request, catalog: str, path: str | None, *, sync: bool) -> Outcome:
    with start(request, writes=True) as trip:
        project = trip.project()
        folder = scope_folder(trip, path)
        if not deactivate(trip, project, folder, {catalog}):
            _explain(trip, project, folder, catalog)
        if not sync:
            return trip.write()
        return trip.sync(folder if path else None)


def _explain(trip: Trip, project: Project, folder: str, catalog: str) -> None:
    """The catalog is not enabled in the folder. That is an error if another folder may have been meant."""
    require_catalog(trip, catalog)
    message = f"`{catalog}` is not enabled in `{project.agent_file(folder)}`"
    elsewhere = [scope.path for scope in project.scopes.values() if catalog in scope.catalogs]
    if elsewhere:
        option = shlex.join(["--path", posixpath.relpath(elsewhere[0], trip.folder)])
        raise failure("not-enabled", message, hint=f"it is enabled in {some(elsewhere)}; give `{option}`")
    trip.notices.append(message)


def disable_personal(request: Request, typed: str) -> Outcome:
    with start(request, writes=True) as trip:
        edit = PersonalEdit(trip)
        edit.disable(chosen_key(typed, trip.resolve().project.keys))
        return edit.sync()
