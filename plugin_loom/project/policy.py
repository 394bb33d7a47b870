"""`policy`: what a base or the project allows. Every rule of every file holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from plugin_loom.base.errors import NOWHERE, Place, Problem, error, failure, some
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.values import frozen
from plugin_loom.project.remote import is_local

POLICY_SOURCE = "policy-source"
PolicyRuleName = Literal["allowSources", "allowLicenses", "allowServers", "require", "deny"]
POLICY_RULES: tuple[PolicyRuleName, ...] = get_args(PolicyRuleName)
ABOUT_HAND_WRITTEN = frozenset({"unmanaged", "unpinned", "mcp", "hooks", "executables"})
"""The words of `deny` that hold for what people write into clients' files too."""


@frozen
class PolicyRule:
    name: PolicyRuleName
    values: tuple[str, ...]
    at: Place
    home: str | None = None
    """The repository of the base that sets it, which it never rules out."""

    def __str__(self) -> str:
        return f"`{self.name}` at {self.at.file}:{self.at.line}"

    @property
    def hint(self) -> str:
        if self.at.file == CONFIG:
            return "leave it out, or change the rule"
        base = str(self.at.file).partition("/")[0]
        return f"a project cannot loosen its base's policy; `plugin-loom show {base}` prints it"

    def hint_with(self, remedy: str) -> str:
        """Return the hint for a breach that has a better remedy than leaving something out."""
        return f"{remedy}; {self.hint.removeprefix('leave it out, ')}"

    @property
    def details(self) -> list[str]:
        return [f"`{self.name}` has {some(self.values) or 'nothing'}"]

    def allows_source(self, repo: str, root: Path) -> bool:
        """Return whether this rule, which is an `allowSources`, lets the project take from a repository."""
        # Most projects have no policy, and need not load this.
        from plugin_loom.project.addresses import covers

        return repo == self.home or any(covers(pattern, repo, root) for pattern in self.values)

    def denies(self, fault: str, at: Place = NOWHERE, remedy: str | None = None) -> Problem:
        """Report a breach. `at` is the line that breaks the rule, and `remedy` is what the project can do about it."""
        code = "policy-license" if self.name == "allowLicenses" else "policy-denied"
        hint = self.hint_with(remedy) if remedy else self.hint
        return error(code, f"{fault}, against {self}", at, hint, details=self.details)


def require_allowed(rules: Sequence[PolicyRule], repo: str, root: Path) -> None:
    for rule in rules:
        if rule.name == "allowSources" and not rule.allows_source(repo, root):
            message = f"the repository `{repo}` is outside {rule}"
            raise failure(POLICY_SOURCE, message, hint=_source_hint(rule, repo, root), details=rule.details)


def _source_hint(rule: PolicyRule, repo: str, root: Path) -> str:
    for pattern in rule.values:
        address = f"https://{pattern}"
        if is_local(pattern) and replace(rule, values=(address,)).allows_source(repo, root):
            who = "write" if rule.at.file == CONFIG else "ask the maintainers of that base to write"
            return f"`{pattern}` is read as a local path; {who} `{address}`"
    return rule.hint


def looks_at_hand_written(policy: Iterable[PolicyRule]) -> bool:
    """Return whether a policy needs the files of all clients to be listed."""
    return any(rule.name != "deny" or ABOUT_HAND_WRITTEN.intersection(rule.values) for rule in policy)
