"""Spelling the paths of a skill's main file so that each reader can follow them.

The component's own text has `${CLAUDE_SKILL_DIR}` for its folder, and paths from the project's root for its plugin.
Claude Code runs commands in the text before any model reads it, so there every path has to be exact. The other
clients fill in no variable, and tell their model where the skill lies.
"""

import json
import re
from collections.abc import Iterator

from plugin_loom.base.errors import some
from plugin_loom.base.filenames import HOME, LOCK, PLUGIN_DATA, PLUGINS
from plugin_loom.base.regex import regex
from plugin_loom.base.text import newline_of
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Draft
from plugin_loom.components.shared_files import OTHER_CLIENTS, PACKAGE_READER, claudes_text, text_path
from plugin_loom.content import frontmatter
from plugin_loom.content.fields import with_value
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.references.paths import SKILL_VARIABLE

ROOT_NOTE = (
    f"Paths that start with `{HOME}/` lead from the project's root: the nearest folder above this file "
    f"that has a `{LOCK}`. Put that folder before them when you work anywhere else."
)
_CLAUDES_NOTE = "If a path here starts with a variable that is not filled in, that stands for the folder of this file."
_PACKAGE_NOTE = "Paths that start with `../../servers/` lead from the folder of this file."
_ARGUMENTS_NOTE = "`$ARGUMENTS` stands for the text that the user gave with this command."
_NUMBERS_NOTE = "A dollar sign with a number, outside a script, stands for one word of the text that the user gave."
_IN_SKILL = regex(rf'(?P<open>"?){re.escape(SKILL_VARIABLE)}(?:(?P<close>"?)/(?P<path>[\w.@%+~/-]+))?')
_RUNS_WHEN_LOADED = regex(r"!`|```!")
_NUMBERED = regex(r"\$[1-9](?![\d.,]\d)")
_UP_TO_THE_ROOT = regex(rf"{re.escape(SKILL_VARIABLE)}/(\.\./)+(?={re.escape(HOME)}/)")


def with_note(text: str, note: str) -> str:
    return text.rstrip("\r\n") + f"\n\n{note}\n".replace("\n", newline_of(text))


def with_texts(files: Tree, draft: Draft) -> Tree:
    """Add the main file in the words of each reader that could not follow it as it is."""
    text = files[SKILL_FILE].read().decode()
    others = {text_path(reader): File.of(new.encode()) for reader, new in _texts(text, draft) if new != text}
    return Tree(files | others)


def _texts(text: str, draft: Draft) -> Iterator[tuple[str, str]]:
    if draft.readers.has_other_clients:
        yield OTHER_CLIENTS, _with_arguments_explained(_without_skill_variable(text), draft)
    if ROOT_NOTE not in text:
        return
    source = str(draft.key.source)
    text = _with_quoted_tools(text)
    for scope in draft.naming.scopes.get(draft.key, ["."]):
        name = claudes_text(scope)
        root = SKILL_VARIABLE + "/.." * (3 + int(name.rpartition("-")[2]))
        exact = re.sub(rf"(?=({re.escape(PLUGINS)}|{re.escape(PLUGIN_DATA)})/{re.escape(source)}\b)", f"{root}/", text)
        yield name, exact.replace(ROOT_NOTE, _CLAUDES_NOTE)
    yield PACKAGE_READER, _for_package(text, source)


def _with_quoted_tools(text: str) -> str:
    """Quote the `allowed-tools` that hold our variable.

    In a YAML list on one line, the braces of a variable would end a tool that has no quotes.
    """
    document = frontmatter.read(text)
    tools = document.fields.child("allowed-tools")
    if tools is None or tools.style != "flow" or HOME not in document.allowed_tools:
        return text
    return with_value(document, "allowed-tools", json.dumps(tools.data()))


def for_export(files: Tree) -> Tree:
    """Any client may install an export, so a skill there keeps Claude Code's variable only where it has to be exact."""
    text = files[SKILL_FILE].read().decode()
    if SKILL_VARIABLE not in text or _RUNS_WHEN_LOADED.search(text):
        return files
    if SKILL_VARIABLE in "".join(frontmatter.read(text).lines):
        return files
    return files.with_text(SKILL_FILE, _without_skill_variable(text))


def _for_package(text: str, source: str) -> str:
    """Point the text's plugin paths into the package.

    The package has its own copy of the plugin, so that an export stands alone.
    """
    text = text.replace(f"{PLUGIN_DATA}/{source}", f"${{CLAUDE_PLUGIN_DATA}}/{source}")
    if _RUNS_WHEN_LOADED.search(text):
        exact = text.replace(f"{PLUGINS}/{source}", f"{SKILL_VARIABLE}/../../servers/{source}")
        return exact.replace(ROOT_NOTE, _CLAUDES_NOTE)
    relative = text.replace(f"{PLUGINS}/{source}", f"../../servers/{source}")
    return _without_skill_variable(relative.replace(ROOT_NOTE, _PACKAGE_NOTE))


def _without_skill_variable(text: str) -> str:
    if SKILL_VARIABLE not in text:
        return text
    paths = []

    def relative(found: re.Match[str]) -> str:
        path = found["path"] or "."
        paths.append(path.rstrip(".") or path)
        is_quoted_alone = found["open"] and found["close"]
        return path if is_quoted_alone else found["open"] + path + (found["close"] or "")

    new = _IN_SKILL.sub(relative, text)
    if not paths:
        return text
    named = some(dict.fromkeys(paths), len(paths))
    return with_note(new, f"These paths lead from the folder of this skill, not from the working one: {named}.")


def _with_arguments_explained(text: str, draft: Draft) -> str:
    """Codex passes the placeholders on as text. The sentences also hold in a client that fills them in."""
    notes = [_ARGUMENTS_NOTE] if "$ARGUMENTS" in text else []
    if draft.key.kind.is_user_only and _NUMBERED.search(text):
        notes.append(_NUMBERS_NOTE)
    return with_note(text, " ".join(notes)) if notes else text


def without_arguments_note(text: str) -> str:
    """Return the text for a client that is sure to fill in `$ARGUMENTS`."""
    return text.replace(_ARGUMENTS_NOTE, "")


def spellings_in(reader_text: str, own_text: str) -> dict[str, str]:
    """Return what the component's own text has for each path that a reader's text spells otherwise."""
    spellings = {found["path"]: found[0].lstrip('"') for found in _IN_SKILL.finditer(own_text) if found["path"]}
    spellings = {path: own for path, own in spellings.items() if own not in reader_text}
    spellings |= {found[0] + HOME: HOME for found in _UP_TO_THE_ROOT.finditer(reader_text)}
    if ROOT_NOTE in own_text:
        spellings |= dict.fromkeys(("../../servers", f"{SKILL_VARIABLE}/../../servers"), PLUGINS)
    return spellings
