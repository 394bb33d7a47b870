"""Reading a patch."""

import base64
import re
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from plugin_loom.base.errors import failure
from plugin_loom.base.regex import regex
from plugin_loom.base.text import is_binary, lines_of, to_lf, without_bom
from plugin_loom.base.trees import MIB, Tree
from plugin_loom.content.validate import MAX_FILE, MAX_SKILL, check_count
from plugin_loom.overlays.diff import CRLF_NOTE, FROM_SKILL_NOTE, NO_FILE
from plugin_loom.overlays.filepatch import FilePatch, Hunk, invalid
from plugin_loom.overlays.patchpaths import from_skill, label_depths, unquote, with_whole_names

if TYPE_CHECKING:
    from unidiff import patch as unidiff

_LONGEST_HEADER = 4096
_BINARY = regex(r"^index \w{40}\.\.\w{40}.*\nGIT binary patch\n(literal|delta) (\d{1,20})\n((?:\S+\n)*)", re.M)
"""The first hunk of a binary patch. The second one undoes the change, and is not needed."""
_EPOCH = regex(r"19(69-12-31|70-01-01)|.* 19(69|70)$")


def read_patch(data: bytes, tree: Tree, origins: tuple[str, ...]) -> list[FilePatch]:
    """Read the changes in a patch, with paths from the skill.

    `origins` are the skill's paths from its source's roots.
    """
    lines = _lines(data)
    parsed = _parse(lines)
    check_count(len(parsed), "the patch")
    starts = [file.diff_line_no or 1 for file in parsed]
    spans = pairwise([*starts, len(lines) + 1])
    changes = [_read_file(file, lines, start, stop) for file, (start, stop) in zip(parsed, spans, strict=True)]
    _refuse_strays(changes, lines)
    changes = [change for change in changes if change.changes_anything]
    if not changes:
        raise invalid("has no changes in it")
    if sum(change.binary_size for change in changes) > MAX_SKILL:
        raise failure("limit", f"the patch has over {MAX_SKILL // MIB} MiB in it, the limit for one skill")
    if FROM_SKILL_NOTE in lines:
        return from_skill(changes, tree, origins=(), depths=(1,))
    names = [(unquote(file.source_file), unquote(file.target_file)) for file in parsed]
    return from_skill(changes, tree, origins, label_depths(names))


def _lines(data: bytes) -> list[str]:
    if is_binary(data):
        raise invalid("is not UTF-8 text", hint="save it as UTF-8; PowerShell's `>` writes UTF-16")
    if b"\r@@ -" in data and b"\n@@ -" not in data:
        raise invalid("has bare carriage returns as line ends", hint="save it with LF or CRLF")
    data = without_bom(data)
    if not data.endswith(b"\n"):
        data += b"\n"
    lines = lines_of(to_lf(data).decode("latin-1"))
    for number, line in enumerate(lines, 1):
        if line.startswith("Only in ") and ": " in line:
            raise invalid("names a file without its content", number)
        # The patterns of unidiff take minutes over such a line.
        if line.startswith(("diff --git ", "Binary file")) and (len(line) > _LONGEST_HEADER or "://" in line):
            raise invalid("has a file name that is not a path", number)
    return lines


def _parse(lines: list[str]) -> "unidiff.PatchSet":
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    reached = 0

    def counted() -> Iterator[str]:
        nonlocal reached
        for line in with_whole_names(lines):
            reached += 1
            yield line

    try:
        return PatchSet(counted())
    except (UnidiffParseError, ValueError) as bad:
        if str(bad).startswith("Hunk "):
            raise invalid("has a hunk whose lines are not those that its `@@` header counts", reached) from None
        reason = str(bad).partition(":")[0].lower()
        raise invalid(f"cannot be read: {reason}", reached) from None


