"""All that a component can make a client run, and how large it is."""

import re
from dataclasses import dataclass

from plugin_loom.base.errors import expecting
from plugin_loom.base.trees import MIB, Tree
from plugin_loom.components.component import Key
from plugin_loom.kinds.document import UNREADABLE, document_kind, is_script

_MANY_FILES = 200
_MANY_BYTES = 5 * MIB
_COMMAND = re.compile(r"!`([^`\n]+)`|```!(.*?)```", re.DOTALL)
"""Claude Code runs a fence wherever it stands, such as in a list item or a quotation."""


@dataclass(frozen=True)
class Runs:
    scripts: tuple[str, ...]
    """The scripts that lack the executable bit."""
    hooks: tuple[str, ...]
    """The hooks in the frontmatter, each as its event and what it runs."""
    commands: tuple[str, ...]
    """The commands in the text that a client runs before the model reads it."""
    files: int
    size: int

    @property
    def is_large(self) -> bool:
        return self.files > _MANY_FILES or self.size > _MANY_BYTES


def runs_of(key: Key, files: Tree) -> Runs:
    """Find all that a document's files can run."""
    scripts = [path for path, file in sorted(files.items()) if not file.executable and is_script(path, file)]
    hooks = []
    commands = []
    # No client loads a document that it cannot parse.
    with expecting(*UNREADABLE):
        document = document_kind(key).read(files, key.subject)
        # No client runs a command in the text of a rule.
        text = document.body if key.kind.is_listed else ""
        commands = [inline or block.strip() for inline, block in _COMMAND.findall(text)]
        declared = document.fields.child("hooks")
        if declared and not declared.is_null:
            hooks = _hooks(declared.data())
    size = sum(len(file.read()) for file in files.values())
    return Runs(tuple(scripts), tuple(hooks), tuple(dict.fromkeys(commands)), files=len(files), size=size)


def _hooks(declared: object) -> list[str]:
    if not isinstance(declared, dict):
        return [str(declared)]
    return [f"{event}: {action}" for event, value in declared.items() for action in _actions(value) or [str(value)]]


def _actions(value: object) -> list[str]:
    if isinstance(value, list):
        return [action for item in value for action in _actions(item)]
    if not isinstance(value, dict):
        return []
    own = [str(value[key]) for key in ("command", "url", "prompt") if key in value]
    return [*own, *_actions(value.get("hooks"))]
