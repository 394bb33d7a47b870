"""The repositories that the benchmark installs from: generated from a seed, or real ones on this machine."""

import json
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# APM and dotagents want a GitHub name. Each empty home maps this one to a local folder.
ORIGIN = "https://github.com/plugin-loom-bench/"
TAG = "v1.0.0"
_LEFT_OUT = "claude-api"
"""Its description is over the specification's limit, which each tool treats in its own way."""
_WORDS = "read the change before you plan a small step then test review explain keep each file name short".split()  # noqa: SIM905
_OTHER_FILES = (*(f"references/{n}.md" for n in "abcd"), "scripts/run.py", "scripts/check.py", "assets/form.txt")


@dataclass(frozen=True)
class Source:
    name: str
    ref: str
    chosen: dict[str, dict[str, bytes]]
    """For each skill to install, the files that must then be there."""

    @property
    def url(self):
        return f"{ORIGIN}{self.name}.git"


def git(folder, *arguments, stdin=None):
    return subprocess.run(["git", *arguments], cwd=folder, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def commit(folder, files, bare=True):
    """A new repository whose one tagged commit holds `files`, which are pairs of a path and its bytes."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main", *["--bare"] * bare)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"commit refs/heads/main\ncommitter B <b@example.invalid> 1700000000 +0000\ndata 0\n")
        for path, data in files:
            process.stdin.write(b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data))
    git(folder, "tag", TAG, "main")
    if bare:
        # As on a forge, the pack is one that git can send without compressing it again.
        git(folder, "repack", "-adq")


def skill(name):
    """Eight files of 2 to 6 kB."""
    dice = random.Random(name)

    def prose(lines):
        return "".join(" ".join(dice.choices(_WORDS, k=14)).capitalize() + ".\n" for _ in range(lines))

    files = {path: prose(dice.randint(25, 75)) for path in ("SKILL.md", *_OTHER_FILES)}
    files["SKILL.md"] = f"---\nname: {name}\ndescription: {prose(1)}---\n\n# {name}\n\n{files['SKILL.md']}"
    return {path: text.encode() for path, text in files.items()}


def generate(folder, name, skills=40, chosen=10, ballast=0):
    """`ballast` is megabytes of files that belong to no skill and do not compress."""
    made = {f"{name}-s{number:03}": skill(f"{name}-s{number:03}") for number in range(skills)}

    def files():
        yield from ((f"skills/{key}/{path}", data) for key, tree in made.items() for path, data in tree.items())
        yield ".mcp.json", json.dumps({name: {"command": "serve"}}).encode()
        yield from ((f"media/{number}.bin", random.Random(number).randbytes(10**6)) for number in range(ballast))

    commit(folder / f"{name}.git", files())
    return Source(name, TAG, dict(list(made.items())[:: skills // chosen]))


def link(folder, repositories, chosen=10):
    """Sources for real repositories, each at its default branch."""
    folder.mkdir(parents=True, exist_ok=True)
    found = []
    for number, repository in enumerate(repositories, 1):
        taken = {_LEFT_OUT, *(name for source in found for name in source.chosen)}
        usable = [(name, {"SKILL.md": text}) for name, text in _plain_skills(repository) if name not in taken]
        if not usable:
            raise SystemExit(f"{repository} has no skill under skills/ that is named as its folder is")
        (folder / f"real-{number}.git").symlink_to(repository)
        branch = git(repository, "symbolic-ref", "--short", "HEAD").decode().strip()
        found.append(Source(f"real-{number}", branch, dict(usable[:chosen])))
    return found


def _plain_skills(repository):
    """Those on whose name every tool agrees, as each has rules of its own for the rest."""
    paths = git(repository, "ls-tree", "-r", "-z", "--name-only", "HEAD", "skills").decode().split("\0")
    paths = [Path(path) for path in paths if path.endswith("/SKILL.md")]
    uses = Counter(path.parent.name for path in paths)
    # APM sees only the skills that a Claude Code manifest lists.
    manifest = subprocess.run(["git", "show", "HEAD:.claude-plugin/plugin.json"], cwd=repository, capture_output=True)
    for path in [path for path in paths if f'{path.parent.as_posix()}"'.encode() in manifest.stdout] or paths:
        name, text = path.parent.name, git(repository, "cat-file", "blob", f"HEAD:{path.as_posix()}")
        if uses[name] == 1 and re.search(rf"^name: *['\"]?{re.escape(name)}['\"]?\s*$".encode(), text, re.M):
            yield name, text
