"""Adds each plugin of some repositories to a new project with five targets, and counts what works.

    python tests/corpus.py anthropics/claude-code github/awesome-copilot#marketplace

A repository is written as for `add`, and a local one by its absolute path. Plugins that a marketplace lists in
other repositories are skipped. The exit status is 1 if a plugin does not install, or has a path that leads nowhere.
"""

import argparse
import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plugin_loom.cli.main import run

TARGETS = ("claude", "codex", "copilot", "gemini", "opencode")
FAILURES = ("not installed", "has a dead path")
_OUR_PATH = re.compile(r"(?<![\w/.-])(\$\{CLAUDE_SKILL_DIR\}\"?/)?((?:\.\./)*(?:\.plugin-loom/\w+|_plugin)/[\w./@+-]*)")
_VARIABLE = re.compile(r"\$\{CLAUDE_(?:SKILL_DIR|PLUGIN_ROOT|PLUGIN_DATA)\b[^}]*\}\"?/[\w./-]*")


def command(project: Path, *arguments: str) -> tuple[int, Any]:
    out = io.StringIO()
    with contextlib.chdir(project), contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        status = run([*arguments, "--json"])
    return status, json.loads(out.getvalue())


@contextlib.contextmanager
def new_project() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        yield Path(folder).resolve()


def main_files(project: Path) -> Iterator[Path]:
    for pattern in (".claude/skills/*/SKILL.md", ".agents/skills/*/SKILL.md", ".claude/agents/*.md"):
        yield from sorted(project.glob(pattern))


def dead_paths(project: Path) -> Iterator[str]:
    """Yield each path that plugin-loom wrote and that leads nowhere, and each variable that no client fills in."""
    for file in main_files(project):
        text = file.read_text(encoding="utf-8")
        if "${CLAUDE_SKILL_DIR}" in text and file.is_relative_to(project / ".agents"):
            yield f"{file.parent.name}: ${{CLAUDE_SKILL_DIR}}"
        for variable, path in _OUR_PATH.findall(text):
            start = project if path.startswith(".plugin-loom") and not variable else file.parent
            if ".plugin-loom/data/" not in path and not any(start.glob(path.rstrip("./") + "*")):
                yield f"{file.parent.name}: {path}"


def plugin_variables(project: Path) -> set[str]:
    """Return the paths from a plugin's root that were left as text, because they name nothing in the plugin."""
    texts = [file.read_text(encoding="utf-8") for file in main_files(project)]
    return {found for text in texts for found in _VARIABLE.findall(text) if "PLUGIN_" in found}


def try_plugin(repository: str, name: str) -> dict[str, str]:
    """Return what holds for one plugin, each with its detail."""
    targets = [word for target in TARGETS for word in ("--target", target)]
    with new_project() as project:
        status, added = command(project, "add", repository, "--plugin", name, *targets, "--yes")
        if status:
            problem = next(found for found in added["problems"] if found["severity"] == "error")
            if "has no skill, command or subagent" in problem["message"]:
                return {"has nothing to install": ""}
            return {"not installed": f"{problem['code']}: {problem['message']}"}
        status, checked = command(project, "check", "--strict")
        problems = checked["problems"]
        details = {
            "fails --strict": {found["code"] for found in problems if found["severity"] != "note"},
            "has a member left out": {found["message"] for found in problems if found["code"] == "member-left-out"},
            "has a dead path": set(dead_paths(project)),
            "has an example path": plugin_variables(project),
        }
        result = {"installed": ""} if status else {"installed": "", "passes --strict": ""}
        return result | {fact: "; ".join(sorted(found)[:3]) for fact, found in details.items() if found}


def try_repository(repository: str) -> Counter[str]:
    with new_project() as project:
        status, offer = command(project, "add", repository, "--list", "--plugins")
    if status:
        sys.exit(f"{repository}: {offer['problems'][0]['message']}")
    counts: Counter[str] = Counter()
    for plugin in offer["plugins"]:
        facts = {"in another repository": ""} if plugin.get("repo") else try_plugin(repository, plugin["name"])
        counts.update(facts.keys())
        for fact, detail in facts.items():
            if detail:
                print(f"  {plugin['name']}: {fact}: {detail}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+")
    total: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("PLUGIN_LOOM_CACHE_DIR", cache)
        for repository in parser.parse_args().repositories:
            counts = try_repository(repository)
            print(f"{repository}: {dict(counts)}", flush=True)
            total += counts
    print(f"all: {dict(total)}")
    return int(any(total[failure] for failure in FAILURES))


if __name__ == "__main__":
    sys.exit(main())
