"""Real git repositories from dicts, and the command line run against them."""

import contextlib
import io
import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from plugin_loom.cli.main import run

PACKAGE = ".plugin-loom/effective"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links, modes, signals or a POSIX shell")
needs_gits_shell = pytest.mark.skipif("LOOM_TEST_PACKAGES" in os.environ, reason="the git under Wine has no shell")
not_root = pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="root ignores permissions")


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Executable:
    content: str


def skill(name, body=None, description=None, extra=""):
    description = description or f"Use for {name}."
    return f"---\nname: {name}\ndescription: {description}\n{extra}---\n\n{body or f'# {name}'}\n"


def skills(*names):
    return {f"skills/{name}/SKILL.md": skill(name) for name in names}


def enabling(*catalogs):
    return "## Plugin Loom\n\nEnable catalogs:\n\n" + "".join(
        f"- {c}\n  - When to include: Always.\n" for c in catalogs
    )


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Repo:
    def __init__(self, path, init=True):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        if init:
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def write(self, files):
        """Text, bytes, a `Link`, an `Executable`, or None to delete."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, Link):
                path.symlink_to(content.target)
            elif isinstance(content, Executable):
                path.write_bytes(content.content.encode())
                path.chmod(0o755)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, tag=None):
        self.write(files or {})
        self.git("add", "-A")
        for name, content in (files or {}).items():
            if isinstance(content, Executable) and os.name == "nt":
                self.git("update-index", "--chmod=+x", name)
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        if tag:
            self.git("tag", "-f", tag)
        return self.git("rev-parse", "HEAD")

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new)})

    def exists(self, name):
        return os.path.lexists(self.path / name)

    def names(self, folder):
        return sorted(p.name for p in (self.path / folder).glob("*") if not p.name.startswith("."))

    def snapshot(self, folder=".", times=False):
        """Every file and folder but git's own and the cache."""
        top, found = self.path / folder, {}
        for path in top.rglob("*"):
            name = path.relative_to(top).as_posix()
            if name.split("/")[0] == ".git" or name == ".plugin-loom" or name.startswith(".plugin-loom/cache"):
                continue
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[name] = content, path.lstat().st_mode, times and path.lstat().st_mtime_ns
        return found


class Project(Repo):
    def configure(self, text):
        """The config below its `version` line."""
        self.write({"plugin-loom.yaml": "version: 1\n" + textwrap.dedent(text).lstrip("\n")})

    def use(self, source="core: [review]", rest="", ref="v1.0.0"):
        """A config whose one source is `../acme`. `source` continues that entry, and `rest` the top level."""
        entry = textwrap.indent(textwrap.dedent(source).strip("\n"), "    ")
        self.configure(f"sources:\n  - id: acme\n    repo: ../acme\n    ref: {ref}\n{entry}\n{textwrap.dedent(rest)}\n")

    def run(self, *arguments, cwd="."):
        """In this process, which is quick. For signals, imports and terminals, see `command`."""
        out, err = io.StringIO(), io.StringIO()
        with contextlib.chdir(self.path / cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = run([str(argument) for argument in arguments])
        result = Result(code, out.getvalue(), err.getvalue())
        assert "a bug in plugin-loom" not in result.out + result.err, result
        return result

    def ok(self, *arguments, cwd="."):
        result = self.run(*arguments, cwd=cwd)
        assert result.code == 0, result.out + result.err
        return result

    def fails(self, *arguments, cwd=".", code=1):
        """Gives stderr, and holds the command to changing nothing."""
        before = self.snapshot()
        result = self.run(*arguments, cwd=cwd)
        assert result.code == code, result.out + result.err
        assert self.snapshot() == before
        return result.err

    def codes(self, *arguments):
        return [problem["code"] for problem in self.run("check", "--json", *arguments).json["problems"]]

    def effective(self, cwd="."):
        return [line.split("\t")[0] for line in self.ok("list", "--effective", cwd=cwd).out.splitlines()]

    def woven(self, name, file="SKILL.md"):
        return self.read(f"{PACKAGE}/skills/{name}/{file}")

    @property
    def lock(self):
        return json.loads(self.read("plugin-loom.lock"))

    def clone(self, name="clone", *options):
        """Commit everything, and clone it beside this project, so that relative sources still lead somewhere."""
        self.commit()
        self.git("clone", "-q", *options, ".", f"../{name}")
        return Project(self.path.parent / name, init=False)

    def use_newest(self, *arguments, **options):
        """As `use`, with config version 2."""
        self.use(*arguments, **options)
        self.edit("plugin-loom.yaml", "version: 1", "version: 2")

    def problems(self, *arguments):
        """The codes of a command's errors and warnings."""
        return [problem["code"] for problem in self.run(*arguments, "--json").json["problems"]]

    def json(self, name):
        return json.loads(self.read(name))


def command(*arguments):
    """The words that start plugin-loom as a process of its own."""
    return [sys.executable, "-m", "plugin_loom", *map(str, arguments)]
