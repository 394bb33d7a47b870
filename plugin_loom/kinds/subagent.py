"""The kind `subagent`: a Markdown file in Claude's form, which each client translates."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from plugin_loom.base.errors import failure, some, warning
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Candidate, Component, Draft, Flag
from plugin_loom.content import frontmatter, names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.markdown_file import MarkdownFileKind, without_fields
from plugin_loom.references.carrying import CARRIED
from plugin_loom.references.subagent_paths import rewrite_for_plugin_folder

_IGNORED_IN_PLUGINS = ("hooks", "mcpServers", "permissionMode")
"""Claude Code honours these in a project's subagent but not in a plugin's. They would run what nobody selected."""
_LIMITS = ("tools", "disallowedTools")
_TOOL = re.compile(r"[^\s,(]+(?:\([^)]*\))?")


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
    longest_description = None

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        candidate = super().describe(snapshot, location)
        document = snapshot.document(location)
        if document is None:
            return candidate
        declared = document.field("name") or ""
        name = declared if names.is_valid(declared) else candidate.name
        return replace(candidate, name=name, cost=document.cost(name), allowed_tools=_limits_line(_limits(document)))

    def build(self, draft: Draft) -> Component:
        key = draft.key
        others = sorted(draft.files.keys() - {self.main_file})
        if others:
            message = f"{key.subject} is one file, and its overlay adds {some(others)}"
            raise failure("config-invalid", message, hint=f"keep only `{self.main_file}` in the overlay")
        rewritten = rewrite_for_plugin_folder(replace(draft, files=self._without_ignored_fields(draft)))
        subagent = super().build(replace(draft, files=rewritten.files.only([self.main_file])))
        return replace(
            subagent,
            files=Tree(rewritten.files | subagent.files),
            config=_limits(self.read(subagent.files, key.subject)),
            mentions=rewritten.mentions,
            rewrites=rewritten.rewrites,
        )

    def plugin_files(self, component: Component) -> Tree:
        prefix = f"{CARRIED}/"
        return Tree({path.removeprefix(prefix): file for path, file in component.files.items() if prefix in path})

    def shown(self, component: Component) -> Tree:
        return component.files.only([self.main_file])

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        was = _limits_line(old.config) if old else ""
        now = _limits_line(new.config)
        if was != now:
            yield Flag(str(new.key), "tools", old=was, new=now)
        yield from super().flags(old, new)

    def _without_ignored_fields(self, draft: Draft) -> Tree:
        subject = draft.key.subject
        document = self.read(draft.files, subject, draft.key.name)
        ignored = [name for name in _IGNORED_IN_PLUGINS if document.fields.child(name)]
        if not ignored:
            return draft.files
        files = draft.files.with_text(self.main_file, without_fields(document, ignored))
        remaining = self.read(files, subject).fields
        if any(remaining.child(name) for name in ignored):
            hint = "take them out with a `patch` override"
            raise failure(
                "skill-frontmatter", f"{subject} sets {some(ignored)} in a way that cannot be left out", hint=hint
            )
        message = f"{subject} sets {some(ignored)}, which is left out, as Claude Code ignores it in a plugin"
        draft.warnings.append(warning("field-left-out", message))
        return files

    def is_named_in(self, text: str, name: str) -> bool:
        if name not in text:
            return False
        # One word, such as `reviewer`, is as often just a word.
        pattern = (
            rf"(?<![\w/-]){re.escape(name)}(?![\w/-])" if "-" in name else rf"\b{re.escape(name)}[`*]* (sub)?agent"
        )
        return bool(re.search(pattern, text))


SUBAGENT = SubagentKind()


def _limits(document: frontmatter.Document) -> dict[str, list[str]]:
    """Return the lists of tools, however they are spelled. A key that is absent, empty or `*` is no limit."""
    limits = {}
    for name in _LIMITS:
        node = document.fields.child(name)
        if node is None or node.is_null or node.value == "":
            continue
        listed = node.data()
        if isinstance(listed, dict):
            listed = [tool for tool, allowed in listed.items() if allowed == "true"]
        tools = [tool for item in as_list(listed) for tool in _TOOL.findall(str(item))]
        if "*" not in tools:
            limits[name] = tools
    return limits


def _limits_line(limits: Mapping[str, list[str]]) -> str:
    line = ", ".join(limits.get("tools", ["all tools"])) or "no tools"
    denied = limits.get("disallowedTools")
    return f"{line}, but not {', '.join(denied)}" if denied else line
