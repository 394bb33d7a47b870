"""Comparing two trees, in git's diff format: to show, and to keep as a patch."""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from plugin_loom.base.paths import join
from plugin_loom.base.regex import regex
from plugin_loom.base.text import is_text, lines_of, to_lf
from plugin_loom.base.trees import File, Tree, changed_paths
from plugin_loom.base.values import frozen
from plugin_loom.overlays.lineends import like, to_crlf

CRLF_NOTE = "# The next file has CRLF line ends.\n"
FROM_SKILL_NOTE = "# Paths lead from the skill.\n"
NO_FILE = "/dev/null"
NO_BLOB = "0" * 40
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_CONTEXTS = (3, 6, 12, 25, 50, 1_000_000)
_LENGTHS = string.ascii_uppercase + string.ascii_lowercase
_NEEDS_QUOTES = regex(r'[\x00-\x20"\\\x7f]')
_NEEDS_ESCAPE = regex(r'[\x00-\x1f"\\\x7f]|(?<= )b(?=/)')


@frozen
class FileDiff:
    path: str
    old: File | None
    new: File | None
    text: str
    added: int
    removed: int

    @property
    def action(self) -> str:
        if self.new is None:
            return "removed"
        return "changed" if self.old else "added"


def compare(old: Tree, new: Tree, prefix: str = "") -> Iterator[FileDiff]:
    """Yield the difference of each changed file. A file that is known only by its hash is just named."""
    for path in changed_paths(old, new):
        was = old.get(path)
        now = new.get(path)
        if was and not all(file.is_readable for file in (was, now) if file):
            yield unknown_change(join(prefix, path), was, now)
        else:
            yield _compare_file(join(prefix, path), was, now)


def unknown_change(path: str, old: File, new: File | None) -> FileDiff:
    """Describe the change to a file whose earlier content is known only by its hash."""
    old_name, new_name = _names(path, old, new)
    text = _header(path, old, new) + f"Files {old_name} and {new_name} differ\n"
    return FileDiff(path, old, new, text, added=0, removed=0)


def as_edited(old: Tree, edited: Tree) -> Tree:
    """Return an edited tree in which text files have their old line ends: an editor's habit is not a change."""
    result = Tree(edited)
    for path in changed_paths(old, edited):
        if path not in old or path not in edited:
            continue
        was = old[path].read()
        now = edited[path].read()
        if _is_patchable(was) and _is_patchable(now):
            result[path] = File.of(like(was, to_lf(now)), executable=edited[path].executable)
    return result


def make_patch(old: Tree, new: Tree) -> bytes:
    """Make a patch with LF line ends that turns `old` into `as_edited(old, new)`."""
    new = as_edited(old, new)
    paths = changed_paths(old, new)
    sections = []
    # Otherwise `review/notes.md` in the skill `review` could be read as leading from the source's root.
    if paths and all("/" in path for path in paths):
        sections.append(FROM_SKILL_NOTE)
    sections += [_section(path, old.get(path), new.get(path)) for path in paths]
    return "".join(sections).encode()


def _compare_file(path: str, old: File | None, new: File | None) -> FileDiff:
    was = _read(old)
    now = _read(new)
    hunks = []
    if is_text(was) and is_text(now):
        hunks = _hunks(was.decode(), now.decode(), context=3)
    body = _with_names(path, old, new, hunks)
    if was != now and not hunks:
        old_name, new_name = _names(path, old, new)
        body = f"Binary files {old_name} and {new_name} differ\n"
    signs = [line[0] for line in hunks]
    return FileDiff(path, old, new, _header(path, old, new) + body, added=signs.count("+"), removed=signs.count("-"))


def _section(path: str, old: File | None, new: File | None) -> str:
    """Write one file's part of a patch."""
    was = _read(old)
    now = _read(new)
    header = _header(path, old, new)
    is_new_with_crlf = old is None and to_lf(now) != now
    has_mixed_ends = is_new_with_crlf and to_crlf(to_lf(now)) != now
    if _is_patchable(was) and _is_patchable(now) and not has_mixed_ends:
        note = CRLF_NOTE if is_new_with_crlf else ""
        hunks = _unambiguous_hunks(to_lf(was).decode(), to_lf(now).decode())
        return note + header + _with_names(path, old, new, hunks)
    if was == now:
        return header
    return f"{header}index {_blob_id(old)}..{_blob_id(new)}\nGIT binary patch\n{_literal(now)}{_literal(was)}"


def _read(file: File | None) -> bytes:
    return file.read() if file else b""


def _is_patchable(data: bytes) -> bool:
    return is_text(data) and not data.endswith(b"\r")


def _hunks(old: str, new: str, context: int) -> list[str]:
    lines = islice(unified_diff(lines_of(old), lines_of(new), n=context), 2, None)
    return [line if line.endswith("\n") else line + _NO_NEWLINE for line in lines]


def _unambiguous_hunks(old: str, new: str) -> list[str]:
    """Widen the context until each hunk fits one place only, so that no later version can take it in the wrong one."""
    for context in _CONTEXTS:
        hunks = _hunks(old, new, context)
        if all(old.find(text) == old.rfind(text) for text in _quoted_by(hunks, old)):
            break
    return hunks


def _quoted_by(hunks: list[str], old: str) -> Iterator[str]:
    """Return the part of the old text that each hunk covers."""
    lines = lines_of(old)
    for line in hunks:
        header = re.match(r"@@ -(\d+),?(\d*)", line)
        if header:
            start = int(header[1]) - 1
            size = int(header[2] or 1)
            yield "".join(lines[start : start + size])


def _mode(file: File | None) -> str:
    return "100755" if file and file.executable else "100644"


def _header(path: str, old: File | None, new: File | None) -> str:
    header = f"diff --git {_quote(f'a/{path}')} {_quote(f'b/{path}')}\n"
    if not old:
        return f"{header}new file mode {_mode(new)}\n"
    if not new:
        return f"{header}deleted file mode {_mode(old)}\n"
    if old.executable != new.executable:
        return f"{header}old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    return header


def _names(path: str, old: File | None, new: File | None) -> tuple[str, str]:
    old_name = _quote(f"a/{path}") if old else NO_FILE
    new_name = _quote(f"b/{path}") if new else NO_FILE
    return old_name, new_name


def _with_names(path: str, old: File | None, new: File | None, hunks: list[str]) -> str:
    if not hunks:
        return ""
    old_name, new_name = _names(path, old, new)
    return f"--- {old_name}\n+++ {new_name}\n" + "".join(hunks)


def _quote(path: str) -> str:
    if not _NEEDS_QUOTES.search(path):
        return path
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):03o}", path)
    return f'"{escaped}"'


def _blob_id(file: File | None) -> str:
    if file is None:
        return NO_BLOB
    data = file.read()
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _literal(data: bytes) -> str:
    """Write git's binary hunk: deflated, in base 85, and with a letter before each line that gives its length."""
    packed = zlib.compress(data)
    rows = [f"literal {len(data)}"]
    for start in range(0, len(packed), len(_LENGTHS)):
        chunk = packed[start : start + len(_LENGTHS)]
        rows.append(_LENGTHS[len(chunk) - 1] + base64.b85encode(chunk, pad=True).decode())
    return "\n".join(rows) + "\n\n"
