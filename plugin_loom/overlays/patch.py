"""The `patch` overlay: applied whole or not at all. Messages here are completed by `errors.about`."""

import re
from collections.abc import Sequence

from plugin_loom.errors import Place, PluginLoomError, failure
from plugin_loom.files import File, Tree, to_lf
from plugin_loom.git import Git
from plugin_loom.overlays.lineends import like, to_crlf
from plugin_loom.overlays.patchfile import FilePatch, Hunk, invalid, read_patch
from plugin_loom.skills.validate import check_sizes

FAILED = "patch-failed"


def apply_patch(git: Git, tree: Tree, data: bytes, file: str, origins: tuple[str, ...] = ()) -> Tree:
    changes = read_patch(data, tree, origins)
    leaving = {change.old for change in changes if change.old != change.new and change.move != "copy"}
    seen: set[str] = set()
    for change in changes:
        if change.path in seen:
            raise invalid(f"changes `{change.path}` twice (line {change.line})")
        seen.add(change.path)
        if change.old and change.old not in tree:
            raise _misfit(f"it changes `{change.old}`, which the skill does not have", Place(file, change.line))
        if change.new != change.old and change.new in tree and change.new not in leaving:
            raise _misfit(f"it adds `{change.new}`, which the skill already has", Place(file, change.line))
    originals = [tree[change.old].read() if change.old else b"" for change in changes]
    patched = {path: entry for path, entry in tree.items() if path not in leaving}
    for change, original, content in zip(changes, originals, _git_apply(git, changes, originals, file), strict=True):
        if change.hunks:
            content = to_crlf(content) if change.crlf and not change.old else like(original, content)
        if change.new:
            was_executable = bool(change.old and tree[change.old].executable)
            patched[change.new] = File.of(content, was_executable if change.executable is None else change.executable)
        elif content:
            raise _misfit(f"it deletes `{change.old}`, which has changed", Place(file, change.line))
    return patched


def _git_apply(git: Git, changes: Sequence[FilePatch], originals: Sequence[bytes], file: str) -> list[bytes]:
    """Git sees the files under numbers, so no path, mode or link from the patch reaches it or the disk."""
    with git.scratch() as scratch:
        script = []
        for number, (change, original) in enumerate(zip(changes, originals, strict=True)):
            content = to_lf(original) if change.hunks else original
            (scratch / f"f{number}").write_bytes(content)
            _refuse_ambiguous(change, content, file)
            if change.hunks:
                script += [f"--- a/f{number}\n+++ b/f{number}\n", *(hunk.text for hunk in change.hunks)]
            elif change.binary:
                script.append(f"diff --git a/f{number} b/f{number}\n{_as_modification(change.binary)}\n")
        done = (
            git.run_isolated(scratch, ["apply", "--whitespace=nowarn", "-"], "".join(script).encode("latin-1"))
            if script
            else None
        )
        if done and done.status:
            raise _explain(done.stderr, changes, originals, file)
        results = [scratch / f"f{number}" for number in range(len(changes))]
        check_sizes({change.path: path.stat().st_size for change, path in zip(changes, results, strict=True)})
        return [path.read_bytes() for path in results]


def _as_modification(binary: str) -> str:
    """To git, an added or deleted file is one that is empty before or after."""
    empty_blob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
    index, _, rest = binary.partition("\n")
    return index[:88].rstrip().replace("0" * 40, empty_blob) + "\n" + rest


def _places(hunk: Hunk, content: bytes, loosely: bool = False) -> list[int]:
    lines, wanted = content.decode("latin-1").split("\n"), list(hunk.old)
    if loosely:
        lines, wanted = ([line.strip() for line in group] for group in (lines, wanted))
    starts = (index for index, line in enumerate(lines) if wanted and line == wanted[0])
    return [index + 1 for index in starts if lines[index : index + len(wanted)] == wanted]


def _refuse_ambiguous(change: FilePatch, content: bytes, file: str) -> None:
    """Git would take the nearest place, which need not be the one meant."""
    for number, hunk in enumerate(change.hunks, 1):
        places = _places(hunk, content)
        if len(places) > 1 and hunk.start not in places:
            reason = f"hunk {number} of `{change.path}` has moved, and fits in {len(places)} places"
            raise _misfit(reason, Place(file, hunk.line))


def _explain(stderr: str, changes: Sequence[FilePatch], originals: Sequence[bytes], file: str) -> PluginLoomError:
    if not (found := re.search(r"patch failed: f(\d+):(\d+)|f(\d+): patch does not apply", stderr)):
        return invalid(f"git cannot read: {stderr.strip().removeprefix('error: ').partition(' at line')[0]}")
    index = int(found[1] or found[3])
    change = changes[index]
    for number, hunk in enumerate(change.hunks, 1):
        if hunk.start == int(found[2] or -1):
            content = to_lf(originals[index])
            reason = f"hunk {number} ({hunk.text.partition(chr(10))[0]}) does not fit `{change.path}`"
            if not _places(hunk, content) and _places(hunk, content, loosely=True):
                reason += "; only white space at the start or end of its lines differs"
            return _misfit(reason, Place(file, hunk.line))
    return _misfit(f"`{change.path}` is not the file that it was made for", Place(file, change.line))


def _misfit(reason: str, at: Place) -> PluginLoomError:
    hint = "mend the patch, or drop it with `plugin-loom override remove` and capture the edit again"
    return failure(FAILED, f"has a patch that does not apply: {reason}", at, hint)
