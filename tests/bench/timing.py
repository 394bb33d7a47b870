"""Projects with an empty home, and timing whole processes in them."""

import os
import re
import resource
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass

from sources import ORIGIN, git

TARGET = ".agents/skills"
_GIT_CONFIG = """\
[user]
name = Bench
email = bench@example.invalid
[gc]
auto = 0
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[url "{}/"]
insteadOf = {}
"""
# A process starts with its parent's peak as its own, so the parent has to be a small one.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == 'darwin' else 1024))"
)


class Wrong(Exception):
    """A tool failed, or did not do the work that it was timed for."""


@dataclass(frozen=True)
class Time:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Times:
    runs: list[Time]

    @property
    def wall(self):
        return statistics.median(run.wall for run in self.runs)

    @property
    def cpu(self):
        return statistics.median(run.cpu for run in self.runs)


class Project:
    """A new git repository with a new home beside it. Every tool keeps its caches in one of the two."""

    def __init__(self, folder, remotes, files=None):
        shutil.rmtree(folder, ignore_errors=True)
        self.path, home = folder / "project", folder / "home"
        (home / "tmp").mkdir(parents=True)
        (home / ".gitconfig").write_text(_GIT_CONFIG.format(remotes.as_uri(), ORIGIN))
        self.env = os.environ | {"HOME": str(home), "TMPDIR": str(home / "tmp")}
        if files is not None:
            git(folder, "init", "-q", "-b", "main", "project")
            self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def start(self, words):
        return subprocess.run(words, cwd=self.path, env=self.env, input="", capture_output=True, encoding="utf-8")

    def run(self, *commands):
        """Commands one after another, each of which must succeed. CPU time includes what they start."""

        def clocks():
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            return time.perf_counter(), used.ru_utime + used.ru_stime

        before = clocks()
        for words in commands:
            if (done := self.start(words)).returncode:
                raise Wrong(f"`{' '.join(words[:2])}` exited with {done.returncode}\n{done.stdout}{done.stderr}")
        return Time(*(end - start for start, end in zip(before, clocks(), strict=True)))

    def peak_bytes(self, words):
        """The most memory that the command, or any one process that it starts, held."""
        if (done := self.start(["python", "-Sc", _PEAK, *words])).returncode:
            raise Wrong(done.stderr)
        return int(done.stdout)

    def commit(self):
        self.run(["git", "add", "-A"], ["git", "commit", "-qm", "Install skills"])

    def verify(self, skills, scope="."):
        """The target folder holds these skills, byte for byte, and no others."""
        target = self.path / scope / TARGET
        if odd := {path.name for path in target.glob("[!.]*")} ^ set(skills):
            raise Wrong(f"it did not install the chosen skills\n{target}: {sorted(odd)}")
        for name, files in skills.items():
            for path, data in files.items():
                if not (file := target / name / path).is_file() or _unlinked(file.read_bytes()) != _unlinked(data):
                    raise Wrong(f"it did not install the source's bytes\n{file}")

    def tamper(self, skills):
        """Change one byte of an installed file, keeping its size and modification time."""
        file = self.path / TARGET / min(skills) / "SKILL.md"
        data, was = file.read_bytes(), file.stat()
        file.write_bytes(data[:-1] + b"!")
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))


def _unlinked(data):
    """Remove what a tool may rewrite or add.

    That is the targets of links, paths out of the skill, a plugin's name before `:`, and our sentence on `$ARGUMENTS`.
    """
    data = re.sub(rb"\n`\$ARGUMENTS` stands for .*\n", b"", data)
    return re.sub(rb"\]\([^)]*\)|[\w${}./-]*(\.\./|_plugin/|PLUGIN_ROOT})[\w./-]*|\b[a-z-]+:(?=[a-z])", b"", data)


def race(entrants, runs, drop):
    """Time each entrant in turn, so that a slow minute of the machine is slow for all. The first round is not counted.

    An entrant is a function that gives a `Time`. `drop` is told of one that goes wrong, and may raise.
    """
    times = {name: [] for name in entrants}
    for turn in range(runs + 1):
        names = list(times)
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            try:
                times[name].append(entrants[name]())
            except Wrong as wrong:
                drop(name, wrong)
                del times[name]
    return {name: Times(found[1:]) for name, found in times.items()}
