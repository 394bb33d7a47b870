"""Reading one hand-written skill, command, subagent or rule, and refusing one that a move would change."""

import os
import re
from collections.abc import Mapping
from dataclasses import field
from posixpath import basename, normpath, splitext
from typing import Any

from plugin_loom.base.disk import is_link
from plugin_loom.base.errors import some
from plugin_loom.base.paths import is_litter, is_within, join, parent, relative
from plugin_loom.base.regex import regex
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import WHOLE, File, Tree
from plugin_loom.base.values import frozen
from plugin_loom.content import frontmatter, names
from plugin_loom.content.fields import with_fields
from plugin_loom.content.imports import without_imports
from plugin_loom.content.made_description import read_loosely
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.rule_keys import when_it_applies
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED, read_keys
from plugin_loom.kinds.user_only import USER_ONLY
from plugin_loom.operations.import_.project.moving import cannot_move, client_of
from plugin_loom.operations.import_.project.toml_forms import command_from_toml, subagent_from_toml
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.project.repository import working_files
from plugin_loom.project.workspace import Workspace

_ESCAPED_IMPORT = regex(r"\\@([\w./~-]*\w)")
_UPWARD_LINK = regex(r"(?<=\]\()\.\./[\w./-]{1,200}(?=[)#\s])")


@frozen
class Original:
    name: str
    location: str
    """Its place in the folder source."""
    files: Tree
    """Its files, by their path from that place."""
    essence: object
    """What two copies must agree in."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The keys of its frontmatter that another copy may lack."""

    def covers(self, other: "Original") -> bool:
        """Return True if this copy says all that the other does."""
        has_its_fields = all(self.fields.get(key) == value for key, value in other.fields.items())
        return self.essence == other.essence and has_its_fields


def inner_path(copy: Unmanaged) -> str:
    """Return a copy's path within the client's folder."""
    return copy.path.removeprefix(f"{join(copy.scope, copy.place)}/")


def read_original(workspace: Workspace, copy: Unmanaged) -> Original:
    if copy.kind is SKILL:
        return _skill(workspace, copy)
    text = workspace.text(copy.path)
    if text is None:
        raise cannot_move("it is not checked out")
    if not copy.path.endswith((".md", ".mdc", ".toml")):
        raise cannot_move("it is a program, which only its own client can load")
    text = _with_links_kept(workspace, copy, text)
    if copy.kind is RULE:
        return _rule(workspace, copy, text)
    if copy.kind is COMMAND:
        return _command(copy, text)
    if copy.kind is SUBAGENT:
        return _subagent(copy, text)
    raise cannot_move("`import` does not move components of its kind")


def _with_links_kept(workspace: Workspace, copy: Unmanaged, text: str) -> str:
    """Make each link to a file of the project lead there from the folder in which clients will find the text."""
    folder = join(copy.scope, copy.place)
    new_folder = join(folder, copy.name) if copy.kind is COMMAND else folder

    def relinked(link: re.Match[str]) -> str:
        target = normpath(join(parent(copy.path), link[0]))
        if new_folder == parent(copy.path) or is_within(target, folder) or not (workspace.root / target).exists():
            return link[0]
        return relative(target, new_folder)

    return _UPWARD_LINK.sub(relinked, text)


def _skill(workspace: Workspace, copy: Unmanaged) -> Original:
    if "/" in inner_path(copy):
        raise cannot_move("it lies in a subfolder, where only some clients find it", f"move it up into `{copy.place}`")
    folder = workspace.root / copy.path
    files = Tree()
    for path, mode in working_files(folder).items():
        if is_link(folder / path) or (folder / path).is_dir():
            raise cannot_move(f"its `{path}` is a link or a repository", "replace that with plain files")
        if (folder / path).exists() and not is_litter(path):
            is_executable = os.access(folder / path, os.X_OK) if workspace.has_modes else mode == "100755"
            files[path] = File.of((folder / path).read_bytes(), is_executable)
    declared = SKILL.read(files, "it").field("name") or ""
    if names.is_valid(declared) and declared != copy.name:
        message = f"some clients call it `{copy.name}`, and others `{declared}`"
        raise cannot_move(message, "give its folder and its `name` the same name")
    essence = {path: to_lf(file.read()) for path, file in files.items()}
    return Original(_valid(copy.name), f"skills/{copy.name}", files, essence)


def _command(copy: Unmanaged, text: str) -> Original:
    if "/" in inner_path(copy):
        hint = f"move it up into `{copy.place}`, under the name that it should have"
        raise cannot_move("its subfolder is part of its name, and a command's name cannot have one", hint)
    if copy.path.endswith(".toml"):
        text = command_from_toml(text)
    document = read_loosely(text.encode(), None, "it")
    fields = dict(document.fields.data() or {})
    fields.pop("name", None)
    if client_of(copy) == "copilot" and (fields.get("tools") or "${input:" in document.body):
        raise cannot_move("it has `tools` or `${input:...}`, which only a prompt file can have")
    if client_of(copy) == "claude" and USER_ONLY not in fields:
        # Claude Code offers a hand-written command to the model, and a source's command is hidden unless it says so.
        text = with_fields(document, {USER_ONLY: "false"})
    return Original(_valid(copy.name), f"commands/{copy.name}.md", _one_file(text), _prose(document), fields)


def _subagent(copy: Unmanaged, text: str) -> Original:
    if copy.path.endswith(".toml"):
        text = subagent_from_toml(text)
    document = frontmatter.read(text, None, "it")
    keys = read_keys(document)
    if keys.left_out:
        raise cannot_move(f"it sets {some(keys.left_out)}, which a source's subagent cannot have")
    if document.field("mode") == "primary":
        raise cannot_move("it is a primary agent of opencode, and no subagent")
    goes_by_file = client_of(copy) in ("copilot", "opencode")
    name = _valid(copy.name if goes_by_file else document.field("name") or copy.name)
    fields = {key: value for key, value in keys.fields.items() if key not in (ALLOWED, BANNED, "mode")}
    essence = _prose(document), document.description, keys.limits
    return Original(name, f"agents/{name}.md", _one_file(text), essence, fields)


def _rule(workspace: Workspace, copy: Unmanaged, text: str) -> Original:
    document = RULE.read(Tree({RULE.main_file: File.of(text.encode())}), "it")
    written = set(_ESCAPED_IMPORT.findall(document.body))
    for path in sorted(set(_ESCAPED_IMPORT.findall(without_imports(document.body))) - written):
        folders = (parent(copy.path), copy.scope)
        if path.startswith("~/") or any(os.path.isfile(workspace.root / folder / path) for folder in folders):
            hint = "put that text into the rule, or name the file without `@`"
            raise cannot_move(f"it imports `@{path}`, and a source's rule imports nothing", hint)
    name = names.slug(join(parent(inner_path(copy)), copy.name))
    # The ending says whose rules the frontmatter follows.
    ending = splitext(basename(copy.path))[1]
    applies = when_it_applies(document.fields.data() or {}, is_cursors=ending == ".mdc")
    return Original(_valid(name), f"rules/{name}{ending}", _one_file(text), (_prose(document), applies))


def _valid(name: str) -> str:
    if not names.is_valid(name):
        hint = f"rename it to `{names.slug(name) or 'a-name'}`, then run this again"
        raise cannot_move(f"it could not keep the name `{name}`: {names.WHAT_IS_VALID}", hint)
    return name


def _one_file(text: str) -> Tree:
    return Tree({WHOLE: File.of(text.encode())})


def _prose(document: frontmatter.Document) -> str:
    return document.body.replace("\r\n", "\n").strip()
