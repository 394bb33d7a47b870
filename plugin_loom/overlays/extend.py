"""The `extend` overlay."""

from plugin_loom.base.text import decode_for, newline_of
from plugin_loom.base.trees import Tree
from plugin_loom.content import frontmatter

HEADING = "## Project overlay"


def extend(upstream: Tree, overlay: Tree, main_file: str, subject: str) -> Tree:
    """Put the overlay's main file below upstream's, and its other files beside upstream's."""
    original = decode_for(f"the {main_file} of {subject}", upstream[main_file].read())
    addition = decode_for(f"the {main_file} in the overlay of {subject}", overlay[main_file].read())
    addition = _without_frontmatter(addition).strip("\n")
    section = f"\n\n{HEADING}\n\n{addition}".rstrip("\n") + "\n"
    text = original.rstrip("\r\n") + section.replace("\n", newline_of(original))
    added = overlay.only(overlay.keys() - {main_file})
    return Tree(upstream | added).with_text(main_file, text)


def _without_frontmatter(text: str) -> str:
    parts = frontmatter.split(text)
    if parts is None:
        return text
    _, lines, body = parts
    # A rule at the top of the text, with another further down, is not frontmatter.
    return body if frontmatter.has_fields(lines) else text
