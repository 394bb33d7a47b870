"""Telling the user how to install the packages that a plugin expects. We run nothing of a source ourselves."""

import shlex
from collections.abc import Iterator

from plugin_loom.base.errors import Problem, note
from plugin_loom.base.filenames import PLUGINS
from plugin_loom.base.paths import join
from plugin_loom.components.component import Component, Draft
from plugin_loom.discovery.plugins import PluginIndex

_INSTALLERS = {
    "package-lock.json": "npm ci --ignore-scripts --prefix",
    "npm-shrinkwrap.json": "npm ci --ignore-scripts --prefix",
    "bun.lock": "bun install --frozen-lockfile --ignore-scripts --cwd",
    "bun.lockb": "bun install --frozen-lockfile --ignore-scripts --cwd",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile --ignore-scripts --dir",
    "yarn.lock": "yarn install --frozen-lockfile --ignore-scripts --cwd",
}


def package_notes(component: Component, draft: Draft) -> Iterator[Problem]:
    files = component.kind.plugin_files(component)
    if not files:
        return
    folder = component.plugin_folder
    if component.kind.is_document:
        plugin = draft.source.index(PluginIndex).holding(draft.location)
        folder = plugin.folder if plugin else ""
    installer = next((words for lock, words in _INSTALLERS.items() if join(folder, lock) in files), None)
    if installer and join(folder, "package.json") in files:
        command = f"{installer} {shlex.quote(join(PLUGINS, str(component.key.source), folder))}"
        message = f"a plugin expects its packages; in each clone, run `{command}` from the project's root"
        yield note("plugin-packages", message, details=[component.key.subject])
