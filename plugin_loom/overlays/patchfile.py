"""Reading a patch. Messages here are completed by `errors.about`."""

import codecs
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from plugin_loom.errors import PluginLoomError, failure
from plugin_loom.files import Tree, is_safe, lines_of, to_lf
from plugin_loom.overlays.diff import CRLF_NOTE
from plugin_loom.skills.validate import MAX_FILE, check_count

if TYPE_CHECKING:
    from unidiff import patch as unidiff

_REMAKE = "make it with `plugin-loom override patch`, `git diff --binary` or `diff -ruN`"


@dataclass(frozen=True)
class Hunk:
    line: int
    """Where its header stands in the patch."""
    start: int
    old: tuple[str, ...]
    text: str


@dataclass(frozen=True)
class FilePatch:
    """The change to one file. Text is Latin-1, which stands for any bytes; paths are UTF-8."""

    old: str | None
    new: str | None
    line: int
    hunks: tuple[Hunk, ...]
    binary: str
    executable: bool | None
    move: str | None
    """`rename` or `copy`."""
    crlf: bool

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def invalid(reason: str, hint: str = _REMAKE) -> PluginLoomError:
    return failure("patch-invalid", f"has a patch that {reason}", hint=hint)


def read_patch(data: bytes, tree: Tree, origins: tuple[str, ...]) -> list[FilePatch]:
    """The changes in a patch, with paths from the skill. `origins` are the skill's paths from its source's roots."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise invalid("is UTF-16, as PowerShell's `>` writes it", "save it as UTF-8")
    lines = lines_of(to_lf(data.removeprefix(codecs.BOM_UTF8) + b"\n" * (not data.endswith(b"\n"))).decode("latin-1"))
    try:
        parsed = PatchSet([re.sub(r"^(diff --git .*\S)[ \t]+$", r"\1", line) for line in lines])
    except (UnidiffParseError, ValueError) as bad:
        raise invalid(f"cannot be read: {str(bad).strip()[:200]}") from None
    for number, line in enumerate(lines, 1):
        if line.startswith("Only in "):
            raise invalid(f"names a file without its content (line {number})")
    check_count(len(parsed))
    starts = [file.diff_line_no or 1 for file in parsed] + [len(lines) + 1]
    changes = [_read_file(file, lines, starts[index], starts[index + 1]) for index, file in enumerate(parsed)]
    changes = [c for c in changes if c.hunks or c.binary or c.move or c.executable is not None or not (c.old and c.new)]
    if not changes:
        raise invalid("has no changes in it")
    return _from_skill(changes, tree, origins)


def _read_file(file: "unidiff.PatchedFile", lines: list[str], start: int, stop: int) -> FilePatch:
    section = "".join(lines[start - 1 : stop - 1])
    header = section.partition("\n@@ ")[0]
    hunks = tuple(_read_hunk(hunk, lines) for hunk in file)
    binary = re.search(
        r"^index \w{40}\.\.\w{40}.*\nGIT binary patch\n((literal|delta) \d+\n(\S+\n)*\n?)+", header, re.M
    )
    if file.is_binary_file and not binary:
        raise invalid(f"names a binary file without its content (line {start})")
    if binary and any(len(size) > 12 or int(size) > MAX_FILE for size in re.findall(r"^\w+ (\d+)$", binary[0], re.M)):
        raise failure("limit", f"has a patch with a file over the limit of {MAX_FILE >> 20} MiB (line {start})")
    if any(mode and not mode.startswith("100") for mode in (file.source_mode, file.target_mode)):
        raise invalid(f"changes a link or a submodule (line {start})", "a skill holds only real files")
    mode = re.search(r"^new (?:file )?mode (\d+)", header, re.MULTILINE)
    move = re.search(r"^(rename|copy) from ", header, re.MULTILINE)
    # `diff -N` marks a file that is absent by its time, the epoch.
    old, new = (
        None
        if name.strip() == "/dev/null" or (empty and re.match(r"19(69-12-31|70-01-01)|.* 19(69|70)$", time or ""))
        else _unquote(name)
        for name, time, empty in (
            (file.source_file, file.source_timestamp, file.is_added_file),
            (file.target_file, file.target_timestamp, file.is_removed_file),
        )
    )
    if not old and not new:
        raise invalid(f"names no file (line {start})")
    executable = mode[1] == "100755" if mode else None
    crlf = start > 1 and lines[start - 2] == CRLF_NOTE
    return FilePatch(old, new, start, hunks, binary[0] if binary else "", executable, move[1] if move else None, crlf)


def _read_hunk(hunk: "unidiff.Hunk", lines: list[str]) -> Hunk:
    numbers = [line.diff_line_no for line in hunk if line.diff_line_no]
    if not numbers or not (hunk.added or hunk.removed):
        raise invalid("has a hunk with no changes in it")
    last = numbers[-1] + "".join(lines[numbers[-1] :][:1]).startswith("\\")
    # Git would drop such lines without a word.
    after = "".join(lines[last : last + 2])
    if re.match(r"\n?[-+]| +\S", after) and not re.match(r"\n?--- |-- ?\n", after):
        raise invalid(f"has more lines in a hunk than its `@@` header counts (line {last + 1})")
    old = tuple(line.value.rstrip("\n") for line in hunk if line.is_context or line.is_removed)
    header = f"@@ -{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length} @@\n"
    return Hunk(numbers[0] - 1, hunk.source_start, old, header + "".join(lines[numbers[0] - 1 : last]))


def _unquote(name: str) -> str:
    name = name.rstrip(" ")
    try:
        if name.startswith('"') and name.endswith('"'):
            name = name[1:-1].encode("latin-1").decode("unicode_escape")
        return name.encode("latin-1").decode()
    except UnicodeError:
        raise invalid("has a file name that is not UTF-8") from None


def _from_skill(changes: list[FilePatch], tree: Tree, origins: tuple[str, ...]) -> list[FilePatch]:
    """Try each way of reading the paths, and take the first under which most of the changed files exist."""
    for change in changes:
        for path in filter(None, (change.old, change.new)):
            if not is_safe(path.removeprefix("./")):
                raise invalid(
                    f"reaches outside the skill: `{path}` (line {change.line})", "use paths such as `a/SKILL.md`"
                )
    prefixes = [f"{origin}/" for origin in origins if origin] + [""]
    labelled = all(c.old.partition("/")[0] != c.new.partition("/")[0] if c.old and c.new else True for c in changes)
    readings = [
        [_reread(change, depth, prefix, tree) for change in changes]
        for depth in ((1, 0, 2) if labelled else (0, 1))
        for prefix in prefixes
    ]
    usable = [reading for reading in readings if all(reading)]
    if not usable:
        raise invalid("has paths that lead neither from the skill nor from its source's root")
    best = max(usable, key=lambda reading: sum(change.old in tree for change in reading if change))
    return [change for change in best if change]


def _reread(change: FilePatch, depth: int, prefix: str, tree: Tree) -> FilePatch | None:
    paths = []
    for path in (change.old, change.new):
        rest = path and "/".join(path.split("/")[depth:]).removeprefix("./")
        if path and not (rest and rest.startswith(prefix)):
            return None
        paths.append(rest and rest.removeprefix(prefix))
    old, new = paths
    if old and new and not change.move:
        # `diff -u SKILL.md.orig SKILL.md` and `diff -u SKILL.md mine.md` both change SKILL.md.
        old = new = new if new in tree or old not in tree else old
    return replace(change, old=old, new=new)
