"""What a component can run, and what it can reach. Every preview, review and policy asks this module."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plugin_loom.base.errors import expecting
from plugin_loom.base.regex import regex
from plugin_loom.base.text import text_of
from plugin_loom.base.trees import MIB, File, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key, Kind
from plugin_loom.components.shared_files import SHARED
from plugin_loom.content import frontmatter
from plugin_loom.content.variables import variables_in
from plugin_loom.kinds.document import UNREADABLE, document_kind, is_named_like_a_script
from plugin_loom.kinds.downloads import Unpinned, unpinned_in, unpinned_in_shell
from plugin_loom.kinds.hooks import HOOKS, hooks_in
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import HELPER
from plugin_loom.model import Inputs

_MANY_FILES = 200
_MANY_BYTES = 5 * MIB
_DATA_ENDING = regex(r"\.(jsonc?|ya?ml|toml|md|txt|csv|xml|xsd|html|css|svg|png)\Z", re.IGNORECASE)
_COMMAND = regex(r"!`([^`\n]+)`|```!(.*?)```", re.DOTALL)
"""Claude Code runs a fence wherever it stands, such as in a list item or a quotation."""


@frozen
class Runs:
    starts: tuple[str, ...] = ()
    """What a client starts or connects to by itself: a server, or each hook."""
    executables: tuple[str, ...] = ()
    scripts: tuple[str, ...] = ()
    """The scripts that lack the executable bit."""
    hooks: tuple[str, ...] = ()
    """The hooks in the frontmatter, each as its event and what it runs."""
    commands: tuple[str, ...] = ()
    """The commands in the text that a client runs before the model reads it."""
    allowed_tools: str = ""
    """What the model may do without asking, once the component is loaded."""
    has_servers: bool = False
    """Whether the frontmatter declares servers."""
    variables: tuple[str, ...] = ()
    """The variables of the user's environment that a server is given."""
    unpinned: tuple[Unpinned, ...] = ()
    files: int = 0
    size: int = 0

    @property
    def is_large(self) -> bool:
        return self.files > _MANY_FILES or self.size > _MANY_BYTES

    def lines(self) -> list[str]:
        """Say all of it, with one line for each thing."""
        lines = list(self.starts)
        lines += [f"executable: {path}" for path in self.executables]
        lines += [f"script: {path}" for path in self.scripts]
        lines += [f"hook: {hook}" for hook in self.hooks]
        lines += [f"when loaded: {command}" for command in self.commands]
        lines += [f"allowed-tools: {self.allowed_tools}"] if self.allowed_tools else []
        lines += [f"is given: {', '.join(self.variables)}"] if self.variables else []
        return lines + [f"downloads, with no exact version: {found.package}" for found in self.unpinned]


def runs_of(component: Component) -> Runs:
    """Find all that a component can run. Of a file that only the lock knows, the name and the mode are judged."""
    files = component.files
    kind = component.kind
    runs = Runs(
        starts=tuple(kind.runs(component)),
        executables=tuple(sorted(path for path, file in files.items() if file.executable)),
        scripts=tuple(path for path, file in sorted(files.items()) if _is_plain_script(kind, path, file)),
        variables=tuple(variables_in(component.config)) if kind is SERVER else (),
        unpinned=tuple(unpinned_by(kind, component.config)),
        files=len(files),
        size=sum(len(file.read()) for file in files.values() if file.is_readable),
    )
    main = files.get(kind.main_file)
    if main and main.is_readable:
        with expecting(*UNREADABLE):
            return _with_text(runs, kind, document_kind(component.key).read(files, component.key.subject))
        # Claude Code loads a hand-written command that has no frontmatter.
        commands = commands_in(text_of(main.read())) if kind.is_listed else []
        unpinned = tuple(found for line in commands for found in unpinned_in_shell(line))
        return replace(runs, commands=tuple(commands), unpinned=unpinned)
    return runs


def runs_of_files(key: Key, files: Tree) -> Runs:
    """Find what a document can run, before it is built."""
    return runs_of(Component(key, Inputs("shared"), files))


def unpinned_by(kind: Kind, config: Mapping[str, Any]) -> Iterator[Unpinned]:
    """Yield what a server or a hook downloads without an exact version."""
    if kind is SERVER:
        yield from unpinned_in([config["command"], *config.get("args", ())]) if "command" in config else ()
        yield from unpinned_in_shell(str(config.get(HELPER, "")))
    elif kind is HOOKS:
        for hook in hooks_in(config):
            yield from unpinned_in([str(hook.handler.get("command", "")), *hook.handler.get("args", ())])


def commands_in(text: str) -> list[str]:
    """Return the commands in a prompt that a client runs before the model reads it."""
    return list(dict.fromkeys(inline or block.strip() for inline, block in _COMMAND.findall(text)))


def _is_plain_script(kind: Kind, path: str, file: File) -> bool:
    """Return whether a file without the executable bit is a script.

    The copy of a whole plugin has data in folders such as `hooks/`, which does not count. The copy is judged alike,
    whether a skill, a server or a hook needs it.
    """
    if file.executable:
        return False
    is_in_plugin_copy = not kind.is_document or path.startswith(SHARED)
    is_data = is_in_plugin_copy and bool(_DATA_ENDING.search(path))
    is_named_so = is_named_like_a_script(path) and not is_data
    return is_named_so or (file.is_readable and file.read().startswith(b"#!"))


def _with_text(runs: Runs, kind: Kind, document: frontmatter.Document) -> Runs:
    # No client runs a command in the text of a rule.
    text = document.body if kind.is_listed else ""
    commands = commands_in(text)
    declared = document.fields.child("hooks")
    hooks = _hooks(declared.data()) if declared and not declared.is_null else []
    return replace(
        runs,
        hooks=tuple(hooks),
        commands=tuple(commands),
        allowed_tools=document.allowed_tools,
        has_servers=document.fields.child("mcpServers") is not None,
        unpinned=tuple(found for line in (*hooks, *commands) for found in unpinned_in_shell(line)),
    )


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
