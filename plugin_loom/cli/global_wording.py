"""Messages under `--global`: paths from the root become the real ones, and commands keep the option."""

import os
import re
from pathlib import Path

from plugin_loom.base.filenames import CONFIG, HOME, LOCK
from plugin_loom.base.regex import regex
from plugin_loom.pipeline.global_config import global_root
from plugin_loom.project.user import home_folder

_OWN_PATH = regex(rf"(?<![\w/.-])({re.escape(HOME)}(?:/[\w-]+)?|{re.escape(CONFIG)}|{re.escape(LOCK)})(?![\w-])")
_COMMAND = regex(r"(?:(?<=`)|^)(plugin-loom (?:override )?[a-z]+)(?! -g)(?=[ `]|$)")


class GlobalSpelling:
    def __init__(self) -> None:
        self._root = global_root()

    def __call__(self, text: str) -> str:
        text = _OWN_PATH.sub(lambda found: _short(self._root / found[1]), text)
        return _COMMAND.sub(r"\1 -g", text)


def _short(place: Path) -> str:
    if os.name != "nt" and place.is_relative_to(home_folder()):
        return f"~/{place.relative_to(home_folder())}"
    return str(place)
