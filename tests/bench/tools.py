"""plugin-loom and its peers: how each is installed, and how each is asked for the same skills in `.agents/skills`."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
_PACKAGED = ("plugin_loom", "schemas", "pyproject.toml", "README.md", "LICENSE")


@dataclass(frozen=True)
class Tool:
    name: str
    config: Callable
    """Sources give the files that a person would write."""
    commands: Callable
    """Sources give the commands that install them."""


def loom_config(
    sources, select=lambda source: {"core": list(source.chosen)}, url=lambda source: source.url, targets="agents"
):
    lines = ["version: 2", f"targets: [{targets}]", "sources:"]
    for source in sources:
        lines += [f"  - id: {source.name}", f"    repo: {url(source)}", f"    ref: {source.ref}"]
        lines += [f"    {key}: {json.dumps(value)}" for key, value in select(source).items()]
    return {"plugin-loom.yaml": "\n".join(lines) + "\n"}


def _apm_config(sources):
    entries = [{"git": source.url, "ref": source.ref, "skills": list(source.chosen)} for source in sources]
    config = {"name": "bench", "version": "1.0.0", "targets": ["agent-skills"], "dependencies": {"apm": entries}}
    return {"apm.yml": json.dumps(config)}


def _dotagents_config(sources):
    entries = (f'[[skills]]\nname = "{n}"\nsource = "{s.url}"\nref = "{s.ref}"\n' for s in sources for n in s.chosen)
    return {"agents.toml": "version = 1\n" + "".join(entries)}


def _skills_commands(sources):
    return [["skills", "add", f"{s.url}#{s.ref}", "--skill", *s.chosen, "--agent", "codex", "--yes"] for s in sources]


LOOM = Tool("plugin-loom", loom_config, lambda _: [["plugin-loom", "sync"]])
APM = Tool("APM", _apm_config, lambda _: [["apm", "install"]])
SKILLS = Tool("skills CLI", lambda _: {}, _skills_commands)
DOTAGENTS = Tool("dotagents", _dotagents_config, lambda _: [["dotagents", "install"]])
PEERS = (SKILLS, DOTAGENTS, APM)
RULESYNC = "rulesync"
"""This peer takes part only in the case of whole plugins."""


def programs(folder):
    """The folders to put on PATH. plugin-loom's is first, so `python` is the one that it runs on."""
    return [folder / "loom/bin", folder / "apm/bin", folder / "npm/node_modules/.bin"]


def install(folder, peers):
    """Gives each tool's version, and why any peer is skipped. Peers are kept from the last run."""
    folder.mkdir(exist_ok=True)
    versions, skipped = {LOOM.name: _install_checkout(folder)}, {}
    installers = {
        SKILLS.name: lambda: _npm(folder / "npm", "skills"),
        DOTAGENTS.name: lambda: _npm(folder / "npm", "@sentry/dotagents"),
        RULESYNC: lambda: _npm(folder / "npm", RULESYNC),
        APM.name: lambda: _pip(folder / "apm", "apm-cli", "apm-cli"),
    }
    for name, installer in installers.items() if peers else ():
        try:
            versions[name] = installer()
        except (OSError, subprocess.CalledProcessError) as failed:
            print(getattr(failed, "stderr", failed), file=sys.stderr)
            skipped[name] = "it could not be installed"
    return versions, skipped


def _install_checkout(folder):
    """From a copy, because setuptools builds in place and would pack what an earlier build left in `build/`."""
    copy = folder / "checkout"
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir()
    for name in _PACKAGED:
        (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(CHECKOUT / name, copy / name)
    try:
        return _pip(folder / "loom", copy, "plugin-loom")
    except subprocess.CalledProcessError as failed:
        raise SystemExit(f"plugin-loom could not be installed:\n{failed.stderr}") from None


def _pip(venv, requirement, distribution):
    if not (venv / "bin/pip").exists():
        _output(sys.executable, "-m", "venv", venv)
    _output(venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check", requirement)
    return _output(venv / "bin/python", "-Ic", f"from importlib.metadata import *; print(version({distribution!r}))")


def _npm(prefix, package):
    manifest = prefix / "node_modules" / package / "package.json"
    if not manifest.exists():
        # Without `@latest`, npm takes an old release that fits the Node it runs on. The peers run on this `node`.
        _output("npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", "node@22", f"{package}@latest")
    return json.loads(manifest.read_bytes())["version"]


def _output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip()
