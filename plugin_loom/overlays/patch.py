"""The `patch` overlay: applied whole or not at all."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.git import Git
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.validate import MAX_SKILL, check_sizes
from plugin_loom.overlays.lineends import like, to_crlf
from plugin_loom.overlays.patchfile import INVALID, FilePatch, invalid, read_patch

PATCH_FAILED = "patch-failed"


def apply_patch(git: Git, tree: Tree, data: bytes, file: str, *, origins: tuple[str, ...] = ()) -> Tree:
    try:
        return _apply(git, tree, read_patch(data, tree, origins), file)
    except PluginLoomError as failed:
        raise PluginLoomError(*(replace(p, file=file) if p.code == INVALID else p for p in failed.problems)) from None


def _apply(git: Git, tree: Tree, changes: list[FilePatch], file: str) -> Tree:
    leaving = {change.old for change in changes if change.old != change.new and change.move != "copy"}
    seen: set[str] = set()
    for change in changes:
        if change.path in seen:
            raise invalid(f"changes `{change.path}` twice", change.line)
        seen.add(change.path)
        if change.old and change.old not in tree:
            raise _misfit(f"it changes `{change.old}`, which the skill does not have", Place(file, change.line))
        if change.new != change.old and change.new in tree and change.new not in leaving:
            raise _misfit(f"it adds `{change.new}`, which the skill already has", Place(file, change.line))
    contents = {path: tree[path].read() for path in {change.old for change in changes} if path}
    originals = [contents.get(change.old or "", b"") for change in changes]
    if sum(map(len, originals)) > MAX_SKILL:
        raise failure("limit", f"the patch copies over {MAX_SKILL >> 20} MiB, the limit for one skill")
    boms = [_unseen_bom(change, original) for change, original in zip(changes, originals, strict=True)]
    originals = [original.removeprefix(bom) for original, bom in zip(originals, boms, strict=True)]
    patched = Tree({path: entry for path, entry in tree.items() if path not in leaving})
    results = _git_apply(git, changes, originals, file)
    for change, bom, original, content in zip(changes, boms, originals, results, strict=True):
        if change.hunks:
            content = to_crlf(content) if change.crlf and not change.old else like(original, content)
        if change.new:
            was_executable = bool(change.old and tree[change.old].executable)
            executable = was_executable if change.executable is None else change.executable
            patched[change.new] = File.of(bom + content, executable)
        elif content:
            raise _misfit(f"it deletes `{change.old}`, which has changed", Place(file, change.line))
    return patched


def _unseen_bom(change: FilePatch, original: bytes) -> bytes:
    """Editors hide a BOM, and the generated SKILL.md has none, so a patch need not spell it."""
    bom = codecs.BOM_UTF8
    spelled = not change.hunks or any(bom.decode("latin-1") in hunk.body for hunk in change.hunks)
    return bom if original.startswith(bom) and not spelled else b""


def _git_apply(git: Git, changes: Sequence[FilePatch], originals: Sequence[bytes], file: str) -> list[bytes]:
    """Git sees the files under numbers, so no path, mode or link from the patch reaches it or the disk."""
    with git.scratch() as scratch:
        script = []
        for number, (change, original) in enumerate(zip(changes, originals, strict=True)):
            content = to_lf(original) if change.hunks else original
            (scratch / f"f{number}").write_bytes(content)
            if change.hunks:
                _refuse_ambiguous(change, _lines(content), file)
                script += [f"--- a/f{number}\n+++ b/f{number}\n", *_hunks(change)]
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
        check_sizes(
            {change.path: path.stat().st_size for change, path in zip(changes, results, strict=True)},
            "the patched copy",
        )
        return [path.read_bytes() for path in results]


def _hunks(change: FilePatch) -> Iterator[str]:
    shift = 0
    for hunk in sorted(change.hunks, key=lambda hunk: hunk.start):
        yield f"{hunk.header(shift)}\n{hunk.body}"
        shift += hunk.growth


def _as_modification(binary: str) -> str:
    """To git, an added or deleted file is one that is empty before or after."""
    empty_blob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
    index, _, rest = binary.partition("\n")
    return index[:88].rstrip().replace("0" * 40, empty_blob) + "\n" + rest


def _lines(content: bytes) -> list[str]:
    return content.decode("latin-1").removesuffix("\n").split("\n") if content else []


def _places(wanted: Sequence[str], lines: Sequence[str]) -> int:
    """In how many places some lines stand in a file, counting no further than two."""
    needle, text = ("\n".join(["", *group, ""]) for group in (wanted, lines))
    return 0 if (first := text.find(needle)) < 0 else 1 + (text.find(needle, first + 1) >= 0)


def _refuse_ambiguous(change: FilePatch, lines: list[str], file: str) -> None:
    """Git would take the nearest place, or without context the end of the file, which need not be the one meant."""
    for number, hunk in enumerate(change.hunks, 1):
        at, start = Place(file, hunk.line), max(0, hunk.start - 1)
        if not hunk.has_context and (hunk.start > 1 or (lines and change.new and not hunk.old)):
            raise invalid("has a hunk with no unchanged lines around it to place it by", hunk.line)
        if tuple(lines[start : start + len(hunk.old)]) != hunk.old and _places(hunk.old, lines) > 1:
            raise _misfit(f"hunk {number} of `{change.path}` has moved, and fits in several places", at)


def _explain(stderr: str, changes: Sequence[FilePatch], originals: Sequence[bytes], file: str) -> PluginLoomError:
    if not (found := re.search(r"patch failed: f(\d+):(\d+)|f(\d+): patch does not apply", stderr)):
        return invalid(f"git cannot read: {stderr.strip().removeprefix('error: ').partition(' at line')[0]}")
    index = int(found[1] or found[3])
    change = changes[index]
    for number, hunk in enumerate(change.hunks, 1):
        if hunk.start == int(found[2] or -1):
            lines, shift = _lines(to_lf(originals[index])), sum(other.growth for other in change.hunks[: number - 1])
            reason = f"hunk {number} ({hunk.header(shift)}) does not fit `{change.path}`"
            if _places(hunk.old, lines):
                reason += "; its lines are there, but it is written for the very start or end of the file"
            elif _places([line.strip() for line in hunk.old], [line.strip() for line in lines]):
                reason += "; only white space at the start or end of its lines differs"
            return _misfit(reason, Place(file, hunk.line))
    return _misfit(f"`{change.path}` is not the file that it was made for", Place(file, change.line))


def _misfit(reason: str, at: Place) -> PluginLoomError:
    hint = "mend the patch, or drop it with `plugin-loom override remove` and capture the edit again"
    return failure(PATCH_FAILED, f"the patch `{at.file}` does not apply: {reason}", at, hint)
