"""The names that Windows forbids, and what servers and hooks need in order to start there."""

import re
import sys
from collections.abc import Iterable, Iterator
from posixpath import basename

from plugin_loom.base.errors import Problem, some, warning
from plugin_loom.base.regex import regex
from plugin_loom.clients.connection import needs_launcher
from plugin_loom.clients.delivery import Delivery
from plugin_loom.components.component import Component
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER

ON_WINDOWS = sys.platform == "win32"
_DEVICE = r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?"
_FORBIDDEN = regex(rf'{_DEVICE}|.*[<>:"|?*\x00-\x1f].*|.*[. ]', re.IGNORECASE | re.DOTALL)
_BATCH_PROGRAMS = ("corepack", "npm", "npx", "pnpm", "pnpx", "yarn")


def windows_notes(resolution: Resolution, delivery: Delivery) -> Iterator[str]:
    if not ON_WINDOWS:
        return
    servers = [server for server in resolution.of(SERVER) if server.config["type"] == "stdio"]
    launched = [str(server.key) for server in servers if needs_launcher(server)]
    if launched:
        yield f"on Windows, starting {some(launched, 3)} needs Git for Windows, with its shell and its `git` on PATH"
    batched = [str(server.key) for server in servers if _is_batch_file(server) and not needs_launcher(server)]
    if batched:
        yield (
            f"on Windows, the command of {some(batched, 3)} is a batch file; if a client cannot start it, give the "
            "entry `cwd: ./` under `servers`, which sends it through the shell of Git for Windows"
        )
    hooks = [str(hooks.key) for hooks in resolution.of(HOOKS) if delivery.reach[hooks.key]]
    if hooks:
        yield f"on Windows, {some(hooks, 3)} can run only in a client that starts hooks in Git Bash, not in cmd.exe"


def _is_batch_file(server: Component) -> bool:
    program = basename(server.config["command"]).lower()
    return program in _BATCH_PROGRAMS or program.endswith((".bat", ".cmd"))


def is_legal_on_windows(path: str) -> bool:
    return not any(_FORBIDDEN.fullmatch(name) for name in path.split("/") if name)


def windows_problems(components: Iterable[Component], platform: str = sys.platform) -> Iterator[Problem]:
    for component in components:
        paths = [component.name] if component.kind.is_document else []
        forbidden = [path for path in [*paths, *sorted(component.files)] if not is_legal_on_windows(path)]
        if not forbidden:
            continue
        message = f"{component.key.subject} has a name that Windows forbids: {some(forbidden, 3)}"
        hint = "leave a file out with `exclude` on its source, or rename the whole with an alias"
        problem = warning("windows-name", message, hint=hint).about(component.key)
        yield problem.as_error() if platform == "win32" else problem
