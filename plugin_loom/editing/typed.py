"""Reading `SOURCE/ENTRY` as someone types it after a verb."""

from plugin_loom.base.errors import failure
from plugin_loom.components.component import Key
from plugin_loom.components.kinds import parse_key
from plugin_loom.pipeline.request import USAGE


def typed_key(text: str) -> Key:
    key = parse_key(text)
    if not key.name or key.source == "":
        raise failure(USAGE, f"`{text}` lacks a name", hint="write SOURCE/NAME, with a name on both sides of the slash")
    return key
