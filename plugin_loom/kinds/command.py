"""The kind `command`: a Markdown file that is installed as a skill which the user calls, and the model does not."""

import re
from dataclasses import replace

from plugin_loom.base import yamltree
from plugin_loom.base.errors import failure
from plugin_loom.base.text import decode_for, newline_of
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Component, Draft, Key
from plugin_loom.content import frontmatter
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.markdown_file import MarkdownFileKind, with_fields, without_fields
from plugin_loom.kinds.skill import SKILL
from plugin_loom.references.carrying import Carrier

_USER_ONLY = "disable-model-invocation"
_CODEX_POLICY = {"agents/openai.yaml": File.of(b"policy:\n  allow_implicit_invocation: false\n")}
"""Codex takes from this file what other clients take from the frontmatter."""
_LONGEST_MADE_DESCRIPTION = 200


class CommandKind(MarkdownFileKind):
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

    @property
    def namespace(self) -> str:
        return SKILL.namespace

    def carrier(self, draft: Draft) -> Carrier | None:
        return Carrier(draft, home=None)

    def build(self, draft: Draft) -> Component:
        rewritten = Carrier(draft, home=None).rewritten()
        files = rewritten.files.with_text(SKILL_FILE, self._as_skill(rewritten.files, draft.key))
        command = super().build(replace(draft, files=Tree(_CODEX_POLICY | files)))
        return replace(command, mentions=rewritten.mentions, rewrites=rewritten.rewrites)

    def _as_skill(self, files: Tree, key: Key) -> str:
        """A command needs no frontmatter, and then goes by its first line."""
        if SKILL_FILE not in files:
            raise failure("skill-missing", f"{key.subject} has no {SKILL_FILE}")
        text = decode_for(key.subject, files[SKILL_FILE].read())
        if not text.lstrip().startswith("---"):
            text = "---\n---\n".replace("\n", newline_of(text)) + text
        document = frontmatter.read(text, key.name, key.subject)
        fields = {}
        if not document.description:
            first_line = document.body.strip().partition("\n")[0].strip("# \r")
            fields["description"] = yamltree.quoted(first_line[:_LONGEST_MADE_DESCRIPTION])
        hint = document.fields.child("argument-hint")
        if hint and hint.style == "flow":
            # `[file]` is a list to YAML, and Copilot wants text there.
            fields["argument-hint"] = yamltree.quoted("".join(document.lines[1:-1])[hint.start : hint.end])
        if document.fields.child(_USER_ONLY) is None:
            fields[_USER_ONLY] = "true"
        return with_fields(frontmatter.read(without_fields(document, fields), None, key.subject), fields)

    def is_named_in(self, text: str, name: str) -> bool:
        return f"/{name}" in text and bool(re.search(rf"(?<![^\s`(])/{re.escape(name)}(?![\w/:.-])", text))


COMMAND = CommandKind()
