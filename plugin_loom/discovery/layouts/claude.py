"""Claude Code's plugins, and the marketplace that lists them."""

import re

from plugin_loom.base.errors import failure
from plugin_loom.discovery.layouts.layout import Layout
from plugin_loom.discovery.plugin import Elsewhere, Plugin

MARKETPLACE = ".claude-plugin/marketplace.json"
LAYOUT = Layout("claude", ".claude-plugin/plugin.json", (MARKETPLACE,), adding_keys=("skills", "hooks"))


def repository_of(plugin: Plugin, source: object) -> Elsewhere:
    """Read the `source` of a marketplace entry whose plugin lives in another repository."""
    fields = source if isinstance(source, dict) else {}
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    repo = texts.get("url") or texts.get("repo")
    if repo is None or texts.get("source") not in ("url", "git-subdir", "github"):
        message = f"plugin `{plugin.name}` does not come from a git repository, so it cannot be pinned"
        raise failure("plugin-invalid", message)
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo):
        repo = f"https://github.com/{repo.removesuffix('.git')}.git"
    # A marketplace must not point at the user's own disk.
    if not re.match(r"(https?|ssh|git)://|\w[\w.-]*@\w[\w.-]*:", repo):
        raise failure("plugin-invalid", f"plugin `{plugin.name}` is listed at `{repo}`, which is not a remote URL")
    return Elsewhere(repo, texts.get("sha") or texts.get("ref"), plugin.resolve(texts.get("path", ".")))
