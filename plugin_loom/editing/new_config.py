"""Starting a project."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from plugin_loom.base import schema
from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.filenames import CONFIG
from plugin_loom.clients.known import known_clients
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.locate import nearest
from plugin_loom.project.user import home_folder

TEMPLATE = """\
version: 2

# Git repositories of skills and plugins. `plugin-loom add OWNER/REPO` fills
# this in. In a source, `core: [a, b]` lists skills for every folder, and
# `catalogs: {{qa: [c]}}` names groups that `plugin-loom enable` switches on
# per folder.
sources: []

# The clients that `plugin-loom sync` writes for: {{path: some/dir}}, or any of
# {known}.
targets: [{targets}]
"""
_DEFAULT_TARGETS = ("agents", "claude")

ChooseTargets = Callable[[Sequence[str]], Sequence[str]]
"""A function that chooses targets from the clients that are installed."""


def new_root(request: Request) -> Path:
    """Return where a project would go if there is none yet."""
    here = (request.project_root or request.cwd or Path()).resolve()
    top = nearest(here, ".git")
    # Dotfiles are often a repository whose top is the home folder.
    if top is None or top == home_folder():
        return here
    return top


def ensure_config(session: Session, targets: Sequence[str] = (), choose: ChooseTargets | None = None) -> None:
    """Make sure that there is a config.

    An existing one gains `targets`. A new one has just those, or else those that someone chooses.
    """
    check_targets(targets)
    if session.workspace.read(CONFIG) is None:
        write_template(session, targets, choose)
        return
    missing = [name for name in dict.fromkeys(targets) if not session.config_file.load().has_target(name)]
    if missing:
        session.config_file.edit(splice.extend, ("targets",), missing)


def ensure_global_targets(session: Session, choose: ChooseTargets) -> None:
    """Let a user's server reach the installed clients, none of which finds it through the target `agents`.

    A new config starts with all of them. An existing one keeps its targets, and a notice names the missing ones.
    """
    installed = [name for name in _installed() if known_clients()[name].user_files]
    if session.workspace.read(CONFIG) is None:
        write_template(session, choose(installed) or [*_DEFAULT_TARGETS, *installed], None)
        return
    missing = [name for name in installed if not session.config_file.load().has_target(name)]
    if missing:
        flags = " ".join(f"--target {name}" for name in missing)
        session.notices.append(f"only targets get a server; for your other clients, run this again with `{flags}`")


def _installed() -> list[str]:
    return [client.name for client in known_clients().values() if client.program and shutil.which(client.program)]


def check_word(option: str, value: str | None) -> None:
    """Check an id or a catalog's name, by the config's rule."""
    if value is not None and schema.violations("config", value, "id"):
        raise failure(USAGE, f"`{option}` must be one word of letters, digits, dots, hyphens and underscores")


def write_template(session: Session, targets: Sequence[str], choose: ChooseTargets | None) -> None:
    clients = known_clients().values()
    if choose and not targets:
        targets = choose(_installed())
    text = TEMPLATE.format(
        known=", ".join(client.name for client in clients),
        targets=", ".join(dict.fromkeys(targets or _DEFAULT_TARGETS)),
    )
    session.workspace.write(CONFIG, text.encode())


def check_targets(targets: Sequence[str]) -> None:
    for name in targets:
        if name not in known_clients():
            raise failure(USAGE, f"there is no target `{name}`", hint=suggest(name, known_clients(), "targets"))
