"""Telling a server that a folder source or an export only holds from a server that someone has put there to use."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from plugin_loom.base.regex import regex
from plugin_loom.clients.package import IN_FOLDER
from plugin_loom.components.component import Component
from plugin_loom.kinds.server_entry import launch_line

_PLUGIN_ROOT = regex(r"\$\{\w*PLUGIN_ROOT\}(/servers/[^/\s]+)?")
"""Each client has its own variable for a plugin's root, and an export has a folder there for each server's files."""
_IN_FOLDER = regex(rf"^{re.escape(' '.join(IN_FOLDER))} \S+ ")


def is_packaged_server(entry: Mapping[str, Any], locked: Iterable[Component]) -> bool:
    """Return True if an entry is the same as a locked server, or can start only as a part of a plugin."""
    # The launch line shows only the command of such an entry, and a client may take its URL.
    if "command" in entry and "url" in entry:
        return False
    program_and_script = _IN_FOLDER.sub("", launch_line(entry)).split()[:2]
    if any(map(_PLUGIN_ROOT.match, program_and_script)):
        return True
    return any(_is_same(entry, server.config) for server in locked)


def _plain_line(entry: Mapping[str, Any]) -> str:
    """Return a server's command or URL, without what an export changes in it."""
    line = _IN_FOLDER.sub("", launch_line(entry))
    return _PLUGIN_ROOT.sub(".", line)


def _is_same(entry: Mapping[str, Any], locked: Mapping[str, Any]) -> bool:
    if _plain_line(entry) != _plain_line(locked):
        return False
    env = entry.get("env", {})
    return isinstance(env, dict) and all(name in locked.get("env", ()) or "PLUGIN_" in name for name in env)
