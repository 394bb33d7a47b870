"""Leaving out of an edit what plugin-loom itself put into the generated copy. A patch is against upstream's text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from plugin_loom.base.errors import failure, some
from plugin_loom.base.paths import is_within
from plugin_loom.base.text import lines_of
from plugin_loom.base.trees import File, Tree, changed_paths
from plugin_loom.components.component import Component
from plugin_loom.components.shared_files import own_files
from plugin_loom.references.carrying import CARRIED
from plugin_loom.references.readers import spellings_in


def without_rewrites(edited: Tree, component: Component, original: Tree) -> Tree:
    """Undo our rewriting in an edited copy. `original` has the component's files from before that rewriting."""
    generated = own_files(component.files)
    added = {path for path in edited if is_within(path, CARRIED)} | generated.keys()
    added -= original.keys()
    touched = sorted(path for path in added if edited.get(path) != generated.get(path))
    if touched:
        message = f"the edit changes {some(touched, 3)}, which is not a file of {component.key.subject} itself"
        hint = "a patch cannot hold that; put your version in the skill under another name, and link to it"
        raise failure("edit-carried", message, hint=hint)
    result = edited.only(edited.keys() - added)
    for path in result.keys() & original.keys() & set(changed_paths(original, generated)) & generated.keys():
        versions = [_lines(tree[path]) for tree in (original, generated, edited)]
        text = "".join(_undone(*versions, rewrites=component.rewrites))
        result[path] = File.of(text.encode(errors="surrogateescape"), edited[path].executable)
    return result


def in_own_words(edited: File, own: File, other_texts: Sequence[File]) -> File:
    """Carry an edit of one reader's main file over to the component's own. The reader is the most similar one."""
    lines = _lines(edited)
    start = max([own, *other_texts], key=lambda text: _likeness(text, edited)) if other_texts else own
    if start == own:
        return edited
    spellings = spellings_in("".join(_lines(start)), "".join(_lines(own)))
    text = "".join(_undone(_lines(own), _lines(start), lines, rewrites=spellings))
    return File.of(text.encode(errors="surrogateescape"), edited.executable)


def _likeness(one: File, other: File) -> float:
    return SequenceMatcher(None, one.read().split(), other.read().split(), False).ratio()


def _lines(file: File) -> list[str]:
    return lines_of(file.read().decode(errors="surrogateescape"))


def _undone(
    original: list[str], generated: list[str], edited: list[str], *, rewrites: Mapping[str, str]
) -> Iterator[str]:
    """Yield the edited text in upstream's words: whole lines that were left alone, and pieces of the others."""
    stands_for, dropped_before = _origins(original, generated)
    for tag, start, end, edited_start, edited_end in SequenceMatcher(None, generated, edited, False).get_opcodes():
        if tag == "equal":
            yield from (dropped_before[row] + stands_for[row] for row in range(start, end))
            continue
        yield from dropped_before[start:end]
        upstream = "".join(stands_for[start:end])
        undo = {new: old for new, old in rewrites.items() if old in upstream or CARRIED in new}
        yield from (_replaced_at_once(line, undo) for line in edited[edited_start:edited_end])
    yield dropped_before[-1]


def _origins(original: list[str], generated: list[str]) -> tuple[list[str], list[str]]:
    """Return, for each generated line, the text that it stands for and the text that was left out above it."""
    stands_for = [""] * len(generated)
    dropped_before = [""] * (len(generated) + 1)
    for _, start, end, new_start, new_end in SequenceMatcher(None, original, generated, False).get_opcodes():
        paired = min(end - start, new_end - new_start)
        stands_for[new_start : new_start + paired] = original[start : start + paired]
        dropped_before[new_start + paired] += "".join(original[start + paired : end])
    return stands_for, dropped_before


def _replaced_at_once(line: str, replacements: Mapping[str, str]) -> str:
    if not replacements:
        return line
    longest_first = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(rf"(?<![\w/:-])({longest_first})(?![\w-])", lambda found: replacements[found[0]], line)
