"""Reading a patch."""

import base64
import codecs
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.paths import is_safe
from plugin_loom.base.text import lines_of, to_lf
from plugin_loom.base.trees import Tree
from plugin_loom.components.validate import MAX_FILE, MAX_SKILL, check_count
from plugin_loom.overlays.diff import CRLF_NOTE, FROM_SKILL_NOTE

if TYPE_CHECKING:
    from unidiff import patch as unidiff

INVALID = "patch-invalid"
_REMAKE = "make it with `plugin-loom override patch`, `git diff --binary` or `diff -ruN`"
_LONGEST_HEADER = 4096
_MOVE = re.compile(r"(?:(?:old mode|new mode|similarity) .*\n)*(rename|copy) from (.*)\n\1 to (.*)")
_SPACE = "\u2423"


@dataclass(frozen=True)
class Hunk:
    line: int
    """Where its header stands in the patch."""
    start: int
    old: tuple[str, ...]
    growth: int
    has_context: bool
    body: str

    def header(self, shift: int = 0) -> str:
        """Git looks for a hunk at its new start, which a hand edit above it leaves wrong."""
        size = len(self.old) + self.growth
        start = max(0, self.start + shift + (not self.old) - (not size))
        return f"@@ -{self.start},{len(self.old)} +{start},{size} @@"


@dataclass(frozen=True)
class FilePatch:
    """The change to one file. Text is Latin-1, which stands for any bytes; paths are UTF-8."""

    old: str | None
    new: str | None
    line: int
    hunks: tuple[Hunk, ...]
    binary: str
    binary_size: int
    executable: bool | None
    move: str | None
    """`rename` or `copy`."""
    crlf: bool

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def invalid(reason: str, line: int | None = None, hint: str = _REMAKE) -> PluginLoomError:
    """`apply_patch` adds the file to the line."""
    return failure(INVALID, f"the patch {reason}", Place(None, line), hint)


