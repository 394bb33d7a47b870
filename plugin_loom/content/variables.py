"""The environment variables that a server's entry names. Their values are never read."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from plugin_loom.base.regex import regex

VARIABLE = regex(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^${}]*))?\}")
"""`${NAME}`, or `${NAME:-default}`."""
ROOT_VARIABLE = "${PLUGIN_ROOT}"
DATA_VARIABLE = "${PLUGIN_DATA}"
PROJECT_VARIABLE = "${CLAUDE_PROJECT_DIR}"
PATH_VARIABLES = (ROOT_VARIABLE, DATA_VARIABLE, PROJECT_VARIABLE)
"""These are filled in when a server starts, and are not taken from the user's environment."""

_EXPANDED_BY_SOME_CLIENT = regex(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)|%([A-Z_][A-Z0-9_]{2,})%")


def texts_in(value: object) -> Iterator[str]:
    """Yield each text in a JSON value. Keys count too, as some clients expand a whole file before they parse it."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for pair in value.items():
            yield from texts_in(pair)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from texts_in(item)


def variables_in(value: object) -> list[str]:
    """Name the variables in a value, in any spelling that a client would fill in.

    Copilot and Gemini also take a bare `$NAME`.
    """
    found = set()
    for text in texts_in(value):
        for variable in PATH_VARIABLES:
            text = text.replace(variable, "/")
        found |= {dollar or percent for dollar, percent in _EXPANDED_BY_SOME_CLIENT.findall(text)}
    return sorted(found)


def unknown_placeholder(value: object) -> str | None:
    """Find a placeholder such as `${user_config.key}`, or a `$` that would join the text after it into a name."""
    for text in texts_in(value):
        found = re.search(r"\$\{[^}]{0,60}\}?|\$\0", VARIABLE.sub("\0", text))
        if found:
            return found[0].replace("\0", "${...}")
    return None


def with_texts_changed(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value in which each text, at any depth, has gone through `change`. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: with_texts_changed(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts_changed(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