def _read_file(file: "unidiff.PatchedFile", lines: list[str], start: int, stop: int) -> FilePatch:
    section = "".join(lines[start - 1 : stop - 1])
    header = section.partition("\n@@ ")[0]
    hunks = tuple(_read_hunk(hunk, lines, start) for hunk in file)
    binary = _BINARY.search(header)
    if file.is_binary_file and not binary:
        raise invalid("names a binary file without its content", start)
    size = _binary_size(binary, start) if binary else 0
    if any(mode and not mode.startswith("100") for mode in (file.source_mode, file.target_mode)):
        raise invalid("changes a link or a submodule", start, "a skill holds only real files")
    old = _path(file.source_file, file.source_timestamp, is_empty=file.is_added_file)
    new = _path(file.target_file, file.target_timestamp, is_empty=file.is_removed_file)
    if not old and not new:
        raise invalid("names no file", start)
    mode = re.search(r"^new (?:file )?mode (\d+)", header, re.MULTILINE)
    move = re.search(r"^(rename|copy) from ", header, re.MULTILINE)
    return FilePatch(
        old=old,
        new=new,
        line=start,
        hunks=hunks,
        binary=binary[0] if binary else "",
        binary_size=size,
        executable=mode[1] == "100755" if mode else None,
        move=move[1] if move else None,
        crlf=start > 1 and lines[start - 2] == CRLF_NOTE,
    )


def _path(name: str, time: str | None, *, is_empty: bool) -> str | None:
    if name.strip() == NO_FILE:
        return None
    # `diff -N` marks a file that is absent by its time, the epoch.
    if is_empty and _EPOCH.match(time or ""):
        return None
    return unquote(name)


def _binary_size(binary: re.Match[str], line: int) -> int:
    method, stated, rows = binary.groups()
    size = int(stated)
    if method == "delta":
        size = max(size, _delta_result(rows, line))
    if size > MAX_FILE:
        raise failure("limit", f"the patch has a file over the limit of {MAX_FILE // MIB} MiB (line {line})")
    return size


def _delta_result(rows: str, line: int) -> int:
    """Return the size of the file that a binary delta makes, as a few bytes of delta can ask for gigabytes.

    A delta starts with the old and the new size, each in groups of 7 bits.
    """
    first_rows = rows.split("\n", 20)[:20]
    try:
        packed = base64.b85decode("".join(row[1:] for row in first_rows))
        head = zlib.decompressobj().decompress(packed, 20)
        new_size = re.findall(rb"[\x80-\xff]*[\0-\x7f]", head)[1]
    except (ValueError, IndexError, zlib.error):
        raise invalid("has a damaged binary hunk", line) from None
    return sum((byte & 0x7F) << (7 * index) for index, byte in enumerate(new_size))


def _read_hunk(hunk: "unidiff.Hunk", lines: list[str], file_line: int) -> Hunk:
    numbers = [line.diff_line_no for line in hunk if line.diff_line_no]
    header_line = numbers[0] - 1 if numbers else file_line
    if not numbers or not (hunk.added or hunk.removed):
        raise invalid("has a hunk with no changes in it", header_line)
    last = numbers[-1]
    # `\ No newline at end of file` belongs to the hunk.
    if last < len(lines) and lines[last].startswith("\\"):
        last += 1
    old = tuple(line.value.rstrip("\n") for line in hunk if line.is_context or line.is_removed)
    return Hunk(
        line=header_line,
        start=hunk.source_start,
        old=old,
        growth=hunk.added - hunk.removed,
        has_context=len(old) > hunk.removed,
        body="".join(lines[header_line:last]),
    )


def _refuse_strays(changes: list[FilePatch], lines: list[str]) -> None:
    """Refuse a changed line that is in no hunk. Git and unidiff would take it for a remark, and silently drop it."""
    ends = {hunk.line: hunk.last_line for change in changes for hunk in change.hunks}
    starts = {change.line for change in changes}
    end = 0
    in_message = True
    for number, line in enumerate(lines, 1):
        end = ends.get(number, end)
        if number <= end or _names_a_file(lines, number - 1):
            in_message = False
        elif not in_message and line.lstrip().startswith("@@"):
            raise invalid("has a hunk header that cannot be read", number)
        elif number in starts:
            in_message = False
        elif line in ("-- \n", "--\n") or line.startswith("From "):
            # `git format-patch` puts a commit's message before its changes, and a signature after them.
            in_message = True
        elif not in_message and _looks_like_a_change(line, follows_hunk=number == end + 1):
            raise invalid("has more lines in a hunk than its `@@` header counts", number)


def _names_a_file(lines: list[str], index: int) -> bool:
    """Return whether a line is one of a `---` and `+++` pair."""
    if lines[index].startswith("--- "):
        return index + 1 < len(lines) and lines[index + 1].startswith("+++ ")
    if lines[index].startswith("+++ "):
        return index > 0 and lines[index - 1].startswith("--- ")
    return False


def _looks_like_a_change(line: str, *, follows_hunk: bool) -> bool:
    if line.startswith(("+", "-")):
        return True
    return follows_hunk and line.startswith(" ") and not line.isspace()
