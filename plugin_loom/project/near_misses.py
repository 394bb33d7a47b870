"""Warning of the lines by which someone meant to enable a catalog, and did not."""

import re
from collections.abc import Collection, Iterator
from posixpath import basename

from plugin_loom.base.errors import Problem, warning
from plugin_loom.base.regex import regex
from plugin_loom.project import agent_file
from plugin_loom.project.agent_file import Activation

_TURNED_OFF = regex(r"\[ \]|~~|n't\b|\b(not|never|no|disabled?|without|off|example|e\.g)\b", re.IGNORECASE)


def near_misses(section: agent_file.Section, catalogs: Collection[str]) -> Iterator[Problem]:
    enabled = {activation.catalog for activation in section.activations}
    inactive = [name for name in catalogs if name not in enabled]
    for item in section.mentions:
        meant = [name for name in inactive if basename(name) == item.catalog]
        if item.catalog in inactive:
            message = f"`{item.catalog}` is not a list item of its own, so it is not enabled"
            yield warning("catalog-in-prose", message, item.at, f"write the line `- {item.catalog}`")
        elif meant:
            message = f"`{item.catalog}` does not say of which source, so it is not enabled"
            yield warning("catalog-in-prose", message, item.at, f"write `{meant[0]}`")
    mentioned = {item.at for item in section.mentions if item.catalog in catalogs}
    for at, line in section.other_lines:
        meant = [name for name in inactive if _names(line, name)]
        if meant and at not in mentioned and not _TURNED_OFF.search(line):
            message = f"`{meant[0]}` is not a list item of its own, so it is not enabled"
            yield warning("catalog-in-prose", message, at, f"write the line `- {meant[0]}`")
    strays = [item for item in section.strays if item.catalog in catalogs]
    if strays:
        message = f"`{strays[0].catalog}` is not under a `Plugin Loom` heading, so it is not enabled"
        yield warning("catalog-in-prose", message, strays[0].at, "put the line `## Plugin Loom` above the list")


def _names(line: str, catalog: str) -> bool:
    """Return True if a line names a catalog, even in another letter case or with another sign for the slash."""
    source, _, name = catalog.partition("/")
    pattern = rf"(?<![\w./-]){re.escape(source)}(\s*[/\\:\uff0f]\s*|\.){re.escape(name)}(?![\w/-]|\.\w)"
    return bool(re.search(pattern, line, re.IGNORECASE))


def in_unread_file(item: Activation, right_file: str | None) -> Problem:
    """Warn of an item in a file that is not read. `right_file` is None if the file is right, but git ignores it."""
    file = item.at.file
    if right_file is None:
        message = f"git ignores `{file}`, so `{item.catalog}` is not enabled: the lock must be the same in every clone"
        hint = f"`git check-ignore -v {file}` names the rule; drop it, or add the file with `git add -f`"
        return warning("ignored-file", message, item.at, hint)
    message = f"`{item.catalog}` is not enabled, as catalogs are read from `{right_file}` and not from `{file}`"
    return warning("catalog-in-prose", message, item.at, f"move the section to `{right_file}`")
