"""Commands that write, a way to fail each of their steps, and what must hold afterwards."""

import contextlib
import errno
import os
import re
import shutil
import sys
from dataclasses import dataclass

from kit import PACKAGE, Project, Repo, enabling, skill, skills
from plugin_kit import claude_plugin, hooks_file, subagent

COMMANDS = ("sync", "update", "enable", "add", "override", "plugin")
_CHANGES = {"open", *(f"os.{verb}" for verb in ("chmod", "mkdir", "remove", "rename", "rmdir", "symlink", "utime"))}
_UNIT = re.compile(r"(?!\.plugin-loom/(staging|rescued))(.*skills/[^./][^/]*(?=/)|.+)")
_listeners = []
PLUGIN = claude_plugin(
    "kit",
    {
        "agents/critic.md": subagent("critic"),
        "commands/ship.md": "Ship it.\n",
        "rules/style.md": "Be brief.\n",
        "hooks/hooks.json": hooks_file("SessionStart", "echo started"),
        ".mcp.json": {"search": {"command": "search", "excludeTools": ["drop"]}},
    },
)


class Killed(BaseException):
    """Raised in place of a change and of every later one, so the disk is left as a kill would leave it."""


def disk_full():
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _audit(event, arguments):
    if _listeners and event in _CHANGES and isinstance(arguments[0], str | os.PathLike):
        path = os.path.abspath(arguments[0])
        if event == "open":
            changes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        else:
            changes = os.path.lexists(path) != (event == "os.mkdir")
        if event == "os.rmdir":
            changes = os.path.isdir(path) and not os.listdir(path)
        if changes:
            for listener in _listeners:
                listener(event, path, arguments)


sys.addaudithook(_audit)


@contextlib.contextmanager
def before_each_change(listener):
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


@contextlib.contextmanager
def failing(project, at, fault=Killed):
    """Fail a change to the project's files: the one with this number, or the first that `at(event, path)` accepts.

    Yields the changes that were tried.
    """
    steps, dead = [], []

    def listener(event, path, _):
        if dead:
            raise Killed
        path = path.removeprefix("\\\\?\\")
        if path.startswith(str(project.path)) and [(event, path)] != steps[-1:]:
            steps.append((event, path))
            if at(event, path.replace(os.sep, "/")) if callable(at) else len(steps) == at:
                dead.extend([True] * (fault is Killed))
                raise fault()

    with before_each_change(listener), contextlib.suppress(Killed):
        yield steps


def files(project):
    """All that a `sync` decides, which the stamp is not."""
    return {name: found for name, found in project.snapshot().items() if not name.endswith("stamp.json")}


def _units(snapshot):
    """Each skill folder as a whole, and each other file."""
    units = {}
    for name, (content, mode, _) in snapshot.items():
        if content is not False and ".plugin-loom/" not in name.partition("skills/")[2] and (unit := _UNIT.match(name)):
            units.setdefault(unit[0], {})[name] = content, mode
    return units


def publish(folder):
    """The source of the scenes. Its second version changes one skill, adds a file to it and takes one away."""
    source = Repo(folder / "acme")
    source.commit(
        skills("commits", "planning", "review", "testing") | {"skills/review/old.txt": "Old.\n"} | PLUGIN, tag="v1"
    )
    changes = {"SKILL.md": skill("review", "Second."), "old.txt": None, "notes/new.txt": "New.\n"}
    source.commit({f"skills/review/{name}": content for name, content in changes.items()}, tag="v2")


@dataclass
class Scene:
    """A project, a command to run in it, and the outcomes that are right."""

    start: Project
    arguments: list[str]

    @staticmethod
    def of(verb, folder, url):
        project = Project(folder / verb, init=False)
        project.git("init", "-q", "--template=")
        source = f"  - id: acme\n    repo: {url}\n    ref: v1\n    core: [review]\n    catalogs: {{qa: [testing]}}\n"
        project.configure(f"# A comment.\nsources:\n{source}targets: [claude]\n")
        project.write({"AGENTS.md": "# Ours\n", ".claude/skills/own/SKILL.md": skill("own")})
        if verb == "sync":
            project.write({"docs/AGENTS.md": enabling("acme/qa")})
        project.ok("sync")
        if verb == "sync":
            # A new pin, a scope that goes, and a hand edit to rescue.
            project.edit("plugin-loom.yaml", "ref: v1", "ref: v2")
            project.write({"docs/AGENTS.md": "# Docs\n"})
        if verb in ("sync", "override"):
            project.edit(f"{PACKAGE}/skills/review/SKILL.md", "# review", "# Our review")
        if verb == "plugin":
            project.edit("plugin-loom.yaml", "version: 1", "version: 2")
            project.write({".mcp.json": '{"mcpServers": {"own": {"command": "own"}}}\n'})
            project.ok("sync")
            selection = ["--plugin", "kit", "--hooks", "--mcp", "search", "--rule", "style"]
            return Scene(project, ["add", "acme", *selection, "--target", "codex", "--yes"])
        arguments = {
            "sync": [],
            "update": ["acme", "--to", "v2"],
            "enable": ["acme/qa", "--when", "Testing.", "--path", "tests"],
            "add": ["acme", "--skill", "commits", "--yes"],
            "override": ["patch", "acme/review"],
        }
        return Scene(project, [verb, *arguments[verb]])

    def __post_init__(self):
        self.before = files(self.start)
        (project := self.copy()).ok("sync")
        self.without = files(project)
        (project := self.copy()).ok(*self.arguments)
        self.after = files(project)
        project.ok("sync")
        self.finished = files(project)

    def copy(self):
        path = self.start.path.with_name(f"{self.start.path.name}-copy")
        shutil.rmtree(path, ignore_errors=True)
        return Project(shutil.copytree(self.start.path, path, symlinks=True), init=False)

    def assert_whole(self, project):
        """Every file and skill folder is old or new. A skill folder can be absent, between two renames."""
        old, new, found = _units(self.before), _units(self.after), _units(files(project))
        for name in {*old, *new, *found}:
            assert found.get(name) in (old.get(name), new.get(name)) or ("skills/" in name and name not in found), name

    def assert_sync_finishes(self, project):
        """Gives whether the command took effect. A hand edit claimed in error would show as a rescued copy."""
        project.ok("sync")
        found = files(project)
        assert found == self.without or found == self.finished, sorted({*found.items()} ^ {*self.finished.items()})
        return found == self.finished
