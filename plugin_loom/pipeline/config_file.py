"""The project's plugin-loom.yaml during one command: reading it with its bases, and editing it in memory."""

from collections.abc import Callable
from functools import lru_cache, partial

from plugin_loom.base.errors import failure
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.once import cached_property
from plugin_loom.clients.known import known_clients
from plugin_loom.project import splice
from plugin_loom.project.config import Config
from plugin_loom.project.config_reader import combined
from plugin_loom.project.layer import Layer
from plugin_loom.project.layer_reader import read_layer
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.bases import BaseReader
from plugin_loom.sources.marks import Validated
from plugin_loom.sources.pinned import Pins


class ConfigFile:
    def __init__(self, workspace: Workspace, validated: Validated, pins: Callable[[], Pins]) -> None:
        self._workspace = workspace
        self._validated = validated
        self._pins = pins
        self._read_layer = lru_cache(1)(partial(read_layer, known_targets=known_clients()))
        self._combined = lru_cache(1)(combined)

    @property
    def text(self) -> str:
        text = self._workspace.text(CONFIG)
        if text is None:
            raise failure("config-missing", f"there is no {CONFIG}", hint="start a project with `plugin-loom init`")
        return text

    @property
    def own_layer(self) -> Layer:
        """The file by itself, without what its bases bring."""
        text = self.text
        layer = self._read_layer(text, is_validated=self._validated.has("config", text.encode()))
        self._validated.add("config", text.encode())
        return layer

    @cached_property
    def bases(self) -> BaseReader:
        return BaseReader(self._pins(), known_clients())

    def load(self) -> Config:
        """Return the config as it stands after the edits so far. A base that is not in the cache is fetched."""
        own = self.own_layer
        inherited = self.bases.layers(own) if own.data.get("extends") else []
        return self._combined((*inherited, own))

    def edit(self, change: Callable[..., str], *arguments: object) -> None:
        """Apply a function of `splice`, which gets the config's text and then the arguments."""
        self._workspace.write_text(CONFIG, change(self.text, *arguments))

    def entry_of(self, source_id: str) -> splice.Path:
        """Return where to edit a source. A source that only a base has first gets an entry of the project's own."""
        if self.load().sources[source_id].index is None:
            self.edit(splice.extend, ("sources",), [{"id": source_id}])
        index = self.load().sources[source_id].index
        assert index is not None
        return "sources", index
