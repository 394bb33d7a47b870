"""Finding a source, or one entry of it, only to look at it, whether or not the project has it."""

import os
from difflib import get_close_matches
from pathlib import Path

from plugin_loom.base.regex import regex
from plugin_loom.components.component import Kind
from plugin_loom.content.names import slug
from plugin_loom.editing.new_config import ensure_config
from plugin_loom.editing.offer import OpenSource, open_source
from plugin_loom.editing.sources import SourceRequest
from plugin_loom.kinds.known import KINDS
from plugin_loom.pipeline.session import Session
from plugin_loom.project.groups import PLUGIN_PREFIX
from plugin_loom.project.remote import is_url

_PREFIXES = [PLUGIN_PREFIX, *(kind.prefix for kind in KINDS if kind.prefix)]
_WITH_PATH = regex(rf"(.+?)/((?:{'|'.join(_PREFIXES)}).+|\./.+)")
_ON_GITHUB = regex(r"(?P<host>https://github\.com/|github:)?(?P<owner>\w[\w-]*)/[\w.-]+(#[^/]+)?")


def look_at(session: Session, typed: str) -> OpenSource:
    """Open any source that `add` would take. The edits to the config stay in memory."""
    ensure_config(session)
    return open_source(session, SourceRequest(typed, may_number_id=True))


def entry_by_path(kind: Kind, path: str) -> str:
    """Spell an entry by its path, because its name is ambiguous.

    A prefix or `./` marks where the source ends and the path begins.
    """
    if path == ".":
        return path
    return (kind.prefix or "./") + path


def source_and_entry(typed: str) -> tuple[str, str]:
    """Split `SOURCE/ENTRY`. Either part may have slashes in it."""
    with_path = _WITH_PATH.fullmatch(typed)
    if with_path:
        return with_path[1], with_path[2]
    source, _, entry = typed.rpartition("/")
    return source, entry


def is_whole_source(session: Session, typed: str) -> bool:
    """Return whether the words are a source by itself, and cannot be read as `SOURCE/ENTRY`."""
    sources = session.config_file.load().sources
    start = session.request.cwd or Path.cwd()
    if typed in sources or os.path.exists(start / os.path.expanduser(typed) / ".git"):
        return True
    on_github = _ON_GITHUB.fullmatch(typed)
    if not on_github:
        return is_url(typed) and typed.endswith(".git")
    owner = on_github["owner"]
    if on_github["host"]:
        return True
    if owner in sources or os.path.exists(start / owner):
        return False
    # A mistyped id is no reason to contact GitHub.
    return slug(typed) in sources or not get_close_matches(owner, sources, cutoff=0.8)