def read_patch(data: bytes, tree: Tree, origins: tuple[str, ...]) -> list[FilePatch]:
    """The changes in a patch, with paths from the skill. `origins` are the skill's paths from its source's roots."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise invalid("is UTF-16, as PowerShell's `>` writes it", hint="save it as UTF-8")
    if b"\r@@ -" in data and b"\n@@ -" not in data:
        raise invalid("has bare carriage returns as line ends", hint="save it with LF or CRLF")
    lines = lines_of(to_lf(data.removeprefix(codecs.BOM_UTF8) + b"\n" * (not data.endswith(b"\n"))).decode("latin-1"))
    for number, line in enumerate(lines, 1):
        if line.startswith("Only in ") and ": " in line:
            raise invalid("names a file without its content", number)
        # The patterns of unidiff take minutes over such a line.
        if line.startswith(("diff --git ", "Binary file")) and (len(line) > _LONGEST_HEADER or "://" in line):
            raise invalid("has a file name that is not a path", number)
    reached = 0

    def counted() -> Iterator[str]:
        nonlocal reached
        for line in _with_whole_names(lines):
            reached += 1
            yield line

    try:
        parsed = PatchSet(counted())
    except (UnidiffParseError, ValueError) as bad:
        if str(bad).startswith("Hunk "):
            raise invalid("has a hunk whose lines are not those that its `@@` header counts", reached) from None
        raise invalid(f"cannot be read: {str(bad).partition(':')[0].lower()}", reached) from None
    check_count(len(parsed), "the patch")
    starts = [file.diff_line_no or 1 for file in parsed] + [len(lines) + 1]
    changes = [_read_file(file, lines, starts[index], starts[index + 1]) for index, file in enumerate(parsed)]
    _refuse_strays(changes, lines)
    changes = [c for c in changes if c.hunks or c.binary or c.move or c.executable is not None or not (c.old and c.new)]
    if not changes:
        raise invalid("has no changes in it")
    if sum(change.binary_size for change in changes) > MAX_SKILL:
        raise failure("limit", f"the patch has over {MAX_SKILL >> 20} MiB in it, the limit for one skill")
    if FROM_SKILL_NOTE in lines:
        return _from_skill(changes, tree, (), (1,))
    return _from_skill(changes, tree, origins, _depths(parsed))


def _with_whole_names(lines: list[str]) -> Iterator[str]:
    """Unidiff splits `diff --git x y x y` at the last space, so spaces in a name get a stand-in from beyond Latin-1."""
    names: dict[str, str] = {}
    for index, line in enumerate(lines):
        if line.startswith("diff --git "):
            both = line.removeprefix("diff --git ").rstrip(" \t\n")
            # The two names are equally long, unless the lines below say otherwise.
            moved = _MOVE.match("".join(lines[index + 1 : index + 6]))
            middle = (len(both) + (len(moved[2]) - len(moved[3]) if moved else 0)) // 2
            old, new = both[:middle], both[middle + 1 :]
            fits = both == f"{old} {new}" and (moved or old[2:] == new[2:])
            names = {new: new.replace(" ", _SPACE)} if fits else {}
            line = f"diff --git {old.replace(' ', _SPACE)} {names[new]}\n" if names else f"diff --git {both}\n"
        elif line.startswith("+++ ") and (name := line[4:].rstrip(" \t\n")) in names:
            line = f"+++ {names[name]}\n"
        yield line


def _read_file(file: "unidiff.PatchedFile", lines: list[str], start: int, stop: int) -> FilePatch:
    section = "".join(lines[start - 1 : stop - 1])
    header = section.partition("\n@@ ")[0]
    hunks = tuple(_read_hunk(hunk, lines, start) for hunk in file)
    # The hunk that undoes the change follows, and is not needed.
    binary = re.search(
        r"^index \w{40}\.\.\w{40}.*\nGIT binary patch\n(literal|delta) (\d{1,20})\n((?:\S+\n)*)", header, re.M
    )
    if file.is_binary_file and not binary:
        raise invalid("names a binary file without its content", start)
    size = max(int(binary[2]), _delta_result(binary[3], start) if binary[1] == "delta" else 0) if binary else 0
    if size > MAX_FILE:
        raise failure("limit", f"the patch has a file over the limit of {MAX_FILE >> 20} MiB (line {start})")
    if any(mode and not mode.startswith("100") for mode in (file.source_mode, file.target_mode)):
        raise invalid("changes a link or a submodule", start, "a skill holds only real files")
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
        raise invalid("names no file", start)
    executable = mode[1] == "100755" if mode else None
    crlf = start > 1 and lines[start - 2] == CRLF_NOTE
    return FilePatch(old, new, start, hunks, binary[0] if binary else "", size, executable, move and move[1], crlf)


def _delta_result(rows: str, line: int) -> int:
    """A few bytes of delta can ask for gigabytes. It starts with the old and the new size, in groups of 7 bits."""
    try:
        packed = base64.b85decode("".join(row[1:] for row in rows.split("\n", 20)[:20]))
        sizes = re.findall(rb"[\x80-\xff]*[\0-\x7f]", zlib.decompressobj().decompress(packed, 20))
        return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(sizes[1]))
    except (ValueError, IndexError, zlib.error):
        raise invalid("has a damaged binary hunk", line) from None


def _read_hunk(hunk: "unidiff.Hunk", lines: list[str], file_line: int) -> Hunk:
    numbers = [line.diff_line_no for line in hunk if line.diff_line_no]
    if not numbers or not (hunk.added or hunk.removed):
        raise invalid("has a hunk with no changes in it", numbers[0] - 1 if numbers else file_line)
    last = numbers[-1] + "".join(lines[numbers[-1] : numbers[-1] + 1]).startswith("\\")
    old = tuple(line.value.rstrip("\n") for line in hunk if line.is_context or line.is_removed)
    body = "".join(lines[numbers[0] - 1 : last])
    return Hunk(numbers[0] - 1, hunk.source_start, old, hunk.added - hunk.removed, len(old) > hunk.removed, body)


def _refuse_strays(changes: list[FilePatch], lines: list[str]) -> None:
    """Git and unidiff both take a change that is in no hunk for a remark, and drop it without a word."""
    ends = {hunk.line: hunk.line + hunk.body.count("\n") for change in changes for hunk in change.hunks}
    starts = {change.line for change in changes}
    end, in_message = 0, True
    for number, line in enumerate(lines, 1):
        end = ends.get(number, end)
        pair = "".join(lines[number - 1 - line.startswith("+") : number + 1])
        if number <= end or (line.startswith(("--- ", "+++ ")) and re.match(r"--- .*\n\+\+\+ ", pair)):
            in_message = False
        elif not in_message and line.lstrip().startswith("@@"):
            raise invalid("has a hunk header that cannot be read", number)
        elif number in starts or line in ("-- \n", "--\n") or line.startswith("From "):
            # `git format-patch` puts a commit's message before its changes, and a signature after them.
            in_message = number not in starts
        elif not in_message and (line[0] in "+-" or (number == end + 1 and line[0] == " " and line.strip())):
            raise invalid("has more lines in a hunk than its `@@` header counts", number)


def _unquote(name: str) -> str:
    name = name.replace(_SPACE, " ").rstrip(" ")
    try:
        if name.startswith('"') and name.endswith('"'):
            name = name[1:-1].encode("latin-1").decode("unicode_escape")
        return name.encode("latin-1").decode()
    except UnicodeError:
        raise invalid("has a file name that is not UTF-8") from None


def _depths(parsed: "unidiff.PatchSet") -> tuple[int, ...]:
    """How many folders at the start of each path may be a label, such as `a` or `old`. The likeliest comes first."""
    names = [[_unquote(name).split("/") for name in (file.source_file, file.target_file)] for file in parsed]
    pairs = [(old, new) for old, new in names if ["", "dev", "null"] not in (old, new)]
    if not pairs:
        return (1, 0) if all(re.fullmatch("[abciow12]?", name[0]) for pair in names for name in pair) else (0, 1)
    # `git diff --no-index old new` writes both: `a/old/SKILL.md`.
    twice = any(old[1:] != new[1:] and old[2:] == new[2:] != [] for old, new in pairs)
    return (*((1, 0) if all(old[0] != new[0] for old, new in pairs) else (0, 1)), *[2] * twice)


def _from_skill(
    changes: list[FilePatch], tree: Tree, origins: tuple[str, ...], depths: tuple[int, ...]
) -> list[FilePatch]:
    """Try each way of reading the paths, and take the first under which most of the changed files exist."""
    for change in changes:
        for path in filter(None, (change.old, change.new)):
            if not is_safe(path.removeprefix("./")):
                raise invalid(f"reaches outside the skill: `{path}`", change.line, "use paths such as `a/SKILL.md`")
    prefixes = [f"{origin}/" for origin in origins if origin] + [""]
    readings = [[_reread(change, depth, prefix, tree) for change in changes] for depth in depths for prefix in prefixes]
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
