"""The names in a patch, and the files of the skill that they stand for."""

from collections.abc import Iterator
from dataclasses import replace

from plugin_loom.base.paths import is_safe
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import Tree
from plugin_loom.overlays.diff import NO_FILE
from plugin_loom.overlays.filepatch import FilePatch, invalid

_MOVE = regex(r"(?:(?:old mode|new mode|similarity) .*\n)*(rename|copy) from (.*)\n\1 to (.*)")
_GIT_LABEL = regex("[abciow12]?")
_SPACE = "\u2423"


def with_whole_names(lines: list[str]) -> Iterator[str]:
    """Yield a patch's lines with a stand-in for each space in a file name. `unquote` puts the spaces back.

    Unidiff splits `diff --git x y x y` at the last space. The stand-in is beyond Latin-1, so no patch has it.
    """
    new = None
    for index, line in enumerate(lines):
        if line.startswith("diff --git "):
            both = line.removeprefix("diff --git ").rstrip(" \t\n")
            new = None
            names = _split(both, below="".join(lines[index + 1 : index + 6]))
            if names:
                old, new = names
                both = f"{_whole(old)} {_whole(new)}"
            yield f"diff --git {both}\n"
        elif new is not None and line.startswith("+++ ") and line[4:].rstrip(" \t\n") == new:
            yield f"+++ {_whole(new)}\n"
        else:
            yield line


def unquote(name: str) -> str:
    name = name.replace(_SPACE, " ").rstrip(" ")
    try:
        if name.startswith('"') and name.endswith('"'):
            name = name[1:-1].encode("latin-1").decode("unicode_escape")
        return name.encode("latin-1").decode()
    except UnicodeError:
        raise invalid("has a file name that is not UTF-8") from None


def label_depths(names: list[tuple[str, str]]) -> tuple[int, ...]:
    """Return how many folders at the start of each path may be a label, such as `a` or `old`.

    The likeliest comes first.
    """
    pairs = [(old.split("/"), new.split("/")) for old, new in names if NO_FILE not in (old, new)]
    if pairs:
        is_labelled = all(old[0] != new[0] for old, new in pairs)
    else:
        is_labelled = all(_GIT_LABEL.fullmatch(name.split("/")[0]) for pair in names for name in pair)
    depths = (1, 0) if is_labelled else (0, 1)
    if any(_has_two_labels(old, new) for old, new in pairs):
        return (*depths, 2)
    return depths


def from_skill(
    changes: list[FilePatch], tree: Tree, origins: tuple[str, ...], depths: tuple[int, ...]
) -> list[FilePatch]:
    """Try each way of reading the paths, and take the first under which most of the changed files exist."""
    for change in changes:
        for path in (change.old, change.new):
            if path and not is_safe(path.removeprefix("./")):
                raise invalid(f"reaches outside the skill: `{path}`", change.line, "use paths such as `a/SKILL.md`")
    prefixes = [f"{origin}/" for origin in origins if origin]
    readings = []
    for depth in depths:
        for prefix in [*prefixes, ""]:
            if all(_fits(change, depth, prefix) for change in changes):
                readings.append([_reread(change, depth, prefix, tree) for change in changes])
    if not readings:
        raise invalid("has paths that lead neither from the skill nor from its source's root")
    return max(readings, key=lambda reading: sum(change.old in tree for change in reading))


def _whole(name: str) -> str:
    return name.replace(" ", _SPACE)


def _split(both: str, below: str) -> tuple[str, str] | None:
    """Split the two names of a `diff --git` line. They are equally long, unless the lines `below` tell of a move."""
    moved = _MOVE.match(below)
    longer_by = len(moved[2]) - len(moved[3]) if moved else 0
    middle = (len(both) + longer_by) // 2
    old = both[:middle]
    new = both[middle + 1 :]
    if both == f"{old} {new}" and (moved or old[2:] == new[2:]):
        return old, new
    return None


def _has_two_labels(old: list[str], new: list[str]) -> bool:
    """Return True if two folders come before each path, as in the `a/old/SKILL.md` of `git diff --no-index`."""
    return len(old) > 2 and old[1:] != new[1:] and old[2:] == new[2:]


def _without_labels(path: str, depth: int) -> str:
    return "/".join(path.split("/")[depth:]).removeprefix("./")


def _fits(change: FilePatch, depth: int, prefix: str) -> bool:
    rests = [_without_labels(path, depth) for path in (change.old, change.new) if path]
    return all(rest and rest.startswith(prefix) for rest in rests)


def _reread(change: FilePatch, depth: int, prefix: str, tree: Tree) -> FilePatch:
    old = change.old and _without_labels(change.old, depth).removeprefix(prefix)
    new = change.new and _without_labels(change.new, depth).removeprefix(prefix)
    if old and new and not change.move:
        # `diff -u SKILL.md.orig SKILL.md` and `diff -u SKILL.md mine.md` both change SKILL.md.
        path = old if old in tree and new not in tree else new
        return replace(change, old=path, new=path)
    return replace(change, old=old, new=new)
