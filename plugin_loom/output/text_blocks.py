"""Our marked blocks in a text that people write in too, such as a client's standing instructions."""

import re
from collections.abc import Collection, Iterator, Mapping

from plugin_loom.base.regex import regex
from plugin_loom.clients.entries import BLOCK_TAG

_BLOCK = regex(rf'\n?<{BLOCK_TAG} name="([^"\n]+)">\n((?:(?!</?{BLOCK_TAG}).)*+)</{BLOCK_TAG}>\n?', re.DOTALL)


def blocks_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each block."""
    return ((found[1], found[2]) for found in _BLOCK.finditer(text))


def without_blocks(text: str) -> str:
    return _BLOCK.sub("", text)


def with_blocks(text: str, writing: Mapping[str, str], going: Collection[str]) -> str:
    """Write some blocks and remove others. A block stays in its place, and a new one goes last."""
    pending = dict(writing)

    def replacement(found: re.Match[str]) -> str:
        name = found[1]
        if name in pending:
            return _block(name, pending.pop(name))
        return "" if name in going or name in writing else found[0]

    return _BLOCK.sub(replacement, text) + "".join(_block(name, body) for name, body in pending.items())


def _block(name: str, body: str) -> str:
    return f'\n<{BLOCK_TAG} name="{name}">\n{body}</{BLOCK_TAG}>\n'
