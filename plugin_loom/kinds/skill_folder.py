"""What skills and commands have in common: every client gets each as a skill's folder."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Component, Draft
from plugin_loom.components.shared_files import own_files, shared_files
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_value
from plugin_loom.content.long_description import shortened
from plugin_loom.kinds.document import DocumentKind
from plugin_loom.kinds.user_only import USER_ONLY, hidden_from_codex, is_hidden_from_codex, is_true
from plugin_loom.references.readers import with_texts


class SkillFolderKind(DocumentKind):
    def for_every_client(self, tree: Tree, document: frontmatter.Document) -> tuple[Tree, frontmatter.Document]:
        document = shortened(document)
        if not (says_user_only(document) or is_hidden_from_codex(tree)):
            return tree, document
        node = document.fields.child(USER_ONLY)
        if node is None or node.value != "true" or node.style:
            document = frontmatter.read(with_value(document, USER_ONLY, "true"))
        return hidden_from_codex(tree), document

    def build(self, draft: Draft) -> Component:
        component = super().build(draft)
        if draft.snapshot is None:
            return component
        return replace(component, files=with_texts(component.files, draft))

    def plugin_files(self, component: Component) -> Tree:
        return shared_files(component.files)

    def shown(self, component: Component) -> Tree:
        return own_files(component.files)

    def keys(self, component: Component) -> Mapping[str, Any]:
        """Return the keys to account for. That the model may call it needs no client's help."""
        return {key: value for key, value in super().keys(component).items() if value is not False}


def says_user_only(document: frontmatter.Document) -> bool:
    """Return whether the frontmatter has `USER_ONLY`, also with capitals or underscores."""
    spellings = [key for key in document.fields.keys or () if key.lower().replace("_", "-") == USER_ONLY]
    return any(is_true(document.field(key)) for key in spellings)


def other_fields(document: frontmatter.Document) -> dict[str, Any]:
    """Return the keys that are set, apart from the name, the description and who may call it."""
    fields = document.fields.data() or {}
    return {key: value for key, value in fields.items() if value and key not in ("name", "description", USER_ONLY)}
