"""What the config's `version` decides: only what would change for a project that exists already."""

from dataclasses import dataclass

from plugin_loom.base.errors import Problem

NEWEST = 2

_WARNINGS_OF_VERSION_1 = frozenset(
    {
        "agent-file-missing",
        "ambiguous-ref",
        "catalog-in-prose",
        "context-cost",
        "description-long",
        "ignored-file",
        "lfs-pointer",
        "manifest-field",
        "name-shadowed",
        "over-budget",
        "overlay-hides",
        "override-inactive",
        "server-rewritten",
        "server-variable",
        "sibling-inactive",
        "skill-missing",
        "source-catalogs",
        "submodule",
    }
)
_WARNINGS_AFTER_VERSION_2 = frozenset({"hooks-below-root"})
"""Those that a project of version 2 can have, and that release 0.2.0 did not give."""


@dataclass(frozen=True)
class ConfigVersion:
    number: int

    @property
    def writes_servers_for_all(self) -> bool:
        """Otherwise the targets that version 1 began with get servers only in the package."""
        return self.number >= 2

    @property
    def carries_files(self) -> bool:
        """Whether a skill's references to files outside it are made to work."""
        return self.number >= 2

    @property
    def commits_data_rules(self) -> bool:
        """Whether the rules that hide runtime data in committed output are committed too, and so reach every clone."""
        return self.number >= 2

    @property
    def skips_ignored_skills(self) -> bool:
        """Whether a local skill that git ignores is kept out of the lock and the output."""
        return self.number >= 2

    @property
    def has_folder_skills(self) -> bool:
        """Whether `local-skills` in a subfolder is active there."""
        return self.number >= 2

    @property
    def always_ignores_personal(self) -> bool:
        """Otherwise the rule for personal.yaml is there only with the file, and only where no commit would show it."""
        return self.number >= 2

    def fails_strict(self, problem: Problem) -> bool:
        """A project that passed `check --strict` still does after an upgrade of plugin-loom."""
        if problem.severity == "error":
            return True
        if self.number == 1:
            return problem.code in _WARNINGS_OF_VERSION_1
        return problem.code not in _WARNINGS_AFTER_VERSION_2
