"""Finding the private files in a folder that git ignores as a whole.

Git cannot tell them apart, as it calls every file there ignored.
"""

from collections.abc import Collection
from pathlib import Path
from posixpath import basename, dirname

from plugin_loom.base.paths import join, lineage
from plugin_loom.base.patterns import Patterns, from_above
from plugin_loom.base.text import text_of

_IGNORE = ".gitignore"
_SECRETS = (".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template")


def private_files(folder: Path, paths: Collection[str]) -> set[str]:
    """Return the paths in a folder that hold its environment, or that git would ignore even if it saw the folder."""
    top = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
    if top is None:
        return set()
    place = join(folder.relative_to(top).as_posix())
    files = [join(step, _IGNORE) for step in lineage(place)[:-1]]
    files += sorted((join(place, path) for path in paths if basename(path) == _IGNORE), key=len)
    lines = []
    for file in files:
        if (top / file).is_file():
            lines += from_above(dirname(file), text_of((top / file).read_bytes()).splitlines())
    # A rule that would hide any file at all is the one that hides the whole folder.
    any_file = join(place, "\N{SNOWMAN}")
    rules = [line for line in lines if not Patterns((line,)).match(any_file)]
    patterns = Patterns((*rules, *_SECRETS))
    return {path for path in paths if patterns.match(join(place, path))}
