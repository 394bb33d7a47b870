"""Our marked block in a `.gitignore` or `.gitattributes`. Every line outside it is the user's, and stays."""

import re
from collections.abc import Collection, Sequence

from plugin_loom.base.regex import regex
from plugin_loom.base.text import encode_like, lines_of, newline_of, text_of

IGNORE = ".gitignore"
ATTRIBUTES = ".gitattributes"
_BEGIN = "# plugin-loom: begin (generated; your own rules go outside this block)"
_END = "# plugin-loom: end"
_SELF = f"/{IGNORE}"
# A line that someone put inside the block is moved below it, not dropped.
_BLOCK = regex(r"^# plugin-loom: begin.*\n((?:.*\n)*?)# plugin-loom: end.*\n?", re.MULTILINE)
# `.gitattributes` ends a pattern at a space, even after a backslash.
_SPACE = "[[:space:]]"
_GENERATED = "linguist-generated"
"""A pull request on GitHub or GitLab folds the files that have this attribute."""
_OURS = regex(rf"/((?:[^\s/*?\[!\\]|\\.|{re.escape(_SPACE)})+)(?:(?:/\*\*)? -text(?: {_GENERATED})?)?\s*")
_DATA_BEGIN = "# plugin-loom runtime data: begin (generated; `keep` in the config adds to it)"
_DATA_END = "# plugin-loom runtime data: end"
_DATA_BLOCK = regex(rf"^# plugin-loom runtime data: begin.*\n((?:.*\n)*?){_DATA_END}.*\n?", re.MULTILINE)
_MARKER = regex(r"^(?:<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?\r?$\n?", re.MULTILINE)
_CONFLICT = regex(r"^<{7,}(?: .*)?\r?\n(?:.*\n)*?>{7,}.*\n?", re.MULTILINE)


def listed(data: bytes | None) -> list[str]:
    """Return the names that a file's block covers."""
    rules = [_OURS.fullmatch(line) for line in _inside(_text(data))]
    names = [_unescaped(rule[1]) for rule in rules if rule]
    return [name for name in names if name != IGNORE]


def with_block(
    file: str,
    data: bytes | None,
    names: Sequence[str],
    former: Collection[str] = (),
    *,
    all_folders: bool = False,
    is_marked: bool = True,
) -> bytes | None:
    """Return the file with its block covering `names` in place of the `former` ones. None stands for no file.

    Without `all_folders`, a name with a dot in it is a file's, and any other a folder's. With `is_marked`, the rules of
    a `.gitattributes` also have `linguist-generated`.

    A `.gitignore` that holds only our block ignores itself. If it has the user's rules too, git still sees it.
    """
    text = _text(data)
    known = [*names, *former]
    ours = {_BEGIN, _SELF, *_disputed_rules(text)}
    ours.update(_rules(file, known, all_folders=False), _rules(file, known, all_folders=True))
    ours.update([f"{rule} {_GENERATED}" for rule in ours])
    text = _CONFLICT.sub(_unmarked_if_ours, text)
    old = _BLOCK.search(text)
    if not old and not names:
        return data
    before = text[: old.start()] if old else text
    after = _BLOCK.sub("", text[old.end() :]) if old else ""
    inside = _inside(text)
    theirs = [line for line in inside if line.strip() not in ours and not _MARKER.match(line)]
    after = "".join(theirs) + after
    was_visible = file == IGNORE and data is not None and _SELF not in map(str.strip, inside)
    only_ours = not (before + after).strip() and not was_visible
    if not names:
        return None if only_ours else encode_like(data, before + after)
    lines = [_BEGIN]
    if only_ours and file == IGNORE:
        lines.append(_SELF)
    mark = f" {_GENERATED}" if is_marked and file == ATTRIBUTES else ""
    lines += [*(rule + mark for rule in _rules(file, names, all_folders=all_folders)), _END]
    newline = newline_of(text)
    if before and not before.endswith("\n"):
        before += newline
    return encode_like(data, before + "".join(line + newline for line in lines) + after)


def without_data_rules(data: bytes | None) -> bytes | None:
    """Return a `.gitignore` without our block for runtime data, or None if nothing is left."""
    text = _text(data)
    if not _DATA_BLOCK.search(text):
        return data
    text = _CONFLICT.sub(_unmarked_if_ours, text)
    rest = _DATA_BLOCK.sub("", text)
    return encode_like(data, rest) if rest.strip() else None


def with_data_rules(data: bytes | None, rules: Sequence[str]) -> bytes | None:
    """Add the rules that hide runtime data to a `.gitignore` that has none."""
    if not rules:
        return data
    text = _text(data)
    newline = newline_of(text)
    # They go first, so that the user's own rules have the last word.
    return encode_like(data, "".join(line + newline for line in (_DATA_BEGIN, *rules, _DATA_END)) + text)


def _inside(text: str) -> list[str]:
    return [line for block in _BLOCK.findall(text) for line in lines_of(block)]


def _disputed_rules(text: str) -> set[str]:
    """Return what either side of a merge generated. Such a name may be in no lock or state that is left here."""
    disputed = {line for conflict in _CONFLICT.findall(text) for line in lines_of(conflict)}
    return {line.strip() for line in _inside(text) if line in disputed and _OURS.fullmatch(line)}


def _unmarked_if_ours(conflict: re.Match[str]) -> str:
    """Drop the markers that git puts around two whole blocks of ours, where both branches made the block."""
    sides = _MARKER.sub("", conflict[0])
    is_ours = sides and not _DATA_BLOCK.sub("", _BLOCK.sub("", sides))
    return sides if is_ours else conflict[0]


def _rules(file: str, names: Sequence[str], *, all_folders: bool) -> list[str]:
    return [_rule(file, name, is_folder=all_folders or "." not in name) for name in sorted(names)]


def _rule(file: str, name: str, *, is_folder: bool) -> str:
    pattern = "/" + re.sub(r"[*?\[!\\]", r"\\\g<0>", name).replace(" ", _SPACE)
    if file == IGNORE:
        return pattern
    return f"{pattern}/** -text" if is_folder else f"{pattern} -text"


def _unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern.replace(_SPACE, " "))


def _text(data: bytes | None) -> str:
    return text_of(data or b"", "surrogateescape")
