"""What a module of this folder says about its layout."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field

from plugin_loom.base.values import frozen


@frozen
class Layout:
    client: str
    """The client that the layout belongs to. It is empty for a layout that several clients read."""
    manifest: str
    """The path of the manifest within a plugin's folder."""
    marketplaces: tuple[str, ...] = ()
    """The paths at which its client looks for a list of plugins, from the top of a source."""
    lists_components: bool = True
    """Whether the manifest can say where the plugin's components lie."""
    recognises: Callable[[object, Collection[str]], object] | None = None
    """A test that tells a manifest from another program's file of the same name, where that can happen.

    It gets the document, which is None if the file does not parse, and the names in the plugin's folder.
    """
    folders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The default folders for each key of a manifest, where these are not just the folder of the key's name."""
    adding_keys: tuple[str, ...] = ()
    """The keys whose paths add to the default folders. The paths of any other key replace them."""
    command_ending: str = ".md"
