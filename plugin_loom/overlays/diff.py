"""Comparing two trees, in git's diff format: to show, and to keep as a patch."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice

from plugin_loom.base.paths import join
from plugin_loom.base.text import is_text, lines_of, to_lf
from plugin_loom.base.trees import File, Tree, changed_paths
from plugin_loom.overlays.lineends import like, to_crlf

CRLF_NOTE = "# The next file has CRLF line ends.\n"
FROM_SKILL_NOTE = "# Paths lead from the skill.\n"
_NO_NEWLINE = "\n\\ No newline at end of file\n"
_CONTEXTS = (3, 6, 12, 25, 50, 1_000_000)


@dataclass(frozen=True)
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
    for path in changed_paths(old, new):
        before, after = old.get(path), new.get(path)
        was, now = _read(before), _read(after)
        name = join(prefix, path)
        hunks = _hunks(was.decode(), now.decode(), 3) if is_text(was) and is_text(now) else []
        body = _with_names(name, before, after, hunks)
        if was != now and not hunks:
            body = "Binary files {} and {} differ\n".format(*_names(name, before, after))
        added, removed = (sum(line[0] == sign for line in hunks) for sign in "+-")
        yield FileDiff(name, before, after, _header(name, before, after) + body, added, removed)


def unknown_change(path: str, old: File, new: File | None) -> FileDiff:
    """For a file whose earlier content is known only by its hash."""
    text = _header(path, old, new) + "Files {} and {} differ\n".format(*_names(path, old, new))
    return FileDiff(path, old, new, text, 0, 0)


def as_edited(old: Tree, edited: Tree) -> Tree:
    """An edited tree in which text files have their old line ends: an editor's habit is not a change."""
    result = Tree(edited)
    for path in changed_paths(old, edited):
        if path in old and path in edited:
            was, now = old[path].read(), edited[path].read()
            if _is_patchable(was) and _is_patchable(now):
                result[path] = File.of(like(was, to_lf(now)), edited[path].executable)
    return result


def make_patch(old: Tree, new: Tree) -> bytes:
    """A patch with LF line ends that turns `old` into `as_edited(old, new)`."""
    new = as_edited(old, new)
    paths = changed_paths(old, new)
    # Otherwise `review/notes.md` in the skill `review` could be read as leading from the source's root.
    sections = [FROM_SKILL_NOTE] if paths and all("/" in path for path in paths) else []
    for path in paths:
        before, after = old.get(path), new.get(path)
        was, now = _read(before), _read(after)
        new_with_crlf = before is None and to_lf(now) != now
        text = _is_patchable(was) and _is_patchable(now) and (not new_with_crlf or to_crlf(to_lf(now)) == now)
        sections.append(CRLF_NOTE * (text and new_with_crlf) + _header(path, before, after))
        if text:
            sections.append(
                _with_names(path, before, after, _unambiguous_hunks(to_lf(was).decode(), to_lf(now).decode()))
            )
        elif was != now:
            sections.append(
                f"index {_blob_id(before)}..{_blob_id(after)}\nGIT binary patch\n{_literal(now)}{_literal(was)}"
            )
    return "".join(sections).encode()


def _read(file: File | None) -> bytes:
    return file.read() if file else b""


def _is_patchable(data: bytes) -> bool:
    return is_text(data) and not data.endswith(b"\r")


def _hunks(old: str, new: str, context: int) -> list[str]:
    lines = islice(unified_diff(lines_of(old), lines_of(new), n=context), 2, None)
    return [line if line.endswith("\n") else line + _NO_NEWLINE for line in lines]


def _unambiguous_hunks(old: str, new: str) -> list[str]:
    """Widen the context until each hunk fits one place only, so that no later version can take it in the wrong one."""
    lines = lines_of(old)
    for context in _CONTEXTS:
        hunks = _hunks(old, new, context)
        headers = filter(None, (re.match(r"@@ -(\d+),?(\d*)", line) for line in hunks))
        ranges = ((int(found[1]) - 1, int(found[2] or 1)) for found in headers)
        quoted = ("".join(lines[start : start + size]) for start, size in ranges)
        if all(old.find(text) == old.rfind(text) for text in quoted):
            break
    return hunks


def _header(path: str, old: File | None, new: File | None) -> str:
    header = f"diff --git {_quote(f'a/{path}')} {_quote(f'b/{path}')}\n"
    was, now = ("100755" if file and file.executable else "100644" for file in (old, new))
    if not old or not new:
        return header + (f"new file mode {now}\n" if new else f"deleted file mode {was}\n")
    return header + (f"old mode {was}\nnew mode {now}\n" if was != now else "")


def _names(path: str, old: File | None, new: File | None) -> tuple[str, str]:
    return _quote(f"a/{path}") if old else "/dev/null", _quote(f"b/{path}") if new else "/dev/null"


def _with_names(path: str, old: File | None, new: File | None, hunks: list[str]) -> str:
    return "--- {}\n+++ {}\n".format(*_names(path, old, new)) + "".join(hunks) if hunks else ""


def _quote(path: str) -> str:
    if not re.search(r'[\x00-\x20"\\\x7f]', path):
        return path
    return '"' + re.sub(r'[\x00-\x1f"\\\x7f]|(?<= )b(?=/)', lambda found: f"\\{ord(found[0]):03o}", path) + '"'


def _blob_id(file: File | None) -> str:
    data = _read(file)
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() if file else "0" * 40


def _literal(data: bytes) -> str:
    """Git's binary hunk: deflated, in base 85, each line led by a letter that gives its length."""
    packed = zlib.compress(data)
    chunks = (packed[start : start + 52] for start in range(0, len(packed), 52))
    rows = (
        chr(len(chunk) + (64 if len(chunk) <= 26 else 70)) + base64.b85encode(chunk, True).decode() for chunk in chunks
    )
    return "\n".join([f"literal {len(data)}", *rows, "", ""])


def compare_by_hash(old: Tree, new: Tree, prefix: str) -> Iterator[FileDiff]:
    """For an old tree whose files cannot be read."""
    for path in changed_paths(old, new):
        if path in old:
            yield unknown_change(join(prefix, path), old[path], new.get(path))
        else:
            yield from compare(Tree(), new.only([path]), prefix)
