"""Taking the entries of moved servers and hooks out of the clients' files. Every other byte stays."""

from collections import defaultdict
from collections.abc import Sequence

from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.paths import real
from plugin_loom.base.text import has_conflict
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.operations.import_.project.moving import Moving, cannot_move
from plugin_loom.output.client_file_text import ClientFileText
from plugin_loom.project.workspace import Workspace

_NOTHING_BUT_A_VERSION = '{"version": 1}'
"""What is left of a file of Copilot's or Cursor's hooks."""


def take_entries_out(workspace: Workspace, movers: Sequence[Moving]) -> dict[Moving, Problem]:
    """Edit the files, and return why some components have to stay."""
    faults = {}
    for mover in movers:
        by_path = defaultdict(list)
        for copy in mover.copies:
            if copy.entry:
                by_path[real(workspace.root, copy.path) or copy.path].append(copy.entry)
        try:
            for path, entries in by_path.items():
                _take_out(workspace, path, entries)
        except PluginLoomError as failed:
            faults[mover] = failed.problems[0]
    return faults


def _take_out(workspace: Workspace, path: str, entries: Sequence[ClientEntry]) -> None:
    text = workspace.text(path)
    if text is None or has_conflict(text) or real(workspace.root, path) is None:
        raise cannot_move(f"`{path}` is not checked out, has a merge conflict, or is a link out of the project")
    old = ClientFileText(path, text)
    going = [held for held in old.entries if held.entry in entries]
    if any(held.saved for held in going):
        raise cannot_move(f"its entry in `{path}` holds approvals that the client saved")
    new = old.edited([], going).pruned((held.entry.container for held in going), ())
    if new.comments != old.comments:
        raise cannot_move(f"its entry in `{path}` has a comment, which would be lost", "move the comment out of it")
    workspace.write_text(path, new.text)
    if new.is_only(_NOTHING_BUT_A_VERSION):
        workspace.emptied.add(path)
