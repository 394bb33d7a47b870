"""Where the user's own config and its working files are."""

import os
from pathlib import Path

from plugin_loom.base.errors import failure
from plugin_loom.base.filenames import CONFIG

_NAME = "plugin-loom"


def home_folder() -> Path:
    """Return the home folder. Unlike `Path.home`, this does not fail for a user who has none, as in a container."""
    return Path(os.path.expanduser("~")).resolve()


def folder_in(variable: str) -> Path | None:
    """Return the folder that an environment variable names, or None.

    A relative path would lead somewhere else from each working folder, so it counts as not set.
    """
    folder = Path(os.path.expanduser(os.environ.get(variable, "")))
    return folder if folder.is_absolute() else None


def config_folder() -> Path:
    """Return the folder for what the user writes and would take to another machine."""
    on_windows = folder_in("APPDATA") if os.name == "nt" else None
    return (folder_in("XDG_CONFIG_HOME") or on_windows or home_folder() / ".config") / _NAME


def state_folder() -> Path:
    """Return the folder for what a project keeps out of git: the cache, the package, rescued edits and links."""
    on_windows = folder_in("LOCALAPPDATA") if os.name == "nt" else None
    return (folder_in("XDG_STATE_HOME") or on_windows or home_folder() / ".local" / "state") / _NAME


def refuse_as_project(root: Path) -> None:
    """Refuse the global config's folder as a project, and refuse to start a project in the home folder.

    A project there would write to the clients' user-level folders, and take in every folder below.
    """
    if root == config_folder().resolve():
        raise failure("not-a-project", f"`{root}` holds the global config", hint="run the command with `--global`")
    if root == home_folder() and not (root / CONFIG).exists():
        hint = "for skills in every project, give `--global`; otherwise run it in a project's folder"
        raise failure("not-a-project", "the home folder is not a project", hint=hint)
