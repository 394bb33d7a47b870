"""What the clients' ways of taking rules have in common.

Some rules apply only to certain files, or on request. A client that cannot hold such a rule back until then gets one
line in its place, which says when to read the rule and where it lies.
"""

import re
from collections.abc import Callable, Iterator, Mapping

from plugin_loom.base.paths import is_within, join
from plugin_loom.base.trees import WHOLE, File, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.account import Account
from plugin_loom.clients.client import Folder
from plugin_loom.clients.entries import BLOCK_TAG, USER_HOME, ClientEntry, Translate
from plugin_loom.clients.subagent_files import with_frontmatter
from plugin_loom.clients.user_folders import UserFolder, UserPath
from plugin_loom.components.component import Component, Form
from plugin_loom.kinds.rule import RULE, is_always_on, text_of_rule
from plugin_loom.kinds.rule_keys import FOLDERS, ON_REQUEST, PATHS


def _whole_if_held_back(rule: Component) -> Tree:
    """Return a rule's file if the rule applies only at times, and nothing if it is always on."""
    return Tree() if is_always_on(rule) else Tree({WHOLE: rule.files[RULE.main_file]})


def rule_files(path: str, *, inherits: bool = True) -> Folder:
    """Make a folder for the rules that a line points at. No client loads it by itself."""
    return Folder(path, (RULE,), inherits=inherits, suffix=".md", part=_whole_if_held_back)


RULE_FILES = rule_files(".agents/rule-files")
USER_RULE_FILES = UserFolder(RULE_FILES, UserPath(".agents", "rule-files"))


@frozen
class Pointer:
    """Makes the line that stands for a rule in a scope, or None where the client takes the rule itself."""

    has: tuple[str, ...] = ()
    """The ways of holding a rule back that the client has: `PATHS`, `ON_REQUEST` or both."""
    heading: str = ""
    """The frontmatter that makes the line always on."""
    in_start_folder: str | None = None
    """The folder of rule files, for a client that can read nothing above the folder that it starts in."""

    def __call__(self, rule: Component, scope: str) -> File | None:
        if rule.kind is not RULE or is_always_on(rule):
            return None
        is_global = scope == USER_HOME
        # Patterns lead from the folder that enables the rule, so a client's own are right only there.
        above = [own for own in rule.config[FOLDERS] if is_within(scope, own)]
        folder = "." if is_global else max(above, key=len, default=scope)
        if any(way in rule.config for way in self.has) and (is_global or folder == scope):
            return None
        return File.of(f"{self.heading}{self._line(rule, folder, is_global=is_global)}\n".encode())

    def _line(self, rule: Component, folder: str, *, is_global: bool) -> str:
        name = f"{rule.name}.md"
        if is_global:
            file = f"`{join(USER_HOME, RULE_FILES.path, name)}`"
        elif self.in_start_folder:
            file = f"`{join(self.in_start_folder, name)}` of the folder that you started in"
        else:
            file = f"`{join(folder, RULE_FILES.path, name)}` of the project's root"
        if ON_REQUEST in rule.config:
            return _as_text(f"Read and follow {file} when this applies: {rule.config[ON_REQUEST]}")
        patterns = ", ".join(f"`{_from_root(folder, pattern)}`" for pattern in rule.config[PATHS])
        return _as_text(f"Before you work on a file of the project that matches {patterns}, read and follow {file}.")


def _from_root(folder: str, pattern: str) -> str:
    if folder == ".":
        return pattern
    return f"!{folder}/{pattern[1:]}" if pattern.startswith("!") else f"{folder}/{pattern}"


def _as_text(text: str) -> str:
    """Keep a text from ending the block that it stands in, or from looking like a merge conflict there."""
    return re.sub(rf"<(?=/?{BLOCK_TAG})|^(?=<{{7}}|>{{7}})", lambda found: found[0] + "\\", text, flags=re.MULTILINE)


AS_A_BLOCK = Form("block", (RULE,), lambda rule: _as_text(text_of_rule(rule)).encode(), is_always_on)


def rule_blocks(*container: str) -> Translate:
    """Make the translation for a client that takes all of its rules in one text."""

    def translate(account: Account) -> Iterator[ClientEntry]:
        rule = account.component
        yield ClientEntry(container, rule.name, rule.forms.get(AS_A_BLOCK.name), in_text=True)

    return translate


def with_heading(heading: Callable[[Component], Mapping[str, object]]) -> Callable[[Component], bytes]:
    """Make the form for a client that has its own frontmatter for rules."""
    return lambda rule: with_frontmatter(heading(rule), text_of_rule(rule))
