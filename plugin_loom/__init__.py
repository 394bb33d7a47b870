"""plugin-loom: a package manager for agent plugins.

`load(path)` gives the components of a folder. The rest of the package is internal.
"""

from typing import TYPE_CHECKING

from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.version import VERSION as __version__

if TYPE_CHECKING:
    from plugin_loom.api import Catalog, Hooks, Loaded, Rule, Server, Skill, Subagent, load

__all__ = [
    "Catalog",
    "Hooks",
    "Loaded",
    "PluginLoomError",
    "Problem",
    "Rule",
    "Server",
    "Skill",
    "Subagent",
    "__version__",
    "load",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    """Importing the package stays cheap: the resolver comes with the first use."""
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("plugin_loom.api"), name)
    raise AttributeError(f"module 'plugin_loom' has no attribute {name!r}")
