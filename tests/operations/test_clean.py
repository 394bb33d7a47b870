"""`clean`."""

import json
import shutil

import pytest
from kit import Repo, enabling, skill, skills
from plugin_kit import claude_plugin, hooks_file, subagent

THEIRS = {
    ".claude/skills/mine/SKILL.md": skill("mine"),
    ".mcp.json": '{\n  "mcpServers": {\n    "theirs": {"command": "x"}\n  }\n}\n',
    ".claude/settings.json": '{"model": "opus"}\n',
    "tests/AGENTS.md": enabling("acme/qa"),
}


def outside_home(project):
    return {path: found for path, found in project.snapshot().items() if not path.startswith(".plugin-loom")}


@pytest.mark.parametrize("committed", ["false", "true"])
def test_clean_leaves_what_people_wrote_and_sync_brings_the_rest_back(project, acme, committed):
    files = {
        "agents/critic.md": subagent("critic"),
        "hooks/hooks.json": hooks_file("SessionStart", "echo hi"),
        ".mcp.json": {"mcpServers": {"db": {"command": "npx", "args": ["db"]}}},
    }
    acme.commit(claude_plugin("kit", files), tag="v1.0.0")
    source = "core: [review, agent:critic, mcp:db, hooks:kit]\ncatalogs: {qa: [testing]}"
    project.use_newest(source, f"targets: [agents, claude, codex, gemini]\ncommitTargets: {committed}")
    project.write(THEIRS)
    before = outside_home(project)
    project.ok("sync")
    assert "db" in project.json(".mcp.json")["mcpServers"]
    project.commit()
    synced = project.snapshot()
    assert project.ok("clean", "--dry-run", "--json").json["changed"]
    assert project.snapshot() == synced
    project.ok("clean")
    after = outside_home(project)
    del after["plugin-loom.lock"]
    assert after == before
    assert project.names(".plugin-loom") == ["cache"]
    assert project.ok("clean").out == "Nothing to change.\n"
    project.ok("sync", "--locked", "--offline")
    assert project.git("status", "--porcelain") == ""


def test_an_edit_is_rescued_with_no_source_and_a_config_that_does_not_resolve(project, acme):
    project.use_newest(rest="targets: [claude]")
    project.ok("sync")
    project.write({".claude/skills/review/SKILL.md": "Mine.\n"})
    project.edit("plugin-loom.yaml", "../acme", "../gone")
    assert project.problems("clean") == ["rescued"]
    assert project.read(".plugin-loom/rescued/review/SKILL.md") == "Mine.\n"
    assert not project.exists(".claude")


def test_the_cache_keeps_just_what_the_lock_needs(tmp_path, project, acme):
    Repo(tmp_path / "other").commit(skills("extra"))
    project.use_newest()
    project.ok("sync")
    project.ok("add", "../other", "--list")
    acme.commit({"skills/review/SKILL.md": skill("review", "New")}, tag="v2.0.0")
    project.ok("update", "--latest")
    planned = project.ok("clean", "--cache", "--dry-run", "--json").json
    done = json.loads(project.ok("clean", "--cache", "--json").out)
    assert (planned["repositories"], planned["objects"]) == (done["repositories"], done["objects"])
    assert done["repositories"] == 1
    assert done["objects"] >= 5
    assert "has nothing" in project.ok("clean", "--cache").out
    shutil.rmtree(project.path / ".plugin-loom/effective")
    project.ok("sync", "--offline")
    assert "New" in project.woven("review")


def test_clean_says_by_folder_what_it_removed(project, acme):
    project.use_newest(rest="targets: [claude]")
    project.ok("sync")
    lines = [".claude/skills/review", "`plugin.json`, `skills/review` from .plugin-loom/effective/"]
    assert project.ok("clean", "--dry-run").out.splitlines() == [f"would remove {line}" for line in lines]
    assert project.ok("clean", "-y").out.splitlines() == [f"removed {line}" for line in lines]


@pytest.mark.parametrize("words", ["sync", "update", "clean --cache", "init --force", "override extend acme/review"])
def test_a_verb_that_writes_takes_yes_even_if_it_asks_nothing(project, acme, words):
    project.use_newest()
    project.ok("sync")
    assert project.ok(*words.split(), "--yes", "--json").json["ok"]
