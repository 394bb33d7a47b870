"""The `patch` overlay: applied whole or not at all."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Place, PluginLoomError, Problem, failure
from plugin_loom.base.git import Git
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import MIB, File, Tree
from plugin_loom.content.validate import MAX_SKILL, check_sizes
from plugin_loom.overlays.diff import NO_BLOB
from plugin_loom.overlays.filepatch import INVALID, FilePatch, Hunk, invalid
from plugin_loom.overlays.lineends import like, to_crlf
from plugin_loom.overlays.patchfile import read_patch

PATCH_FAILED = "patch-failed"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_INDEX_LENGTH = len(f"index {NO_BLOB}..{NO_BLOB}")


def apply_patch(git: Git, tree: Tree, data: bytes, file: str, *, origins: tuple[str, ...] = ()) -> Tree:
    """Return the tree with a patch applied. `file` names the patch in errors; `read_patch` explains `origins`."""
    try:
        return _apply(git, tree, read_patch(data, tree, origins), file)
    except PluginLoomError as failed:
        raise PluginLoomError(*(_in_file(problem, file) for problem in failed.problems)) from None


def _in_file(problem: Problem, file: str) -> Problem:
    return replace(problem, file=file) if problem.code == INVALID else problem


def _apply(git: Git, tree: Tree, changes: list[FilePatch], file: str) -> Tree:
    leaving = {change.old for change in changes if change.old != change.new and change.move != "copy"}
    _check_paths(tree, changes, leaving, file)
    originals = _originals(tree, changes)
    boms = [_unseen_bom(change, original) for change, original in zip(changes, originals, strict=True)]
    originals = [original.removeprefix(bom) for original, bom in zip(originals, boms, strict=True)]
    results = _git_apply(git, changes, originals, file)
    patched = Tree({path: entry for path, entry in tree.items() if path not in leaving})
    for change, bom, original, result in zip(changes, boms, originals, results, strict=True):
        content = _with_line_ends(change, original, result)
        if change.new:
            patched[change.new] = File.of(bom + content, executable=_is_executable(change, tree))
        elif content:
            raise _misfit(f"it deletes `{change.old}`, which has changed", Place(file, change.line))
    return patched


def _check_paths(tree: Tree, changes: list[FilePatch], leaving: set[str | None], file: str) -> None:
    seen: set[str] = set()
    for change in changes:
        at = Place(file, change.line)
        if change.path in seen:
            raise invalid(f"changes `{change.path}` twice", change.line)
        seen.add(change.path)
        if change.old and change.old not in tree:
            raise _misfit(f"it changes `{change.old}`, which the skill does not have", at)
        if change.new != change.old and change.new in tree and change.new not in leaving:
            raise _misfit(f"it adds `{change.new}`, which the skill already has", at)


def _originals(tree: Tree, changes: list[FilePatch]) -> list[bytes]:
    """Return what each change starts from. A file is read once, however often it is copied."""
    paths = {change.old for change in changes if change.old}
    contents = {path: tree[path].read() for path in paths}
    originals = [contents[change.old] if change.old else b"" for change in changes]
    if sum(map(len, originals)) > MAX_SKILL:
        raise failure("limit", f"the patch copies over {MAX_SKILL // MIB} MiB, the limit for one skill")
    return originals


def _unseen_bom(change: FilePatch, original: bytes) -> bytes:
    """Return the file's BOM if the patch does not spell it, so that it can be set aside.

    Editors hide a BOM, and the generated SKILL.md has none.
    """
    bom = codecs.BOM_UTF8
    if not change.hunks or not original.startswith(bom):
        return b""
    is_spelled = any(bom.decode("latin-1") in hunk.body for hunk in change.hunks)
    return b"" if is_spelled else bom


def _with_line_ends(change: FilePatch, original: bytes, result: bytes) -> bytes:
    if not change.hunks:
        return result
    if change.crlf and not change.old:
        return to_crlf(result)
    return like(original, result)


def _is_executable(change: FilePatch, tree: Tree) -> bool:
    if change.executable is not None:
        return change.executable
    return tree[change.old].executable if change.old else False


def _git_apply(git: Git, changes: Sequence[FilePatch], originals: Sequence[bytes], file: str) -> list[bytes]:
    """Apply the changes with git, and return the new content of each file.

    Git sees the files under numbers, so no path, mode or link from the patch reaches it or the disk.
    """
    with git.scratch() as scratch:
        script = []
        copies = {}
        for number, (change, original) in enumerate(zip(changes, originals, strict=True)):
            name = f"f{number}"
            content = to_lf(original) if change.hunks else original
            copies[change.path] = scratch / name
            copies[change.path].write_bytes(content)
            if change.hunks:
                _refuse_ambiguous(change, _lines(content), file)
                script.append(f"--- a/{name}\n+++ b/{name}\n")
                script.extend(_hunks(change))
            elif change.binary:
                script.append(f"diff --git a/{name} b/{name}\n{_as_modification(change.binary)}\n")
        if script:
            done = git.run_isolated(scratch, ["apply", "--whitespace=nowarn", "-"], "".join(script).encode("latin-1"))
            if done.status:
                raise _explain(done.stderr, changes, originals, file)
        check_sizes({path: copy.stat().st_size for path, copy in copies.items()}, "the patched copy")
        return [copy.read_bytes() for copy in copies.values()]


def _hunks(change: FilePatch) -> Iterator[str]:
    shift = 0
    for hunk in sorted(change.hunks, key=lambda hunk: hunk.start):
        yield f"{hunk.header(shift)}\n{hunk.body}"
        shift += hunk.growth


def _as_modification(binary: str) -> str:
    """Rewrite a binary hunk as a change, in which an added or deleted file is empty before or after."""
    index, _, rest = binary.partition("\n")
    without_mode = index[:_INDEX_LENGTH]
    return f"{without_mode.replace(NO_BLOB, _EMPTY_BLOB)}\n{rest}"


def _lines(content: bytes) -> list[str]:
    if not content:
        return []
    return content.decode("latin-1").removesuffix("\n").split("\n")


def _places(wanted: Sequence[str], lines: Sequence[str]) -> int:
    """Count the places in which some lines stand in a file, and stop at two."""
    needle = "\n".join(["", *wanted, ""])
    text = "\n".join(["", *lines, ""])
    first = text.find(needle)
    if first < 0:
        return 0
    return 1 if text.find(needle, first + 1) < 0 else 2


def _refuse_ambiguous(change: FilePatch, lines: list[str], file: str) -> None:
    """Refuse a hunk whose place is not certain.

    Git would take the nearest place, or without context the end of the file, which need not be the one meant.
    """
    for number, hunk in enumerate(change.hunks, 1):
        only_inserts = lines and change.new and not hunk.old
        if not hunk.has_context and (hunk.start > 1 or only_inserts):
            raise invalid("has a hunk with no unchanged lines around it to place it by", hunk.line)
        start = max(0, hunk.start - 1)
        has_moved = tuple(lines[start : start + len(hunk.old)]) != hunk.old
        if has_moved and _places(hunk.old, lines) > 1:
            reason = f"hunk {number} of `{change.path}` has moved, and fits in several places"
            raise _misfit(reason, Place(file, hunk.line))


def _explain(stderr: str, changes: Sequence[FilePatch], originals: Sequence[bytes], file: str) -> PluginLoomError:
    found = re.search(r"patch failed: f(\d+):(\d+)|f(\d+): patch does not apply", stderr)
    if not found:
        complaint = stderr.strip().removeprefix("error: ").partition(" at line")[0]
        return invalid(f"git cannot read: {complaint}")
    index = int(found[1] or found[3])
    failed_start = int(found[2]) if found[2] else None
    change = changes[index]
    shift = 0
    for number, hunk in enumerate(change.hunks, 1):
        if hunk.start == failed_start:
            reason = f"hunk {number} ({hunk.header(shift)}) does not fit `{change.path}`"
            reason += _near_miss(hunk, _lines(to_lf(originals[index])))
            return _misfit(reason, Place(file, hunk.line))
        shift += hunk.growth
    return _misfit(f"`{change.path}` is not the file that it was made for", Place(file, change.line))


def _near_miss(hunk: Hunk, lines: list[str]) -> str:
    if _places(hunk.old, lines):
        return "; its lines are there, but it is written for the very start or end of the file"
    if _places([line.strip() for line in hunk.old], [line.strip() for line in lines]):
        return "; only white space at the start or end of its lines differs"
    return ""


def _misfit(reason: str, at: Place) -> PluginLoomError:
    hint = "mend the patch, or drop it with `plugin-loom override remove SOURCE/SKILL` and capture the edit again"
    return failure(PATCH_FAILED, f"the patch `{at.file}` does not apply: {reason}", at, hint)
