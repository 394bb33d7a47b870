"""The kind `command`: a Markdown file that is installed as a skill which the user calls, and the model does not."""

import json
import re
from dataclasses import replace

from plugin_loom.base import yamltree
from plugin_loom.base.errors import expecting, failure
from plugin_loom.base.paths import join
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Candidate, Component, Draft, Key
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_fields, without_fields
from plugin_loom.content.made_description import read_loosely, with_description
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.listed_commands import listed_by, listed_commands
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.kinds.document import UNREADABLE
from plugin_loom.kinds.gemini_command import as_markdown
from plugin_loom.kinds.markdown_file import MarkdownFileKind
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.skill_folder import SkillFolderKind, other_fields, says_user_only
from plugin_loom.kinds.user_only import USER_ONLY
from plugin_loom.references.carrying import Carrier
from plugin_loom.references.mentions import is_called_by_another

_TOML = ".toml"


class CommandKind(MarkdownFileKind, SkillFolderKind):
    word = "command"
    noun = "command"
    prefix = "command:"
    section = "commands"
    option = "--command"
    unknown = "unknown-command"
    ambiguous = "ambiguous-command"
    duplicate = "duplicate-skill"
    main_file = SKILL_FILE
    package_folder = "skills"
    folder = "commands"
    is_user_only = True

    @property
    def namespace(self) -> str:
        return SKILL.namespace

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        listed = [command.location for command in listed_by(snapshot, plugin)]
        return list(dict.fromkeys([*super().members(snapshot, plugin), *listed]))

    def members_in(self, snapshot: Snapshot, plugin: Plugin, folder: str) -> list[str]:
        markdown = super().members_in(snapshot, plugin, folder)
        toml = [path for path in sorted(snapshot.listing(folder).files) if path.endswith(_TOML)]
        if plugin.layout.command_ending == _TOML or not plugin.is_declared:
            # A command that is there in both formats is one command.
            return [*markdown, *(path for path in toml if f"{path.removesuffix(_TOML)}.md" not in markdown)]
        if folder == join(plugin.folder, "prompts") and plugin.declared(self.folder) is None:
            return [path for path in markdown if path.endswith(".prompt.md")]
        return markdown

    def is_at(self, snapshot: Snapshot, path: str) -> bool:
        is_file = path.endswith((".md", _TOML)) and snapshot.file(path) is not None
        return is_file or path in snapshot.index(listed_commands)

    def document_at(self, snapshot: Snapshot, location: str) -> frontmatter.Document | None:
        if not location.endswith(_TOML) and location not in snapshot.index(listed_commands):
            return snapshot.document(location)
        # Its fault is reported if it is selected.
        with expecting(*UNREADABLE):
            return read_loosely(self.upstream(snapshot, location)[SKILL_FILE].read(), None, location)
        return None

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        candidate = super().describe(snapshot, location)
        listed = snapshot.index(listed_commands).get(location)
        return replace(candidate, name=listed.name) if listed else candidate

    def upstream(self, snapshot: Snapshot, location: str) -> Tree:
        """Return the command as one Markdown file, which is also what an overlay changes."""
        files = super().upstream(snapshot, location)
        subject = f"`{location}` of {snapshot.subject}"
        if location.endswith(_TOML):
            return files.with_text(SKILL_FILE, as_markdown(files[SKILL_FILE].read(), subject))
        listed = snapshot.index(listed_commands).get(location)
        if listed is None:
            return files
        data = files[SKILL_FILE].read() if listed.content is None else listed.content.encode()
        rest = frontmatter.read(without_fields(read_loosely(data, None, subject), listed.fields), None, subject)
        fields = {key: json.dumps(value) for key, value in listed.fields.items()}
        return Tree({SKILL_FILE: File.of(with_fields(rest, fields).encode())})

    def version(self, snapshot: Snapshot, location: str) -> object:
        return self.objects(snapshot, location), snapshot.index(listed_commands).get(location)

    def carrier(self, draft: Draft) -> Carrier | None:
        return Carrier(draft, home=None)

    def build(self, draft: Draft) -> Component:
        rewritten = Carrier(draft, home=None).rewritten()
        document = _with_frontmatter(rewritten.files, draft.key)
        if document.fields.child(USER_ONLY) is None and not says_user_only(document) and is_called_by_another(draft):
            document = frontmatter.read(with_fields(document, {USER_ONLY: "false"}), None, draft.key.subject)
        files = rewritten.files.with_text(SKILL_FILE, _as_skill(document, draft.key))
        command = super().build(replace(draft, files=files))
        has_said = says_user_only(document) or document.fields.child(USER_ONLY) is not None
        return replace(
            command,
            config={USER_ONLY: says_user_only(document)} if has_said else {},
            fields=other_fields(document),
            mentions=rewritten.mentions,
            rewrites=rewritten.rewrites,
            data_folder=rewritten.data_folder,
        )

    def is_named_in(self, text: str, name: str) -> bool:
        return f"/{name}" in text and bool(re.search(rf"(?<![^\s`(])/{re.escape(name)}(?![\w/:.-])", text))


COMMAND = CommandKind()


def _with_frontmatter(files: Tree, key: Key) -> frontmatter.Document:
    """Read a command, which needs no frontmatter of its own."""
    if SKILL_FILE not in files:
        raise failure("skill-missing", f"{key.subject} has no {SKILL_FILE}")
    return with_description(files[SKILL_FILE].read(), key.name, key.subject)


def _as_skill(document: frontmatter.Document, key: Key) -> str:
    """Add what a skill needs."""
    fields = {}
    hint = document.fields.child("argument-hint")
    if hint and hint.style == "flow":
        # `[file]` is a list to YAML, and Copilot wants text there.
        fields["argument-hint"] = yamltree.quoted("".join(document.lines[1:-1])[hint.start : hint.end])
    if document.fields.child(USER_ONLY) is None:
        fields[USER_ONLY] = "true"
    return with_fields(frontmatter.read(without_fields(document, fields), None, key.subject), fields)
