"""Reading a file of a working tree with the line ends that every checkout of it agrees on."""

from collections.abc import Collection
from pathlib import Path

from plugin_loom.base.paths import folders_of
from plugin_loom.base.text import is_text, to_lf
from plugin_loom.project.repository import line_end_attributes

ATTRIBUTES = ".gitattributes"


class LineEnds:
    """Gives text LF line ends, as git may give it CRLF on another system, unless the attributes fix its line ends."""

    def __init__(self, folder: Path, paths: Collection[str]) -> None:
        folders = {*folder.parents, *(folder / step for step in folders_of(paths))}
        has_rules = paths and any((place / ATTRIBUTES).is_file() for place in folders)
        self._attributes = line_end_attributes(folder, paths) if has_rules else {}

    def settled(self, path: str, data: bytes) -> bytes:
        attributes = self._attributes.get(path, {})
        if attributes.get("text") == "unset" or not is_text(data):
            return data
        if attributes.get("eol") == "crlf":
            return to_lf(data).replace(b"\n", b"\r\n")
        return to_lf(data)
