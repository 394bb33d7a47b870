"""The launcher, `.plugin-loom/run`: the files that make it up, and the commands with which an entry calls it.

No client has a variable for the project's root, so an entry walks up to the launcher from where the client started.
"""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import field
from pathlib import Path
from typing import Literal

from plugin_loom import adapter
from plugin_loom.base.filenames import LAUNCH, LAUNCHER, PLUGINS
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import join
from plugin_loom.base.trees import File, Hashes, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component

MAX_NAME = 29
"""The longest name of a launch. With a longer one, a hook's entry would have more than 160 characters."""
SECONDS_TO_RESTORE = 70
"""An entry's timeout has this much more than the hook's, as the launcher can take 60 seconds to restore its files."""

_FILES = Path(__file__).with_name("files")
_SEAL = "seal@"
_WALK_UP = "until [ -f $f ]; do [ . -ef .. ] && exit; cd {}..; done"
_LIST_HEADER = """\
# What .plugin-loom/run may start. `plugin-loom sync` writes this file; commit it.
# A line has a name, a digest, and a role. If a `guard` cannot run, it stops the call.
"""

Role = Literal["guard", "hook", "server"]


@frozen
class Launch:
    """One thing that the launcher can start: a hook, a restriction that the adapter keeps, or a server."""

    name: str
    role: Role
    plugin: str = ""
    """The folder of the plugin, below `PLUGINS`."""
    files: Tree = field(default_factory=Tree)
    """The plugin's files that the hook or server needs."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """What runs, and when. For a hook, this is the JSON that the adapter reads."""
    script: tuple[str, ...] = ()
    """The lines that tell `hook.sh` about a hook."""
    marks: tuple[str, ...] = ()
    """The launcher passes over a call unless the client's input has all of these texts."""

    @cached_property
    def digest(self) -> str:
        identity = json.dumps([self.plugin, self.files.hashes(), self.settings], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:10]

    def launch_files(self) -> Tree:
        """Return this launch's files in `LAUNCH`. Their names have the digest, so no other entry finds them."""
        label = f"{self.name}.{self.digest}"
        needs = f"{PLUGINS}/{self.plugin.partition('/')[0]}" if self.files else LAUNCH
        lines = [f"plugin={shlex.quote(self.plugin)}", f"needs={shlex.quote(needs)}", *self.script]
        files = Tree({f"{label}.sh": _file("\n".join(["# Written by plugin-loom.", *lines, ""]))})
        if self.role != "server":
            files[f"{label}.json"] = _file(json.dumps(self.settings, indent=2, sort_keys=True) + "\n")
        return files


def plugin_path(component: Component) -> str:
    """Return the folder of a component's plugin below `PLUGINS`."""
    return join(str(component.key.source), component.plugin_folder)


def short_name(stem: str, ending: str, distinction: str = "") -> str:
    """Return a name that needs no quotes and is short enough.

    If `stem` has to be changed, or there is a `distinction`, the name gets a hash that keeps it unique.
    """
    plain = re.sub("[^a-z0-9-]", "", stem)
    if plain == stem and not distinction and len(f"{plain}.{ending}") <= MAX_NAME:
        return f"{plain}.{ending}"
    mark = hashlib.sha256(f"{distinction}/{stem}".encode()).hexdigest()[:4]
    return f"{plain[: MAX_NAME - len(ending) - 6]}_{mark}.{ending}"


def from_claudes_start(launch: Launch) -> str:
    """Return the command of Claude Code's entry, which looks for the launcher from the folder that it started in.

    Claude Code runs a hook wherever its shell is now, which can be outside the project or inside another.
    """
    lead = f'f={LAUNCHER}; w=$PWD; cd "$CLAUDE_PROJECT_DIR"'
    return f'{lead}; {_WALK_UP.format("")}; sh $f "$w" {launch.name} {launch.digest}'


def from_any_folder(launch: Launch, client: str) -> str:
    """Return a command that looks for the launcher from the working folder upwards.

    Codex runs a hook in the person's own shell, which may be fish, so the command starts `sh` itself.
    """
    walk = _WALK_UP.format("-P ")
    return f"""sh -c 'f={LAUNCHER}; w=$PWD; {walk}; sh $f "$w" {launch.name} {launch.digest} {client}'"""


def from_scope(launch: Launch, client: str, scope: str) -> str:
    """Return the command for a client that runs a hook in the scope whose file has it.

    It reaches the launcher by a relative path, as Gemini would fill in any variable first.
    """
    depth = 0 if scope == "." else len(scope.split("/"))
    path = "../" * depth + LAUNCHER
    return f"test ! -f {path} || sh {path} . {launch.name} {launch.digest} {client}"


def through_git(launch: Launch) -> list[str]:
    """Return the words that start a server. More words become its arguments.

    A client starts a server without a shell. Git runs an alias in its own shell, which it has on Windows too. The alias
    names no variable with `$`, as clients would fill that in first.
    """
    root = f"$(until [ -f {LAUNCHER} ] || [ . -ef .. ]; do cd ..; done; pwd)"
    alias = f'!cd "./$(printenv GIT_PREFIX)"; exec sh "{root}/{LAUNCHER}"'
    return ["git", "-c", f"alias.plugin-loom-run={alias}", "plugin-loom-run", ".", launch.name, launch.digest, "server"]


def launch_list(launches: Iterable[Launch]) -> str:
    lines = sorted(" ".join([launch.name, launch.digest, launch.role, *launch.marks]) for launch in launches)
    return _LIST_HEADER + "".join(f"{line}\n" for line in lines)


def launch_folder(launches: list[Launch], servers: Iterable[str]) -> Tree:
    """Return the files of `LAUNCH`. `servers` are the names that the adapter can meet in the name of a tool."""
    files = Tree()
    for launch in launches:
        files.update(launch.launch_files())
        scripts = ["start.sh", "server.sh" if launch.role == "server" else "hook.sh"]
        files.update({name: _file(shipped(name)) for name in scripts if name not in files})
    if "hook.sh" in files:
        for module in sorted(Path(adapter.__file__).parent.glob("*.py")):
            files[f"adapter/{module.name}"] = _file(module.read_text(encoding="utf-8"))
        files["adapter/.gitignore"] = _file("__pycache__/\n")
        files["servers.json"] = _file(json.dumps({"servers": sorted(set(servers))}) + "\n")
    if files:
        files[_seal_name(files.hashes())] = _file("The name of this file is a digest of the others.\n")
    return files


def is_launch_folder_edited(found: Hashes) -> bool | None:
    """Tell a hand edit of `LAUNCH` from what another commit or release wrote, as the lock has no hashes of it.

    Return None for a folder without a seal, which release 0.2.0 wrote.
    """
    if not any(name.startswith(_SEAL) for name in found):
        return None
    return _seal_name(found) not in found


def _seal_name(files: Hashes) -> str:
    others = {name: found for name, found in files.without_litter().without_modes().items() if _SEAL not in name}
    return _SEAL + hashlib.sha256(json.dumps(others, sort_keys=True).encode()).hexdigest()[:16]


def shipped(name: str) -> str:
    """Return one of the scripts that come with plugin-loom."""
    return (_FILES / name).read_text(encoding="utf-8")


def _file(text: str) -> File:
    return File.of(text.encode())
