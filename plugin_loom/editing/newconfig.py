"""Starting a project."""

from pathlib import Path

from plugin_loom.base import schema
from plugin_loom.base.errors import failure
from plugin_loom.pipeline.request import USAGE, Request
from plugin_loom.pipeline.trip import Trip
from plugin_loom.project.layout import CONFIG
from plugin_loom.project.locate import nearest

TEMPLATE = """\
version: 2

# Git repositories of skills. `plugin-loom add OWNER/REPO` fills this in. In a source,
# `core: [a, b]` lists skills for every folder, and `catalogs: {qa: [c]}` names groups
# that `plugin-loom enable` switches on per folder.
sources: []

# The clients' folders that `plugin-loom sync` fills in every scope:
# agents, claude, gemini, loom, or {path: some/dir}.
targets: [agents, claude]
"""


def new_root(request: Request) -> Path:
    """Where a project would go if there is none yet."""
    here = (request.project_root or request.cwd or Path()).resolve()
    return nearest(here, ".git") or here


def ensure_config(trip: Trip) -> None:
    if trip.workspace.read(CONFIG) is None:
        trip.workspace.write(CONFIG, TEMPLATE.encode())


def check_word(option: str, value: str | None) -> None:
    """An id or a catalog's name, by the config's rule."""
    if value is not None and schema.violations("config", value, "id"):
        raise failure(USAGE, f"`{option}` must be one word of letters, digits, dots, hyphens and underscores")
