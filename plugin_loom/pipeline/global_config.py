"""The user's own config as a project: its root, and what it cannot have."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plugin_loom.base.errors import NOWHERE, Place, Problem, error, failure, warning
from plugin_loom.base.filenames import CONFIG, HOME, LOCAL_SKILLS, LOCK, OVERRIDES, STAMP, STATE
from plugin_loom.base.mounts import MountedRoot
from plugin_loom.base.trees import sha256
from plugin_loom.clients.connection import needs_launcher
from plugin_loom.clients.entries import USER_HOME
from plugin_loom.clients.known import known_clients, known_user_paths
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.server import SERVER
from plugin_loom.project.scopes import Project
from plugin_loom.project.user import config_folder, home_folder, state_folder

NOT_GLOBAL = "not-global"
_NO_SCOPES = "what is global applies in every folder"


def global_root() -> MountedRoot:
    """Return the config's folder. All that is generated is mounted from elsewhere, to keep it out of dotfiles."""
    config = config_folder()
    state = state_folder()
    paths = known_user_paths()
    mounts = {path: config / path for path in (CONFIG, LOCK, OVERRIDES, LOCAL_SKILLS)}
    mounts |= {HOME: state, USER_HOME: home_folder()}
    mounts |= {path.spelled: path.place for path in paths}
    folders = [user for client in known_clients().values() for user in client.user_folders]
    moved = sorted({str(user.path.place) for user in folders if user.path.is_moved})
    if moved:
        # What was written for one profile of a client says nothing of who wrote the files in another.
        profile = sha256(os.fsencode("\0".join(moved)))[:12]
        mounts |= {path: state / f"{Path(path).stem}-{profile}.json" for path in (STATE, STAMP)}
    return MountedRoot.of(config, mounts)


def locate_global(*, may_be_new: bool) -> MountedRoot:
    root = global_root()
    if not may_be_new and not (root / CONFIG).exists():
        hint = "start one with `plugin-loom add OWNER/REPO` or `plugin-loom init`"
        raise failure("config-missing", f"there is no global config in `{config_folder()}`", hint=hint)
    return root


@contextmanager
def existing(root: Path) -> Iterator[None]:
    """Make the root, as it must exist to be locked. Afterwards remove the new folders that stayed empty."""
    missing = [folder for folder in (root, *root.parents) if not folder.exists()]
    missing += [folder for folder in (root / HOME).parents if not folder.exists()]
    root.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for folder in sorted(missing, key=lambda folder: -len(folder.parts)):
            with suppress(OSError):
                folder.rmdir()


def scope_refusal(what: str, at: Place = NOWHERE) -> Problem:
    hint = "select the skills in `core`; to switch them on by folder, use a project"
    return error(NOT_GLOBAL, f"the global config cannot have {what}: {_NO_SCOPES}", at, hint)


def refusals(project: Project, resolution: Resolution) -> Iterator[Problem]:
    """Report what the global config has and cannot have."""
    config = project.config
    for key, component in resolution.components.items():
        if key.kind is SERVER and needs_launcher(component):
            message = f"{key.subject} cannot be global: it needs a working folder, or files of its plugin or project"
            hint = "give absolute paths and no `cwd`, or add it to the projects that need it"
            yield error(NOT_GLOBAL, message, hint=hint).about(key)
        elif key.kind.may_be_global and key.kind.plugin_files(component):
            message = f"{key.subject} names files of its plugin, which it finds only in a project"
            yield warning(NOT_GLOBAL, message, hint="add it to the projects that need it").about(key)
    for source in config.sources.values():
        if source.catalogs:
            yield scope_refusal(f"the catalogs of `{source.id}`", source.at)
        for key, at in source.selected.items():
            if not key.kind.may_be_global:
                message = f"{key.subject} cannot be global: it would run in every project, whether trusted or not"
                yield error(NOT_GLOBAL, message, at, "add it to the projects that need it")
    for scope in project.scopes.keys() - {"."}:
        yield scope_refusal(f"the scope `{scope}`")
    if config.commit_targets:
        message = "the global config cannot have `commitTargets`: its targets are outside its folder"
        yield error(NOT_GLOBAL, message, Place(CONFIG), "commit the config and the lock, and sync on each machine")
    for target in config.targets:
        if target.name and not known_clients()[target.name].user_folders:
            message = f"the target `{target.name}` gets nothing, as it is not known to read a user-level folder"
            yield warning(NOT_GLOBAL, message, target.at, "drop it, or give `{path: ~/FOLDER}`").about(target.name)
