"""Turn the sample skills into a git source, and sync the sample monorepo against it: `demo.py FOLDER`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
# The demo's own commits need no identity, signing key or hook of the user's.
ENV = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
ENV |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, env=ENV, check=True, stdout=subprocess.DEVNULL)


def show(folder: Path, *arguments: str) -> None:
    print("\n$ plugin-loom", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "plugin_loom", *arguments], cwd=folder, env=ENV, check=True)


def main(top: Path) -> None:
    source, project = top / "acme", top / "monorepo"
    for folder in (source, project):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / "skills", source / "skills")
    shutil.copytree(HERE / "monorepo", project)
    for folder in (source, project):
        git(folder, "-c", "init.defaultBranch=main", "init")
        git(folder, "add", "-A")
        git(folder, "commit", "-m", "Start")
    git(source, "tag", "v1.0.0")
    print(f"The source is in {source}, and the project in {project}.")
    show(project, "sync")
    show(project, "check", "--strict")
    show(project, "list", "--effective", "--cwd", "apps/web")
    show(project, "why", "commits")
    show(project, "tree")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
