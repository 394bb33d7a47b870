"""What the kinds that agents read have in common: Markdown with a name and a description in its frontmatter."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from posixpath import basename

from plugin_loom.base import yamltree
from plugin_loom.base.errors import Problem, error, expecting, failure, raise_errors, some
from plugin_loom.base.regex import regex
from plugin_loom.base.text import decode_for, text_of
from plugin_loom.base.trees import File, GitObject, Tree
from plugin_loom.components.component import Component, Draft, Flag, Key, Kind, Record
from plugin_loom.components.records import document_in, document_record
from plugin_loom.content import frontmatter, names, validate
from plugin_loom.content.names import SCRIPT_ENDING
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.settings import settings_at
from plugin_loom.references.carrying import Carrier

UNREADABLE = ("skill-missing", "skill-frontmatter", "not-utf8", "limit")
"""The codes with which `DocumentKind.read` fails. An overlay may mend each of these faults."""

_TEST = regex(r"(^|/)(tests?/|__tests__/|test_[^/]*$)|[._](test|spec)\.\w+$")
_SCRIPT = regex(rf"(^|/)(scripts|bin|hooks)/|{SCRIPT_ENDING.pattern}", re.IGNORECASE)


class DocumentKind(Kind):
    is_document = True
    is_listed = True
    takes_overlays = True
    may_be_global = True
    may_be_personal = True
    comes_with_plugin = True

    def name_problem(self, key: Key) -> Problem | None:
        if names.is_valid(key.name):
            return None
        better = self.prefix + (names.slug(basename(key.name.rstrip("/"))) or "new-name")
        alias = f"{yamltree.scalar(better, flow=True)}: {yamltree.scalar(key.name, flow=True)}"
        hint = f"select it as `{better}`, if need be through `aliases: {{{alias}}}`"
        if key.name.startswith(f"{key.source}/"):
            hint = f"within a source, write `{better}` without the source's id"
        return error("skill-name", f"`{key.name}` cannot be a {self.noun}'s name: {names.WHAT_IS_VALID}", hint=hint)

    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        """Return the main file, which is all that most documents are."""
        blob = snapshot.file(location)
        return {self.main_file: blob} if blob else {}

    def read(self, tree: Tree, subject: str, name: str | None = None) -> frontmatter.Document:
        """Read the main file, repaired, and given `name` if there is one."""
        if self.main_file not in tree:
            raise failure("skill-missing", f"{subject} has no {self.main_file}")
        data = tree[self.main_file].read()
        validate.check_sizes({self.main_file: len(data)}, subject)
        file = f"the {self.main_file} of {subject}"
        return frontmatter.read(decode_for(file, data), name, file)

    def require_readable(self, files: Tree, subject: str) -> None:
        """Fail if the main file is past repair."""
        if self.is_listed and not self.read(files, subject).description:
            raise failure("skill-description", f"{subject} has no description")

    def carrier(self, draft: Draft) -> Carrier | None:
        """Return what brings along the files that the text names, if this kind carries any."""
        return None

    def require_one_file(self, draft: Draft) -> None:
        others = sorted(draft.files.keys() - {self.main_file})
        if others:
            message = f"{draft.key.subject} is one file, and its overlay adds {some(others)}"
            raise failure("config-invalid", message, hint=f"keep only `{self.main_file}` in the overlay")

    def for_every_client(self, tree: Tree, document: frontmatter.Document) -> tuple[Tree, frontmatter.Document]:
        """Return the files and the main file, mended where some client would drop or misread them."""
        return tree, document

    def repaired(self, tree: Tree, document: frontmatter.Document) -> Tree:
        if document.text.encode() == tree[self.main_file].read():
            return tree
        return tree.with_text(self.main_file, document.text)

    def as_generated(self, key: Key, tree: Tree) -> Tree:
        """Return the files as they would be written. Files that are past repair are returned as they are."""
        with expecting(*UNREADABLE):
            return self.repaired(tree, self.read(tree, key.subject, key.name))
        return tree

    def build(self, draft: Draft) -> Component:
        key = draft.key
        validate.check_paths(draft.files, key.subject)
        document = self.read(draft.files, key.subject, key.name)
        self._check_description(draft, document.description)
        if draft.snapshot and "${user_config." in document.body:
            document = replace(document, body=settings_at(draft.snapshot, draft.location).in_text(document.body))
        files, document = self.for_every_client(draft.files, document)
        files = self.repaired(files, document)
        problems = validate.inspect(files, key.subject, allow_hidden_text=draft.allows_hidden_text)
        raise_errors(problems)
        draft.warnings.extend(problems)
        cost = document.cost(key.name)
        return Component(key, draft.inputs, files, draft.origin, cost, description=document.description)

    def to_lock(self, component: Component) -> Record:
        return document_record(component)

    def from_lock(self, key: Key, record: Record) -> Component:
        return document_in(key, record)

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        key = str(new.key)
        old_files = old.files if old else Tree()
        main = new.files.get(self.main_file)
        yield from script_flags(key, old_files, new.files, text_of(main.read()) if main and main.is_readable else "")
        old_tools = self._allowed_tools(new.key, old_files)
        new_tools = self._allowed_tools(new.key, new.files)
        if old_tools != new_tools:
            yield Flag(key, "allowed-tools", old=old_tools, new=new_tools)
        if old and new.chars > old.chars:
            yield Flag(key, "cost", old=str(old.chars), new=str(new.chars))

    def _allowed_tools(self, key: Key, tree: Tree) -> str:
        # No client reads tools from a document that it cannot parse.
        with expecting(*UNREADABLE):
            return self.read(tree, key.subject).allowed_tools
        return ""

    def _check_description(self, draft: Draft, description: str) -> None:
        subject = draft.key.subject
        if not description:
            hint = (
                f"clients choose a {self.noun} by it; "
                "add `description:` to its frontmatter, if need be with an override"
            )
            raise failure("skill-description", f"{subject} has no description", hint=hint)
        if not draft.allows_hidden_text:
            # YAML escapes can spell what the bytes do not show.
            raise_errors(validate.hidden_text(description, "description", subject))


def script_flags(key: str, old: Tree, new: Tree, text: str = "") -> Iterator[Flag]:
    """Flag each new or changed script. Upstream's tests share one flag, unless the component's `text` names them."""
    tests = 0
    for path, file in sorted(new.items()):
        before = old.get(path)
        if before == file or not (file.executable or is_script(path, file)):
            continue
        if _TEST.search(path) and basename(path) not in text:
            tests += 1
        else:
            what = "executable" if file.executable else "script"
            yield Flag(key, what, path, before.digest if before else None, file.digest)
    if tests:
        yield Flag(key, "tests", new=str(tests))


def is_script(path: str, file: File) -> bool:
    return is_named_like_a_script(path) or file.read().startswith(b"#!")


def is_named_like_a_script(path: str) -> bool:
    return bool(_SCRIPT.search(path))


def document_kind(key: Key) -> DocumentKind:
    """Return the kind of a key that is known to be a document."""
    assert isinstance(key.kind, DocumentKind)
    return key.kind
