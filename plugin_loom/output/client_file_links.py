"""Refusing client config files that are one file through a link, where that would give a client the wrong entries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import join, real
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.model import describe_scope
from plugin_loom.output.desired import DesiredOutput


class LinkedFiles:
    """Checks the client config files that links make into one file."""

    def __init__(self, root: Path, desired: DesiredOutput) -> None:
        self._root = root
        self._desired = desired

    def check(self, paths: Sequence[str]) -> None:
        """Fail unless one file can stand for all of these paths, and for every other that leads to it."""
        files = self._desired.delivery.files
        first: dict[str, tuple[str, ClientEntry]] = {}
        for path in filter(files.__contains__, paths):
            if files[path].scope != ".":
                self._check_scopes(path)
            for entry in files[path].entries.values():
                other, theirs = first.setdefault(entry.id, (path, entry))
                if theirs.value != entry.value:
                    raise _unsafe(path, other, f"whose client needs the entry `{entry.name}` in other words")

    def _check_scopes(self, path: str) -> None:
        keys = set(self._desired.delivery.files[path].keys.values())
        for other, scope in self._readers.get(real(self._root, path), ()):
            active = {component.key for component in self._desired.resolution.scopes[scope].components}
            if other != path and keys - active:
                raise _unsafe(path, other, f"and {describe_scope(scope)} does not have `{min(keys - active)}`")

    @cached_property
    def _readers(self) -> Mapping[str | None, list[tuple[str, str]]]:
        """The paths at which clients read each real file, with their scopes."""
        names = {file.path for client in self._desired.targets.clients for file in client.files}
        readers = defaultdict(list)
        for scope in self._desired.resolution.scopes:
            for path in (join(scope, name) for name in sorted(names)):
                readers[real(self._root, path)].append((path, scope))
        return readers


def _unsafe(path: str, other: str, reason: str) -> PluginLoomError:
    message = f"a link makes `{path}` the same file as `{other}`, {reason}"
    return failure("target-unsafe", message, Place(path), "replace the link with a file of its own")
