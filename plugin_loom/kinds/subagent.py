"""The kind `subagent`: a Markdown file in Claude's form, which each client translates."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plugin_loom.base.errors import expecting, failure, note, some
from plugin_loom.base.paths import join
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Candidate, Component, Draft, Flag
from plugin_loom.content import frontmatter, names
from plugin_loom.content.fields import with_fields, without_fields
from plugin_loom.content.made_description import with_description
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.kinds.document import UNREADABLE
from plugin_loom.kinds.markdown_file import MarkdownFileKind
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED, SubagentKeys, read_keys
from plugin_loom.references.carrying import CARRIED
from plugin_loom.references.mentions import Mentions
from plugin_loom.references.subagent_paths import rewrite_for_plugin_folder

_NAMES_ITSELF = regex(rb"(\xef\xbb\xbf)?\s*---\s*\n((?!---).*\n)*?(name|description):")


class SubagentKind(MarkdownFileKind):
    word = "subagent"
    noun = "subagent"
    prefix = "agent:"
    section = "subagents"
    option = "--agent"
    unknown = "unknown-subagent"
    ambiguous = "ambiguous-subagent"
    duplicate = "duplicate-subagent"
    main_file = "agent.md"
    package_folder = "agents"
    package_suffix = ".md"
    folder = "agents"

    def members_in(self, snapshot: Snapshot, plugin: Plugin, folder: str) -> list[str]:
        """Return the subagents' files in a plugin's folder.

        A file in a subfolder is a note for the subagents, unless it starts with frontmatter.
        """
        files = super().members_in(snapshot, plugin, folder)
        nested = [path for path in files if "/" in path and not path.endswith(".agent.md")]
        snapshot.prefetch(join(folder, path) for path in nested)
        notes = {path for path in nested if not _NAMES_ITSELF.match(snapshot.read(join(folder, path)) or b"")}
        return [path for path in files if path not in notes]

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        candidate = super().describe(snapshot, location)
        document = snapshot.document(location)
        if document is None:
            return candidate
        declared = document.field("name") or ""
        name = declared if names.is_valid(declared) else candidate.name
        tools = _limits_line(read_keys(document).limits)
        return replace(candidate, name=name, cost=document.cost(name), allowed_tools=tools)

    def build(self, draft: Draft) -> Component:
        key = draft.key
        self.require_one_file(draft)
        draft = replace(draft, files=self._with_description(draft))
        document = self.read(draft.files, key.subject, key.name)
        keys = read_keys(document)
        if keys.left_out:
            message = f"{key.subject} sets {some(keys.left_out)}, which is left out, as it runs code or widens rights"
            draft.warnings.append(note("field-left-out", message))
        rewritten = rewrite_for_plugin_folder(replace(draft, files=self._in_claudes_words(draft, document, keys)))
        subagent = super().build(replace(draft, files=rewritten.files.only([self.main_file])))
        return replace(
            subagent,
            files=Tree(rewritten.files | subagent.files),
            config=_with_installed_servers(keys.limits, draft),
            fields=keys.fields,
            mentions=rewritten.mentions,
            rewrites=rewritten.rewrites,
            data_folder=rewritten.data_folder,
        )

    def plugin_files(self, component: Component) -> Tree:
        prefix = f"{CARRIED}/"
        files = component.files.items()
        return Tree({path.removeprefix(prefix): file for path, file in files if path.startswith(prefix)})

    def shown(self, component: Component) -> Tree:
        return component.files.only([self.main_file])

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        was = _limits_line(old.config) if old else ""
        now = _limits_line(new.config)
        if was != now:
            yield Flag(str(new.key), "tools", old=was, new=now)
        yield from super().flags(old, new)

    def _with_description(self, draft: Draft) -> Tree:
        # The usual reader says what is wrong with a file that is past repair.
        with expecting(*UNREADABLE):
            if self.main_file in draft.files:
                document = with_description(draft.files[self.main_file].read(), None, draft.key.subject)
                return self.repaired(draft.files, document)
        return draft.files

    def _in_claudes_words(self, draft: Draft, document: frontmatter.Document, keys: SubagentKeys) -> Tree:
        if not keys.for_claude:
            return draft.files
        subject = draft.key.subject
        shortened = frontmatter.read(without_fields(document, keys.for_claude), None, subject)
        if any(shortened.fields.child(name) for name in keys.for_claude):
            message = f"{subject} sets {some(keys.for_claude)} in a way that cannot be left out or translated"
            raise failure("skill-frontmatter", message, hint="give each key a line of its own, with a `patch` override")
        added = {name: value for name, value in keys.for_claude.items() if value}
        return draft.files.with_text(self.main_file, with_fields(shortened, added))

    def is_named_in(self, text: str, name: str) -> bool:
        if name not in text:
            return False
        # One word, such as `reviewer`, is as often just a word.
        pattern = (
            rf"(?<![\w/-]){re.escape(name)}(?![\w/-])" if "-" in name else rf"\b{re.escape(name)}[`*]* (sub)?agent"
        )
        return bool(re.search(pattern, text))


SUBAGENT = SubagentKind()


def _with_installed_servers(limits: Mapping[str, Any], draft: Draft) -> dict[str, Any]:
    """Give each server in the lists of tools the name that it is installed under, as the subagent's text has it."""
    mentions = Mentions(draft)
    renamed = dict(limits)
    for key in limits.keys() & {ALLOWED, BANNED}:
        renamed[key] = [mentions.renamed(tool) if tool.startswith("mcp__") else tool for tool in limits[key]]
    return renamed


def _limits_line(limits: Mapping[str, Any]) -> str:
    line = ", ".join(limits.get(ALLOWED, ["all tools"])) or "no tools"
    denied = limits.get(BANNED)
    return f"{line}, but not {', '.join(denied)}" if denied else line
