"""Gemini's commands and Codex's subagents, which are TOML, as the Markdown that a folder source holds."""

import re
import tomllib
from collections.abc import Mapping

from plugin_loom.base import yamltree
from plugin_loom.base.errors import some
from plugin_loom.operations.import_.project.moving import cannot_move

_SUBAGENT_KEYS = {"name": "name", "description": "description", "model": "model", "model_reasoning_effort": "effort"}


def command_from_toml(text: str) -> str:
    markdown = _markdown(text, "prompt", {"description": "description"})
    if re.search(r"[!@]\{", markdown):
        raise cannot_move("its prompt has `!{...}` or `@{...}`, which only Gemini fills in")
    return markdown.replace("{{args}}", "$ARGUMENTS")


def subagent_from_toml(text: str) -> str:
    return _markdown(text, "developer_instructions", _SUBAGENT_KEYS)


def _markdown(text: str, body_key: str, keys: Mapping[str, str]) -> str:
    try:
        fields = tomllib.loads(text)
    except tomllib.TOMLDecodeError as bad:
        raise cannot_move(f"it is not valid TOML: {bad}") from None
    body = fields.pop(body_key, None)
    if not isinstance(body, str):
        raise cannot_move(f"it has no `{body_key}`")
    others = [key for key, value in fields.items() if key not in keys or not isinstance(value, str)]
    if others:
        raise cannot_move(f"it sets {some(others)}, which would be lost")
    lines = [f"{keys[key]}: {yamltree.scalar(value)}\n" for key, value in fields.items()]
    heading = "".join(["---\n", *lines, "---\n\n"]) if lines else ""
    return f"{heading}{body.strip()}\n"
