"""Sync a sample monorepo against the sample skills, then two repositories that extend a base: `demo.py FOLDER`."""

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


def show(folder: Path, *arguments: str, code: int = 0) -> None:
    print(f"\n{folder.name}$ plugin-loom", *arguments, flush=True)
    done = subprocess.run([sys.executable, "-m", "plugin_loom", *arguments], cwd=folder, env=ENV)
    if done.returncode != code:
        sys.exit(f"That should have exited with {code}, not {done.returncode}.")


def repository(folder: Path, sample: str, inside: str = ".", beside: tuple[str, ...] = ()) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / sample, folder / inside)
    for other in beside:
        shutil.copytree(HERE / other, folder / other)
    git(folder, "-c", "init.defaultBranch=main", "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Start")
    return folder


def organisation(top: Path) -> None:
    base = repository(top / "standard", "standard")
    git(base, "tag", "v1")
    billing = repository(top / "billing", "member")
    shop = repository(top / "shop", "member")
    print(f"\nTwo repositories, {billing} and {shop}, extend the base in {base}.")
    show(billing, "sync")
    show(billing, "why", "review")
    show(shop, "add", "acme", "--skill", "ui-components", "--yes")
    print("\nThe base's policy denies executables, and this skill has a script:")
    show(shop, "add", "acme", "--skill", "testing", "--yes", code=1)
    show(shop, "check", "--strict")


def main(top: Path) -> None:
    source = repository(top / "acme", "skills", inside="skills", beside=("rules",))
    project = repository(top / "monorepo", "monorepo")
    git(source, "tag", "v1.0.0")
    print(f"The source is in {source}, and the project in {project}.")
    show(project, "sync")
    show(project, "check", "--strict")
    show(project, "list", "--effective", "--cwd", "apps/web")
    show(project, "why", "commits")
    show(project, "tree")
    organisation(top)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
