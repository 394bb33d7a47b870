"""The files of a skill or a command that do not go into its own folder.

They are among the component's files all the same, so the lock has their hashes and every check on content covers them.
"""

from collections.abc import Iterator

from plugin_loom.base.trees import File, Tree

SHARED = "_plugin/_shared/"
"""Below this are the files of its plugin, by their paths in the source. The project has one copy of them."""
TEXTS = "_plugin/_texts/"
"""Below this is its main file for each reader that needs other words."""

OTHER_CLIENTS = "others"
PACKAGE_READER = "package"
CLAUDE = "claude"


def claudes_text(scope: str) -> str:
    """Name Claude Code's text for a scope. Its paths lead up to the project's root, so they depend on the depth."""
    depth = 0 if scope == "." else scope.count("/") + 1
    return f"{CLAUDE}-{depth}"


def own_files(files: Tree) -> Tree:
    return files.only(path for path in files if not path.startswith((SHARED, TEXTS)))


def without_texts(files: Tree) -> Tree:
    """Return the files that a listing shows. The texts only repeat the main file."""
    return files.only(path for path in files if not path.startswith(TEXTS))


def shared_files(files: Tree) -> Tree:
    return Tree({path.removeprefix(SHARED): file for path, file in files.items() if path.startswith(SHARED)})


def text_path(reader: str) -> str:
    return f"{TEXTS}{reader}.md"


def other_texts(files: Tree) -> Iterator[File]:
    return (file for path, file in files.items() if path.startswith(TEXTS))


def files_for(files: Tree, main_file: str, reader: str, scope: str = ".") -> Tree:
    """Return a component's folder as one reader gets it."""
    text = files.get(text_path(claudes_text(scope) if reader == CLAUDE else reader))
    own = own_files(files)
    return Tree(own | {main_file: text}) if text else own
