"""Whether pre-commit has put unstaged edits aside while it runs a hook.

It leaves ignored files alone, so the output then belongs to a project that is not on disk. It tells a hook nothing of
this, but keeps the edits in its store, as `patch<time>-<process id>`.
"""

import os
import re
import time
from pathlib import Path

from plugin_loom.base.filenames import AGENT_FILE, CONFIG, HOME, LOCK
from plugin_loom.project.config import Config
from plugin_loom.project.reader import authored_paths
from plugin_loom.project.repository import paths_if_applies

_LONGEST_RUN = 3600
"""The most seconds that a run of pre-commit is taken to last.

Patches are never deleted, and process ids come round again.
"""


def has_stashed_edits(root: Path, config: Config) -> bool:
    """Return True if pre-commit has put aside edits to any of the files that a sync reads."""
    if os.environ.get("PRE_COMMIT") != "1":
        return False
    inputs = [AGENT_FILE, CONFIG, LOCK, HOME, *authored_paths(config)]
    patches = filter(_is_in_use, _store().glob("patch*"))
    paths = [path for patch in patches for path in paths_if_applies(root, patch)]
    return any(f"/{name}/" in f"/{path}/" for name in inputs for path in paths)


def _store() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PRE_COMMIT_HOME") or f"{cache}/pre-commit").absolute()


def _is_in_use(patch: Path) -> bool:
    name = re.fullmatch(r"patch(\d+)-(\d{1,9})", patch.name)
    if name is None or time.time() - int(name[1]) > _LONGEST_RUN:
        return False
    # On Windows, the only way to ask after a process with `os.kill` would end it.
    return os.name == "nt" or _is_running(int(name[2]))


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True
