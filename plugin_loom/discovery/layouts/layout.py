"""What a module of this folder says about its layout."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    manifest: str
    """The path of the manifest within a plugin's folder."""
    lists_components: bool = True
    """Whether the manifest can say where the plugin's components lie."""
    recognises: Callable[[object], object] | None = None
    """A test that tells a manifest from another program's file of the same name, where that can happen."""
