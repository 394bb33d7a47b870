"""The `extend` overlay."""

from collections.abc import Container

from plugin_loom.base.errors import about
from plugin_loom.base.text import decode, newline_of
from plugin_loom.base.trees import File, Tree
from plugin_loom.components import frontmatter
from plugin_loom.components.names import SKILL_FILE

HEADING = "## Project overlay"


def extend(upstream: Tree, overlay: Tree) -> Tree:
    with about(f"has a {SKILL_FILE} that"):
        skill = decode(upstream[SKILL_FILE].read())
    with about(f"has an overlay whose {SKILL_FILE}"):
        addition = decode(overlay[SKILL_FILE].read()).lstrip("\ufeff")
    # A rule at the top of the text, with another further down, is not frontmatter.
    if (parts := frontmatter.split(addition)) and frontmatter.has_fields(parts[1]):
        addition = parts[2]
    newline = newline_of(skill)
    section = f"\n\n{HEADING}\n\n{addition.strip(chr(10))}".rstrip("\n") + "\n"
    text = skill.rstrip("\r\n") + section.replace("\n", newline)
    return {**upstream, **overlay, SKILL_FILE: File.of(text.encode(), upstream[SKILL_FILE].executable)}


def hidden_by(upstream: Container[str], overlay: Tree) -> list[str]:
    return sorted(path for path in overlay if path in upstream and path != SKILL_FILE)
