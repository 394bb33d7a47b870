"""Saying that a server or a hook downloads code without an exact version, and how to pin it."""

import json
from collections.abc import Iterator, Sequence

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Problem, note, some
from plugin_loom.components.component import Component
from plugin_loom.kinds.downloads import Unpinned
from plugin_loom.kinds.runs import unpinned_by
from plugin_loom.kinds.server import SERVER


def unpinned_notes(component: Component) -> Iterator[Problem]:
    unpinned = list(unpinned_by(component.kind, component.config))
    if unpinned:
        message = f"{component.key.subject} {downloads(unpinned)}"
        yield note("unpinned", message, hint=how_to_pin(component, unpinned[0])).about(component.key)


def downloads(unpinned: Sequence[Unpinned]) -> str:
    return f"downloads {some(dict.fromkeys(found.package for found in unpinned))} without an exact version"


def how_to_pin(component: Component, unpinned: Unpinned) -> str:
    arguments = component.config.get("args", ())
    if component.kind is not SERVER or unpinned.package not in arguments:
        return f"the lock pins only the command line; it needs the form `{unpinned.example}`"
    pinned = json.dumps([unpinned.example if word == unpinned.package else word for word in arguments])
    line = f"servers: {{{yamltree.scalar(component.name, flow=True)}: {{args: {pinned}}}}}"
    return f"to pin it, give source `{component.key.source}` this, with the version that you reviewed: `{line}`"
