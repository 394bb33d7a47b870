"""The `extend` overlay."""

import json

from plugin_loom.base.text import decode_for, newline_of
from plugin_loom.base.trees import Tree
from plugin_loom.content import frontmatter

HEADING = "## Project overlay"


def extend(upstream: Tree, overlay: Tree, main_file: str, subject: str) -> Tree:
    """Put the overlay's main file below upstream's, its keys over upstream's, and its other files beside them."""
    original = decode_for(f"the {main_file} of {subject}", upstream[main_file].read())
    addition = decode_for(f"the {main_file} in the overlay of {subject}", overlay[main_file].read())
    addition = addition.replace("\r\n", "\n")
    parts = frontmatter.split(addition)
    # A rule at the top of the text, with another further down, is not frontmatter.
    if parts and frontmatter.has_fields(parts[1]):
        own = frontmatter.read(addition, subject=f"the {main_file} in the overlay of {subject}")
        original = _with_keys(original, own, f"the {main_file} of {subject}")
        addition = own.body
    addition = addition.strip("\n")
    section = f"\n\n{HEADING}\n\n{addition}".rstrip("\n") + "\n"
    text = original.rstrip("\r\n") + section.replace("\n", newline_of(original))
    added = overlay.only(overlay.keys() - {main_file})
    return Tree(upstream | added).with_text(main_file, text)


def _with_keys(original: str, own: frontmatter.Document, subject: str) -> str:
    """Lay the overlay's frontmatter over the original's. The two `metadata` mappings are merged.

    The overlay's `name` is left out, because a component has the name that it is selected by.
    """
    theirs = frontmatter.read(original, subject=subject) if frontmatter.split(original) else None
    pairs = _pairs(theirs) if theirs else {}
    changes = {key: pair for key, pair in _pairs(own).items() if key != "name" and pair != pairs.get(key)}
    if not changes:
        return original
    metadata = [document.fields.child("metadata") for document in (theirs, own) if document]
    mappings = [node.data() for node in metadata if node and isinstance(node.value, dict)]
    if len(mappings) == 2:
        changes["metadata"] = f"metadata: {json.dumps(mappings[0] | mappings[1], ensure_ascii=False)}"
    head = "\n".join(["---", *(pairs | changes).values(), "---", ""])
    return head.replace("\n", newline_of(original)) + (theirs.body if theirs else original)


def _pairs(document: frontmatter.Document) -> dict[str, str]:
    """Return each key of the frontmatter with its value, as they are written."""
    text = "".join(document.lines[1:-1])
    nodes = document.fields.written
    pairs = {str(key.value): text[key.start : value.end] for key, value in zip(nodes[::2], nodes[1::2], strict=True)}
    return {key: pair.replace("\r\n", "\n").rstrip() for key, pair in pairs.items()}
