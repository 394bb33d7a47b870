"""Switching a catalog on and off in an agent file."""

import os
from posixpath import basename

from plugin_loom.base.errors import Place, PluginLoomError, failure, some, suggest
from plugin_loom.base.filenames import AGENT_FILE
from plugin_loom.base.paths import is_safe, join, lineage, parent, real
from plugin_loom.base.spelling import as_git_spells
from plugin_loom.editing.new_folder import flag_if_new
from plugin_loom.pipeline.global_config import scope_refusal
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.resolving import read_project
from plugin_loom.pipeline.session import Session
from plugin_loom.project import agent_file_edit
from plugin_loom.project.reader import MAX_AGENT_FILE
from plugin_loom.project.repository import ignored
from plugin_loom.project.scopes import Project

ANY_WORK = "Any work in this folder."
"""When to use a catalog that a command makes for one folder."""
_STUB = "## Plugin Loom\n\nEnable catalogs:\n"
"""What is left of a file that `enable` made, once it enables nothing."""


def activate(session: Session, catalog: str, when: str, path: str | None) -> str:
    """Record an activation in the workspace, and give its scope."""
    refuse_if_global(session, "catalogs")
    if not when.strip():
        raise failure(USAGE, "`--when` is empty", hint="say when an agent should use the catalog")
    require_catalog(session, catalog)
    project = read_project(session)
    folder = scope_folder(session, path)
    file = project.agent_file(folder)
    if folder != "." and project.files.in_git and ignored(session.root, [file]):
        raise failure("bad-scope", f"git ignores `{file}`, so it cannot be a scope", hint="choose another `--path`")
    _require_checked_out(project, file)
    text = session.workspace.text(file, MAX_AGENT_FILE)
    flag_if_new(session, folder)
    if text is None and (session.root / folder).is_dir():
        session.notices.append(f"`{file}` is new")
    edited = agent_file_edit.enable(text or "", file, project.config.sources, catalog, when)
    session.workspace.write_text(file, edited)
    if folder not in read_project(session).scopes:
        hint = "a scope is never inside a skills folder, an overlay, a nested repository or a nested project"
        raise failure("bad-scope", f"`{folder}` cannot be a scope of this project", hint=hint)
    return folder


def deactivate(session: Session, project: Project, folder: str, catalogs: set[str]) -> bool:
    """Switch catalogs off in a folder's agent file. Return whether any of them was enabled there."""
    file = project.agent_file(folder)
    _require_checked_out(project, file)
    text = session.workspace.text(file, MAX_AGENT_FILE) or ""
    edited = agent_file_edit.disable(text, file, session.config_file.load().sources, catalogs)
    if edited == text:
        return False
    session.workspace.write_text(file, edited)
    if edited.split() == _STUB.split() and _can_go(session, file):
        session.workspace.emptied.add(file)
    return True


def _can_go(session: Session, file: str) -> bool:
    """Return False if an emptied agent file must stay: the config names it, or a link such as CLAUDE.md shares its
    text.
    """
    is_named_in_config = file == session.config_file.load().root_agent_file and file != AGENT_FILE
    if is_named_in_config or basename(file) != AGENT_FILE:
        return False
    beside = [join(parent(file), name) for name in session.workspace.children(parent(file))]
    links = [path for path in beside if (session.root / path).is_symlink()]
    return not any(real(session.root, link) == real(session.root, file) for link in links)


def refuse_if_global(session: Session, what: str) -> None:
    if session.request.is_global:
        raise PluginLoomError(scope_refusal(what))


def require_catalog(session: Session, catalog: str) -> None:
    refuse_if_global(session, "catalogs")
    known = session.config_file.load().catalogs
    if catalog not in known:
        raise failure("unknown-catalog", f"there is no catalog `{catalog}`", hint=suggest(catalog, known, "catalogs"))


def catalog_named(session: Session, typed: str) -> str:
    """Return a catalog as `SOURCE/CATALOG`. Its name alone will do if only one source has it."""
    meant = [catalog for catalog in session.config_file.load().catalogs if catalog.partition("/")[2] == typed]
    if len(meant) > 1:
        message = f"{len(meant)} sources have a catalog `{typed}`"
        raise failure("unknown-catalog", message, hint=f"give one of {some(meant)}")
    return meant[0] if meant else typed


def scope_folder(session: Session, path: str | None) -> str:
    """Return what `--path` means, from the project root."""
    if path is None:
        return "."
    refuse_if_global(session, "scopes")
    folder = real(session.root, os.path.join(session.folder, path))
    if folder is None or not (folder == "." or is_safe(folder)):
        hint = "`--path` leads from the working folder"
        raise failure("outside-project", f"`{path}` is not a folder of the project", hint=hint)
    if basename(folder) == AGENT_FILE:
        folder = parent(folder)
    for step in lineage(folder):
        if (session.root / step).is_file():
            raise failure("bad-scope", f"`{step}` is a file", hint="`--path` takes a folder")
    return as_git_spells(session.root, folder)


def _require_checked_out(project: Project, file: str) -> None:
    if file in project.files.not_checked_out:
        hint = f"run `git sparse-checkout add {parent(file)}`"
        raise failure("sparse-checkout", f"`{file}` must be edited, but is not checked out", Place(file), hint)
