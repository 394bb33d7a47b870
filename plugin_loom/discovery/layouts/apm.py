"""APM's packages, which keep their components in `.apm/`."""

from collections.abc import Collection

from plugin_loom.discovery.layouts.layout import Layout


def _is_package(_document: object, beside: Collection[str]) -> bool:
    """Return True if an `apm.yml` has a `.apm` folder beside it.

    A project that only uses packages has an `apm.yml` too.
    """
    return ".apm" in beside


LAYOUT = Layout(
    "apm",
    "apm.yml",
    lists_components=False,
    recognises=_is_package,
    folders={
        "skills": (".apm/skills", "skills"),
        "agents": (".apm/agents", ".apm/chatmodes", "agents"),
        "commands": (".apm/prompts", ".apm/commands", "commands"),
    },
)
