"""`enable` and `disable`."""

import shlex

from plugin_loom.base.commands import spelled
from plugin_loom.base.errors import PluginLoomError, failure, some
from plugin_loom.base.paths import relative
from plugin_loom.editing.activation import activate, catalog_named, deactivate, require_catalog, scope_folder
from plugin_loom.editing.personal_edit import PersonalEdit, personal_key
from plugin_loom.pipeline.applying import plan_and_apply, write_only
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.resolving import read_project, resolve
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.scopes import Project


def enable(request: Request, typed: str, when: str | None, path: str | None, *, sync: bool) -> Outcome:
    with start(request, writes=True) as session:
        catalog = catalog_named(session, typed)
        require_catalog(session, catalog)
        if when is None:
            raise _without_when(session, catalog, path)
        folder = activate(session, catalog, when, path)
        if not sync:
            return write_only(session)
        return plan_and_apply(session, folder if path else None)


def _without_when(session: Session, catalog: str, path: str | None) -> PluginLoomError:
    """Suggest the whole command, with the text that another folder gives the catalog if there is one."""
    activations = [found for scope in read_project(session).scopes.values() for found in scope.activations]
    when = next((found.when for found in activations if found.catalog == catalog and found.when), "TEXT")
    words = ["enable", catalog, "--when", when]
    if path is not None:
        words += ["--path", path]
    hint = f"say when an agent should use the catalog: {spelled(*words)}"
    return failure(USAGE, "`--when` is missing", hint=hint)


def enable_personal(request: Request, typed: str) -> Outcome:
    with start(request, writes=True) as session:
        edit = PersonalEdit(session)
        disabled = edit.personal.disabled
        meant = [key for key in disabled if typed in (str(key), key.entry)]
        if len(meant) == 1:
            edit.enable(meant[0])
        else:
            key = personal_key(typed, list(disabled) if meant else resolve(session).project.keys)
            session.notices.append(f"`{key}` is not left out for you")
        return edit.sync()


def disable(request: Request, typed: str, path: str | None, *, sync: bool) -> Outcome:
    with start(request, writes=True) as session:
        catalog = catalog_named(session, typed)
        project = read_project(session)
        folder = scope_folder(session, path)
        if not deactivate(session, project, folder, {catalog}):
            _explain(session, project, folder, catalog)
        if not sync:
            return write_only(session)
        return plan_and_apply(session, folder if path else None)


def _explain(session: Session, project: Project, folder: str, catalog: str) -> None:
    """Explain that a catalog is not enabled in the folder. That is an error if another folder may have been meant."""
    require_catalog(session, catalog)
    message = f"`{catalog}` is not enabled in `{project.agent_file(folder)}`"
    elsewhere = [scope.path for scope in project.scopes.values() if catalog in scope.catalogs]
    if elsewhere:
        option = shlex.join(["--path", relative(elsewhere[0], session.folder)])
        raise failure("not-enabled", message, hint=f"it is enabled in {some(elsewhere)}; give `{option}`")
    session.notices.append(message)


def disable_personal(request: Request, typed: str) -> Outcome:
    with start(request, writes=True) as session:
        edit = PersonalEdit(session)
        edit.disable(personal_key(typed, resolve(session).project.keys))
        return edit.sync()
