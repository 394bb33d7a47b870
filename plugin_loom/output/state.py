"""What `sync` last wrote in this checkout. If it is lost, the lock and the marked blocks stand in for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any, NamedTuple

from plugin_loom.base.filenames import STATE
from plugin_loom.base.own_files import dump, load_own
from plugin_loom.base.paths import is_safe
from plugin_loom.base.text import text_of
from plugin_loom.base.trees import Hashes
from plugin_loom.base.values import frozen

_VERSION = 1


class EditOrigin(NamedTuple):
    """The version of a component that a hand edit started from."""

    commit: str
    files: Hashes
    patch: str = ""


class OriginalLayout(NamedTuple):
    """What a client's file was like before our first entry, as far as its text no longer shows."""

    empty: tuple[str, ...] = ()
    """The containers that were there with nothing in them. The empty path is the file itself."""
    blank: str | None = None
    """The file's text, if it held only white space."""
    adopted: tuple[str, ...] = ()
    """The entries that somebody had already written just as we need them."""


class SetAside(NamedTuple):
    """A generated folder that went to the rescued ones while it held runtime data."""

    folder: str
    data: tuple[str, ...]
    generated: str
    """The hash of the folder's other files, or empty if those held an edit."""


@frozen
class State:
    package: str | None = None
    """The scope that the package was built for."""
    written: Mapping[str, Hashes] = field(default_factory=dict)
    commits: Mapping[str, str] = field(default_factory=dict)
    """The commit that each component was built from, by key."""
    patches: Mapping[str, str] = field(default_factory=dict)
    """The patch that each component was built with, as Latin-1, which stands for any bytes.

    The file may since have changed.
    """
    rescued: Mapping[str, EditOrigin] = field(default_factory=dict)
    """The version that each rescued edit started from, by the path that it was saved at."""
    runtime: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The rules for runtime data, of each written path that has some of its own."""
    entries: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The hashes of our entries in the clients' files, as the lock has them."""
    found: Mapping[str, OriginalLayout] = field(default_factory=dict)
    """What each client's file was like before our first entry."""
    left_in_place: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The files in each generated folder that someone kept out of a patch. They count as runtime data."""
    plugin_data: Mapping[str, str] = field(default_factory=dict)
    """The data folder that each server and hook set last had, by key."""
    set_aside: Mapping[str, SetAside] = field(default_factory=dict)
    """Where the runtime data of each removed path waits for that path to be generated again."""
    notes: Sequence[str] = ()
    """The notes that the project had at the last sync, each as its code, key and message."""

    @property
    def is_lost(self) -> bool:
        """Whether there is no state to go by, as in a checkout that was never synced."""
        return self.package is None

    def render(self) -> bytes:
        return dump({"version": _VERSION, **vars(self)})


def read_state(root: Path) -> State:
    document = load_own(root / STATE)
    try:
        if document["version"] != _VERSION:
            return State()
        return State(
            package=None if document["package"] is None else str(document["package"]),
            written={path: Hashes(_texts(found)) for path, found in document["written"].items() if is_safe(path)},
            commits=_texts(document["commits"]),
            patches=_texts(document["patches"]),
            rescued={path: _edit_origin(*row) for path, row in document["rescued"].items()},
            runtime=_lists_by_path(document.get("runtime", {})),
            entries={path: _texts(found) for path, found in document.get("entries", {}).items()},
            found={path: _original_layout(*row) for path, row in document.get("found", {}).items()},
            left_in_place=_lists_by_path(document.get("left_in_place", {})),
            plugin_data={
                key: folder for key, folder in _texts(document.get("plugin_data", {})).items() if "\0" not in key
            },
            set_aside={path: _set_aside(*row) for path, row in document.get("set_aside", {}).items() if is_safe(path)},
            notes=list(map(str, document.get("notes", ()))),
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        return State()


def _lists_by_path(found: Mapping[str, Iterable[object]]) -> dict[str, list[str]]:
    return {path: list(map(str, listed)) for path, listed in found.items() if is_safe(path)}


def _edit_origin(commit: object, files: object, patch: object) -> EditOrigin:
    return EditOrigin(str(commit), Hashes(_texts(files)), str(patch))


def _original_layout(empty: Iterable[object], blank: object, adopted: Iterable[object] = ()) -> OriginalLayout:
    text = text_of(blank.encode()) if isinstance(blank, str) else None
    return OriginalLayout(tuple(map(str, empty)), text, tuple(map(str, adopted)))


def _set_aside(folder: object, data: Iterable[object], generated: object) -> SetAside:
    return SetAside(str(folder), tuple(map(str, data)), str(generated))


def _texts(mapping: Any) -> dict[str, str]:
    return {key: str(value) for key, value in mapping.items()}
