"""A snapshot of files that are in no repository."""

from collections.abc import Collection, Iterable

from plugin_loom.base import schema
from plugin_loom.base.trees import GitObject, sha256
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.servers import OWN_FILE
from plugin_loom.model import Pin
from plugin_loom.project.source import Source


class _MemoryBlobs:
    def __init__(self, contents: Iterable[bytes]) -> None:
        self._contents = {sha256(data): data for data in contents}

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        return {blob: len(self._contents[blob]) for blob in blobs}

    def read(self, blob: str) -> bytes:
        return self._contents[blob]


def declared_servers(source: Source, pin: Pin) -> Snapshot:
    """For a source that only declares servers. As a file, they are found and read like those of any other."""
    data = schema.dump_json({"mcpServers": {key.name: entry.values for key, entry in source.settings.items()}})
    return Snapshot(source.id, pin, {OWN_FILE: GitObject("100644", sha256(data))}, _MemoryBlobs([data]))
