"""Patterns in the syntax of `.gitignore`."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from plugin_loom.base.once import cached_property
from plugin_loom.base.values import frozen

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@frozen
class Patterns:
    lines: tuple[str, ...] = ()

    def match(self, path: str, *, is_folder: bool = False) -> bool:
        if not self.lines:
            return False
        return self._spec.match_file(f"{path}/" if is_folder else path)

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        """The compiled patterns. As in git, a line that is no pattern matches nothing."""
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(filter(is_pattern, self.lines))


def is_pattern(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def literal(path: str) -> str:
    """Return the pattern for one path and no other."""
    return "/" + re.sub(r"[*?\[!\\ ]", r"\\\g<0>", path).replace("\n", "?")


def from_above(folder: str, lines: Iterable[str]) -> list[str]:
    """Return the lines of a folder's `.gitignore`, spelled for one further up."""
    spelled = []
    for line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        sign = "!" if line.startswith("!") else ""
        pattern = line.removeprefix(sign)
        is_anchored = "/" in pattern.rstrip("/ ")
        below = pattern.removeprefix("/") if is_anchored else f"**/{pattern}"
        above = literal(folder) if folder else ""
        spelled.append(f"{sign}{above}/{below}")
    return spelled
