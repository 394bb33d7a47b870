"""Our marked block in a `.gitignore` or `.gitattributes`. Every line outside it is the user's, and stays."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Sequence

from plugin_loom.base.text import lines_of, newline_of

IGNORE, ATTRIBUTES = ".gitignore", ".gitattributes"
_BEGIN, _END = "# plugin-loom: begin (generated; your own rules go outside this block)", "# plugin-loom: end"
_SELF = f"/{IGNORE}"
# A line that someone put inside the block is moved below it, not dropped.
_BLOCK = re.compile(r"^# plugin-loom: begin.*\n((?:.*\n)*?)# plugin-loom: end.*\n?", re.MULTILINE)
_OURS = re.compile(r"/([^\s/*?\[!]+)(?:/\*\* -text| -text)?\s*")


def listed(data: bytes | None) -> list[str]:
    """The names that a file's block covers."""
    lines = (line for block in _BLOCK.findall(_text(data)) for line in block.split("\n"))
    return [found[1] for line in lines if (found := _OURS.fullmatch(line)) and found[1] != IGNORE]


def _rules(file: str, names: Sequence[str]) -> list[str]:
    if file == IGNORE:
        return [f"/{name}" for name in sorted(names)]
    return [f"/{name} -text" if name.endswith(".md") else f"/{name}/** -text" for name in sorted(names)]


def with_block(file: str, data: bytes | None, names: Sequence[str], former: Collection[str] = ()) -> bytes | None:
    """The file with its block covering `names` in place of the `former` ones. None is no file.

    A `.gitignore` that holds only our block ignores itself. One with the user's rules stays visible to git.
    """
    text = _text(data)
    old = _BLOCK.search(text)
    if not old and not names:
        return data
    before, after = (text[: old.start()], _BLOCK.sub("", text[old.end() :])) if old else (text, "")
    ours = {_BEGIN, _SELF, *_rules(file, [*names, *former])}
    inside = [line for block in _BLOCK.findall(text) for line in lines_of(block)]
    after = "".join(line for line in inside if line.strip() not in ours) + after
    only_ours = not (before + after).strip() and (data is None or file != IGNORE or _SELF in map(str.strip, inside))
    newline = newline_of(text)
    if not names:
        return None if only_ours else _bytes(data, before + after)
    lines = [_BEGIN, *[_SELF] * (only_ours and file == IGNORE), *_rules(file, names), _END]
    before += newline * (bool(before) and not before.endswith("\n"))
    return _bytes(data, before + "".join(line + newline for line in lines) + after)


def _text(data: bytes | None) -> str:
    return (data or b"").removeprefix(BOM_UTF8).decode(errors="surrogateescape")


def _bytes(original: bytes | None, text: str) -> bytes:
    return BOM_UTF8 * (original or b"").startswith(BOM_UTF8) + text.encode(errors="surrogateescape")
