"""The sessions in the README and the guides run, against small stand-ins for the public repositories that they name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from kit import Repo, posix_only, skills
from plugin_kit import claude_plugin, hooks_file, subagent

TOP = Path(__file__).parents[2]
README = TOP / "README.md"
MANUAL = sorted(page for page in (TOP / "docs").rglob("*.md") if "example" not in page.relative_to(TOP).parts)
GUIDES = [page for page in MANUAL if page.parent.name == "guides" and page.stem != "ci"]
PAGES = [README, *GUIDES]
NAMES = ("brainstorming", "writing-plans", "test-driven-development", "systematic-debugging")
STAND_INS = {
    "obra/superpowers": claude_plugin(
        "superpowers", skills(*NAMES) | {"hooks/hooks.json": hooks_file("SessionStart", "true")}, ""
    ),
    "anthropics/claude-plugins-official": {
        **claude_plugin("feature-dev", {"commands/feature-dev.md": "Build it.\n", "agents/aide.md": subagent("aide")}),
        **claude_plugin("context7", {".mcp.json": {"context7": {"url": "https://mcp.example.invalid/mcp"}}}),
    },
}


def steps(page):
    """Yield each command of a page's sessions, with the output that the page shows for it."""
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL):
        yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


@pytest.fixture
def shell(project, tmp_path):
    for name, files in STAND_INS.items():
        repository = Repo(tmp_path / name.replace("/", "-"))
        repository.commit(files, tag="v6.1.0")
        repository.commit({"README.md": "A later release.\n"}, tag="v6.2.0")
        project.git("config", "--global", f"url.{repository.path}.insteadOf", f"https://github.com/{name}.git")
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}

    def run(command):
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {command}"], cwd=project.path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout

    return run


@posix_only
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_command_ends_as_its_page_shows(shell, page):
    assert list(steps(page))
    uses_stand_ins = any(name in command for command, _ in steps(page) for name in STAND_INS)
    for command, shown in steps(page):
        printed = shell(command)
        if not uses_stand_ins:
            # The page shows a terminal, which wraps lines.
            assert printed.split() == shown.split(), command
        assert bool(printed) == bool(shown), command
        for verdict in re.findall(r"^(?:Synced|Up to date|Check passed)", shown, re.MULTILINE):
            assert verdict in printed


@posix_only
def test_the_readmes_example_is_short_and_passes_the_strict_check(shell):
    further = re.findall(r"^plugin-loom (?:add|new) .*", README.read_text(encoding="utf-8"), re.MULTILINE)
    ((first, _),) = steps(README)
    printed = [shell(f"{command} --yes" if " add " in command else command) for command in [first, *further]]
    assert len("".join(printed[:3]).splitlines()) <= 55
    assert "1 rule, 1 MCP server and 1 hook set" in shell("plugin-loom check --strict")


def test_every_link_of_the_manual_leads_somewhere():
    for page in [README, TOP / "CHANGELOG.md", *MANUAL]:
        prose = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
