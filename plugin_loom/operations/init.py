"""`init`."""

from dataclasses import replace
from pathlib import Path

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, failure, raise_errors
from plugin_loom.output.plan import authored_steps, home_block, rescue_path
from plugin_loom.pipeline.request import USAGE, Outcome, Request
from plugin_loom.pipeline.trip import start
from plugin_loom.project import splice
from plugin_loom.project.config import read_config
from plugin_loom.project.layout import CONFIG
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.sources.locator import default_id

TEMPLATE = """\
version: 1

# Git repositories of skills. `plugin-loom add OWNER/REPO` fills this in. In a source,
# `core: [a, b]` lists skills for every folder, and `catalogs: {qa: [c]}` names groups
# that `plugin-loom enable` switches on per folder.
sources: []

# The clients' folders that `plugin-loom sync` fills in every scope:
# agents, claude, gemini, loom, or {path: some/dir}.
targets: [agents, claude]
"""


def init(request: Request, source_id: str | None, repo: str | None, ref: str | None, force: bool) -> Outcome:
    if repo is None and (source_id or ref):
        raise failure(USAGE, "`--source-id` and `--ref` need `--repo`")
    check_word("--source-id", source_id)
    folder = request.project_root or request.cwd or Path()
    with start(replace(request, project_root=folder, cwd=None), writes=True, default_root=folder) as trip:
        if (trip.root / CONFIG).exists() and not force:
            raise failure("config-exists", f"there is a {CONFIG} already", Place(CONFIG), "`--force` starts a new one")
        text = TEMPLATE
        if repo is not None:
            raise_errors([*check_repo(repo), *check_ref(ref)])
            entry = {"id": source_id or default_id(repo, trip.root), "repo": repo} | ({"ref": ref} if ref else {})
            text = splice.extend(text, ("sources",), [{**entry, "core": []}])
            read_config(text)
        trip.workspace.write(CONFIG, text.encode())
        steps = list(authored_steps(trip.workspace))
        if steps and steps[0].before:
            rescue = rescue_path(trip.root, CONFIG, set())
            trip.notices.append(f"the old config goes to `{rescue}`")
            steps = [*home_block(trip.workspace), replace(steps[0], rescue=rescue)]
        return trip.write(steps)


def check_word(option: str, value: str | None) -> None:
    """An id or a catalog's name, by the config's rule."""
    if value is not None and schema.violations("config", value, "id"):
        raise failure(USAGE, f"`{option}` must be one word of letters, digits, dots, hyphens and underscores")
