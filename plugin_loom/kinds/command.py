"""The kind `command`: a Markdown file that is installed as a skill which the user calls, and the model does not."""

import re
from dataclasses import replace

from plugin_loom.base import yamltree
from plugin_loom.base.errors import failure
from plugin_loom.base.text import decode_for, newline_of
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Component, Draft, Key
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_fields, without_fields
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.markdown_file import MarkdownFileKind
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.skill_folder import SkillFolderKind, other_fields, says_user_only
from plugin_loom.kinds.user_only import USER_ONLY
from plugin_loom.references.carrying import Carrier

_LONGEST_MADE_DESCRIPTION = 200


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

    def carrier(self, draft: Draft) -> Carrier | None:
        return Carrier(draft, home=None)

    def build(self, draft: Draft) -> Component:
        rewritten = Carrier(draft, home=None).rewritten()
        document = _with_frontmatter(rewritten.files, draft.key)
        files = rewritten.files.with_text(SKILL_FILE, _as_skill(document, draft.key))
        command = super().build(replace(draft, files=files))
        has_said = says_user_only(document) or document.fields.child(USER_ONLY) is not None
        return replace(
            command,
            config={USER_ONLY: says_user_only(document)} if has_said else {},
            fields=other_fields(document),
            mentions=rewritten.mentions,
            rewrites=rewritten.rewrites,
        )

    def is_named_in(self, text: str, name: str) -> bool:
        return f"/{name}" in text and bool(re.search(rf"(?<![^\s`(])/{re.escape(name)}(?![\w/:.-])", text))


COMMAND = CommandKind()


def _with_frontmatter(files: Tree, key: Key) -> frontmatter.Document:
    """Read a command, which needs no frontmatter of its own."""
    if SKILL_FILE not in files:
        raise failure("skill-missing", f"{key.subject} has no {SKILL_FILE}")
    text = decode_for(key.subject, files[SKILL_FILE].read())
    if not text.lstrip().startswith("---"):
        text = "---\n---\n".replace("\n", newline_of(text)) + text
    return frontmatter.read(text, key.name, key.subject)


def _as_skill(document: frontmatter.Document, key: Key) -> str:
    """Add what a skill needs. A command without a description goes by its first line."""
    fields = {}
    if not document.description:
        first_line = document.body.strip().partition("\n")[0].strip("# \r")
        fields["description"] = yamltree.quoted(first_line[:_LONGEST_MADE_DESCRIPTION])
    hint = document.fields.child("argument-hint")
    if hint and hint.style == "flow":
        # `[file]` is a list to YAML, and Copilot wants text there.
        fields["argument-hint"] = yamltree.quoted("".join(document.lines[1:-1])[hint.start : hint.end])
    if document.fields.child(USER_ONLY) is None:
        fields[USER_ONLY] = "true"
    return with_fields(frontmatter.read(without_fields(document, fields), None, key.subject), fields)
