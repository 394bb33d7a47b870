"""Keeping a component's own `.gitattributes` from changing its bytes, in a project that commits its output."""

import re
from posixpath import basename

from plugin_loom.base.regex import regex
from plugin_loom.base.trees import File, Tree

_CONVERTS = regex(rb"^[^#\n]*\s(text|crlf|eol|filter|ident|working-tree-encoding)(=|\s|$)", re.MULTILINE)
_VERBATIM = (
    b"# plugin-loom: git must store these files byte for byte, as the lock has their hashes.\n"
    b"* -text !eol !filter !ident !working-tree-encoding\n"
)


def stored_verbatim(files: Tree) -> Tree:
    """End each `.gitattributes` with a rule that undoes its conversions. Git lets it overrule ours above it."""
    result = Tree(files)
    for path, file in files.items():
        if basename(path) == ".gitattributes" and _CONVERTS.search(file.read()):
            rules = file.read().removesuffix(b"\n")
            result[path] = File.of(rules + b"\n" + _VERBATIM, file.executable)
    return result
