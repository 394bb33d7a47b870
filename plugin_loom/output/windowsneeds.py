"""What servers and hooks need in order to start on Windows.

These are notes and not warnings: the files are the same on every system, and so is the verdict of `check --strict`.
"""

import sys
from collections.abc import Iterator

from plugin_loom.base.errors import some
from plugin_loom.base.paths import basename
from plugin_loom.clients.connection import needs_launcher
from plugin_loom.components.component import Component
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.output.resolved import Resolved

ON_WINDOWS = sys.platform == "win32"
_BATCH_PROGRAMS = ("corepack", "npm", "npx", "pnpm", "pnpx", "yarn")


def windows_notes(resolved: Resolved) -> Iterator[str]:
    if not ON_WINDOWS:
        return
    servers = [server for server in resolved.resolution.of(SERVER) if server.config["type"] == "stdio"]
    launched = [str(server.key) for server in servers if needs_launcher(server)]
    if launched:
        yield f"on Windows, starting {some(launched, 3)} needs Git for Windows, with its shell and its `git` on PATH"
    batched = [str(server.key) for server in servers if _is_batch_file(server) and not needs_launcher(server)]
    if batched:
        yield (
            f"on Windows, the command of {some(batched, 3)} is a batch file; if a client cannot start it, give the "
            "entry `cwd: ./` under `servers`, which sends it through the shell of Git for Windows"
        )
    hooks = [str(hooks.key) for hooks in resolved.resolution.of(HOOKS) if resolved.delivery.reach[hooks.key]]
    if hooks:
        yield f"on Windows, {some(hooks, 3)} can run only in a client that starts hooks in Git Bash, not in cmd.exe"


def _is_batch_file(server: Component) -> bool:
    program = basename(server.config["command"]).lower()
    return program in _BATCH_PROGRAMS or program.endswith((".bat", ".cmd"))
