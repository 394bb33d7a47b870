"""The steps for the files that are generated as a whole and committed: the launcher, its list, and opencode's plugin.

Each file ends in a line with the digest of the rest. That tells a hand edit from what another commit or release wrote,
also in a clone that has no local state.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from plugin_loom.base.filenames import HOME, LAUNCH_LIST, LAUNCHER, OPENCODE_PLUGIN
from plugin_loom.base.regex import regex
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import File, sha256
from plugin_loom.components.component import Key
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output.file_steps import RescuePaths, file_step
from plugin_loom.output.step import Step
from plugin_loom.project.conflicts import has_markers
from plugin_loom.project.workspace import Workspace

_COMMENT_MARKS = {LAUNCHER: "#", LAUNCH_LIST: "#", OPENCODE_PLUGIN: "//"}
_SEAL = regex(rb"^(?:#|//) plugin-loom digest: (\w+)\n", re.MULTILINE)
_ATTRIBUTES = f"{HOME}/.gitattributes"
_LINE_ENDS = (
    b"# plugin-loom: a shell cannot read the launcher with CRLF.\n"
    b"/run text eol=lf linguist-generated\n"
    b"/run.list text eol=lf linguist-generated\n"
)


def launcher_steps(workspace: Workspace, wanted: Mapping[str, str], rescues: RescuePaths) -> Iterator[Step]:
    for path, comment_mark in _COMMENT_MARKS.items():
        found = workspace.read(path)
        new = _sealed(wanted[path], comment_mark) if path in wanted else None
        old = None if found is None else to_lf(found)
        # Git may give opencode's plugin CRLF, which does no harm there.
        if new == (old if path == OPENCODE_PLUGIN else found):
            continue
        if new is None and not is_sealed(old or b""):
            continue
        rescue = rescues.take(path) if old and _is_edited(old) else None
        for step in file_step(workspace, path, None if new is None else File.of(new), "shared"):
            yield replace(step, rescue=rescue)
    yield from _attributes_step(workspace, is_wanted=bool(wanted))


def upgrade_notices(stored: StoredLock, steps: Iterable[Step], guards: Mapping[Key, Sequence[str]]) -> Iterator[str]:
    """After an upgrade, say which PreToolUse hooks now stop a call when they cannot run."""
    if not stored.is_from_older_release or all(step.path != LAUNCHER for step in steps):
        return
    for key, names in guards.items():
        yield (
            f"the PreToolUse hooks of `{key}` ({', '.join(names)}) now stop a call if they cannot run; "
            "`optionalHooks: true` on their source lets it go ahead"
        )


def is_sealed(data: bytes) -> bool:
    """Return True if a file has our digest, and so is replaced or removed by `sync`."""
    return bool(_SEAL.search(to_lf(data)))


def _sealed(text: str, comment_mark: str) -> bytes:
    return f"{text}{comment_mark} plugin-loom digest: {_digest(text.encode())}\n".encode()


def _digest(data: bytes) -> str:
    return sha256(data)[:16]


def _is_edited(data: bytes) -> bool:
    """Return True if a file's digest is missing or wrong, unless the file has conflict markers.

    A merge of two generated files always conflicts, as their digests differ. Nobody wrote that by hand.
    """
    seal = _SEAL.search(data)
    if seal is None:
        return True
    return not has_markers(data) and seal[1].decode() != _digest(_SEAL.sub(b"", data))


def _attributes_step(workspace: Workspace, *, is_wanted: bool) -> Iterator[Step]:
    old = workspace.read(_ATTRIBUTES) or b""
    if (_LINE_ENDS in to_lf(old)) == is_wanted:
        return
    # The person's own rules come after ours, and so have the last word.
    new = _LINE_ENDS + old if is_wanted else to_lf(old).replace(_LINE_ENDS, b"")
    yield from file_step(workspace, _ATTRIBUTES, File.of(new) if new else None, "shared")
