"""The kind `rule`: Markdown that an agent must follow without being asked, kept in Claude Code's form."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Problem, expecting, failure, note, raise_errors, some
from plugin_loom.base.paths import clean_path
from plugin_loom.base.regex import regex
from plugin_loom.base.text import decode_for, newline_of, text_of
from plugin_loom.base.trees import MIB, Tree
from plugin_loom.components.component import Candidate, Component, Draft, Flag
from plugin_loom.content import frontmatter, names, validate
from plugin_loom.content.imports import imported_paths, without_imports
from plugin_loom.content.made_description import first_line
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.rules import RuleIndex, stem_of
from plugin_loom.kinds.document import UNREADABLE, DocumentKind
from plugin_loom.kinds.rule_keys import FOLDERS, ON_REQUEST, PATHS, check_patterns, other_keys, when_it_applies
from plugin_loom.model import Cost

_UNQUOTED_ITEM = regex(r"^([ \t]*-[ \t]+)([*{!][^\r\n]*?)[ \t]*(?=\r?$)", re.MULTILINE)
_LARGEST = MIB
_NO_FIELDS = yamltree.parse("")


class RuleKind(DocumentKind):
    word = "rule"
    noun = "rule"
    prefix = "rule:"
    section = "rules"
    option = "--rule"
    unknown = "unknown-rule"
    ambiguous = "ambiguous-rule"
    duplicate = "duplicate-rule"
    main_file = "rule.md"
    package_folder = "rules"
    package_suffix = ".md"
    is_listed = False

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        paths = snapshot.index(RuleIndex).name_of
        snapshot.prefetch(paths)
        return sorted((self.describe(snapshot, path) for path in paths), key=lambda candidate: candidate.name)

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        path = clean_path(alias_of) if alias_of else None
        if path and path.lower().endswith((".md", ".mdc")) and snapshot.file(path):
            return path
        typed = (alias_of or name).removeprefix(self.prefix)
        index = snapshot.index(RuleIndex)
        matches = [index.path_of[typed]] if typed in index.path_of else []
        matches = matches or [rule.path for rule in index.all if typed in rule.names and rule.path in index.name_of]
        return self.only_match(snapshot, typed, matches, index.path_of)

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        return snapshot.index(RuleIndex).loaded_with(plugin)

    def left_behind(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        index = snapshot.index(RuleIndex)
        return [index.name_of[path] for path in index.extras_of(plugin) if path in index.name_of]

    def member_name(self, plugin: Plugin, name: str) -> str:
        return plugin.qualified(name)

    def name_at(self, location: str) -> str:
        return names.slug(stem_of(location)) or self.word

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        name = snapshot.index(RuleIndex).name_of.get(location) or self.name_at(location)
        with expecting(*UNREADABLE):
            document = _parse(text_of(snapshot.read(location) or b""), location)
            applies = _applies(document, location)
            return Candidate(self, name, location, _description(document), _cost(document.body, applies), applies)
        return Candidate(self, name, location, "", Cost(0, 0))

    def read(self, tree: Tree, subject: str, name: str | None = None) -> frontmatter.Document:
        """Read the main file, which needs no frontmatter and gets no `name`."""
        if self.main_file not in tree:
            raise failure("skill-missing", f"{subject} has no {self.main_file}")
        data = tree[self.main_file].read()
        if len(data) > _LARGEST:
            message = f"{subject} is over the limit of {_LARGEST // MIB} MiB"
            raise failure("limit", message, hint="a text of that size belongs in a skill's files")
        return _parse(decode_for(subject, data), subject)

    def build(self, draft: Draft) -> Component:
        key = draft.key
        self.require_one_file(draft)
        document = self.read(draft.files, key.subject)
        applies = _applies(document, draft.location)
        check_patterns(applies.get(PATHS, []), key.subject)
        body = without_imports(document.body)
        files = draft.files.with_text(self.main_file, _in_claudes_form(applies, body))
        problems = validate.inspect(files, key.subject, allow_hidden_text=draft.allows_hidden_text)
        raise_errors(problems)
        draft.warnings.extend(problems)
        draft.warnings.extend(_import_notes(document.body, key.subject))
        folders = {FOLDERS: sorted(draft.naming.scopes.get(key, ["."]))} if applies else {}
        rule = Component(key, draft.inputs, files, draft.origin, _cost(body, applies), applies | folders)
        fields = other_keys(document.fields.data() or {})
        return replace(rule, description=_description(document), fields=fields, rewrites={"\\@": "@"})

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        if old and applies_in_words(old.config) != applies_in_words(new.config):
            yield Flag(str(new.key), "applies", old=applies_in_words(old.config), new=applies_in_words(new.config))
        yield from super().flags(old, new)

    def keys(self, component: Component) -> Mapping[str, Any]:
        """Return only the unusual keys. Every client that takes rules is told when each applies."""
        return component.fields


RULE = RuleKind()


def is_always_on(rule: Component) -> bool:
    return not rule.config


def text_of_rule(rule: Component) -> str:
    """Return what an agent has to follow, with the same line ends on every system."""
    return RULE.read(rule.files, rule.key.subject).body.replace("\r\n", "\n").strip("\n") + "\n"


def applies_in_words(config: Mapping[str, Any]) -> str:
    if PATHS in config:
        return f"to {', '.join(config[PATHS])}"
    return "on request" if ON_REQUEST in config else "always"


def _parse(text: str, subject: str) -> frontmatter.Document:
    parts = frontmatter.split(text)
    # A line of dashes at the top of the text, with another further down, is not frontmatter.
    if parts is None or not frontmatter.has_fields(parts[1]):
        return frontmatter.Document((), (), text, _NO_FIELDS)
    above, lines, body = parts
    # To YAML, a list item such as `**/*.py` is an alias.
    quoted = _UNQUOTED_ITEM.sub(lambda item: item[1] + yamltree.quoted(item[2]), "".join(lines))
    document = frontmatter.read(above + quoted + body, None, subject)
    return (
        replace(document, originals=(above + lines[0], *lines[1:])) if len(document.lines) == len(lines) else document
    )


def _applies(document: frontmatter.Document, location: str) -> dict[str, Any]:
    applies = when_it_applies(document.fields.data() or {}, is_cursors=location.endswith(".mdc"))
    if ON_REQUEST in applies:
        return {ON_REQUEST: without_imports(applies[ON_REQUEST]) or "The user asks for this rule by its name."}
    return applies


def _import_notes(body: str, subject: str) -> Iterator[Problem]:
    paths = imported_paths(body)
    if paths:
        message = f"`@path` imports are not followed, so a rule lacks the text of {some(paths, 3)}"
        yield note("rule-import", message, details=[subject])


def _description(document: frontmatter.Document) -> str:
    """Return a rule's description, or else its first line."""
    return document.description or first_line(document)


def _cost(body: str, applies: Mapping[str, Any]) -> Cost:
    """Return what a rule adds to every prompt, which is its whole text unless something calls it up."""
    always = len(applies[ON_REQUEST]) if ON_REQUEST in applies else len(", ".join(applies.get(PATHS, ())))
    return Cost(always if applies else len(body.strip()), math.ceil(len(body) / frontmatter.CHARS_PER_TOKEN))


def _in_claudes_form(applies: Mapping[str, Any], body: str) -> str:
    """Write the rule with only the keys that say when it applies."""
    if PATHS in applies:
        lines = ["paths:", *(f"  - {yamltree.quoted(pattern)}" for pattern in applies[PATHS])]
    elif ON_REQUEST in applies:
        lines = [f"description: {yamltree.quoted(applies[ON_REQUEST])}", "alwaysApply: false"]
    elif frontmatter.split(body):
        # The top of the text would pass for frontmatter.
        lines = ["alwaysApply: true"]
    else:
        return body.lstrip("\r\n")
    return "".join(line + newline_of(body) for line in ("---", *lines, "---")) + body
