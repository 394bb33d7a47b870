"""personal.yaml: what one checkout has differently from the team."""

from collections.abc import Mapping
from dataclasses import field

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.filenames import PERSONAL
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.kinds.known import parse_key

LINKS = "links"
DISABLED = "disabled"
LINK_HINT = "for a working copy elsewhere on this machine, give its `repo` and run `plugin-loom link SOURCE DIR`"
HEADER = "# For this checkout only. `link`, `unlink` and `--personal` edit it, and git ignores it.\n"


@frozen
class Personal:
    links: Mapping[str, str] = field(default_factory=dict)
    """The working copy of each linked source."""
    disabled: tuple[Key, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.links or self.disabled)


def read_personal(text: str | None) -> Personal:
    try:
        tree = yamltree.parse(text or "")
    except yamltree.YamlError as bad:
        raise _invalid(f"it is not valid YAML: {bad.reason()}", bad.line) from None
    data = {} if tree.is_null else tree.data()
    if not isinstance(data, dict):
        raise _invalid(f"it must have the keys `{LINKS}` and `{DISABLED}`", 1)
    for key in data.keys() - {LINKS, DISABLED}:
        raise _invalid(f"`{key}` is neither `{LINKS}` nor `{DISABLED}`", tree.line_of(key))
    links = data.get(LINKS) or {}
    if not isinstance(links, dict) or not all(map(_is_text, links.values())):
        raise _invalid(f"`{LINKS}` must give a folder for each source", tree.line_of(LINKS))
    disabled = data.get(DISABLED) or []
    if not isinstance(disabled, list) or not all(map(_is_text, disabled)):
        raise _invalid(f"`{DISABLED}` must be a list of SOURCE/SKILL", tree.line_of(DISABLED))
    return Personal(links, tuple(map(parse_key, disabled)))


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value) and "\0" not in value


def _invalid(reason: str, line: int) -> PluginLoomError:
    hint = "mend it, or delete it to get what the team has"
    return failure("personal-invalid", f"{PERSONAL} cannot be read: {reason}", Place(PERSONAL, line), hint)
