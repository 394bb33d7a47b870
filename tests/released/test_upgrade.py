"""What a release stored opens whole, and one `sync` upgrades it: no pin moves, and nothing is taken for a hand edit."""

import json
import os

import pytest
from kit import Project
from released import replay
from released.replay import CONFIG, RELEASES

PROJECTS = {release: replay.recorded(release, "projects") for release in RELEASES}
IN_ORDER = [
    *(("0.1.0", name) for name in ("synced", "clone", "committed", "rescued")),
    *(("0.2.0", name) for name in ("synced", "clone", "personal", "overlaid", "committed", "committed-clone")),
]
RESCUED = ".plugin-loom/rescued"


@pytest.fixture
def restore(tmp_path):
    def restored(release, name):
        replay.publish(tmp_path / "acme", replay.recorded(release, "source"))
        replay.restore(tmp_path / "project", replay.scene(PROJECTS[release], name))
        return Project(tmp_path / "project", init=False)

    return restored


def written_by_people(project):
    """The config, the agent files, the overlays, the local skills, personal.yaml and whatever was rescued."""
    marks = (CONFIG, "AGENTS.md", "/overrides/", "/local-skills/", "personal.yaml", RESCUED, "/own/", "notes.db")
    return {path: file for path, file in replay.read(project.path).items() if any(mark in path for mark in marks)}


@pytest.mark.parametrize(("release", "name"), IN_ORDER)
def test_one_sync_upgrades_a_project(restore, release, name):
    project = restore(release, name)
    pins = project.lock["sources"]
    authored = written_by_people(project)
    assert "output-edited" not in project.codes()

    assert "rescued" not in project.problems("sync")

    assert project.lock["sources"] == pins
    assert written_by_people(project) == authored
    project.commit()
    project.ok("check")
    project.ok("check", "--offline")
    assert project.ok("sync", "--locked", "--json").json["writes"] == []


@pytest.mark.parametrize(("release", "name"), [(release, "synced") for release in RELEASES])
def test_an_upgraded_project_has_the_files_that_a_clone_of_it_gets(restore, release, name):
    project = restore(release, name)
    project.ok("sync")
    clone = project.clone()
    clone.ok("sync", "--locked")
    differing = replay.changes(replay.read(project.path), replay.read(clone.path))
    assert [path for path in differing if not path.endswith("notes.db")] == []


@pytest.mark.parametrize("release", RELEASES)
def test_a_hand_edit_from_before_the_upgrade_is_rescued(restore, release):
    project = restore(release, "edited")
    assert "rescued" in project.problems("sync")
    saved = "".join(map(str, replay.read(project.path / RESCUED).values()))
    assert "Draw in our colours." in saved or "Find our faults." in saved


def test_until_the_upgrade_check_says_that_an_older_release_wrote_the_files(restore):
    project = restore("0.1.0", "synced")
    assert "an older release" in project.fails("check")
    project.ok("sync")
    assert project.lock["version"] == 3
    assert "configVersion" not in project.lock


def test_the_overlays_of_every_mode_still_apply(restore):
    project = restore("0.2.0", "overlaid")
    project.ok("clean")
    project.ok("sync")
    assert "Always follow" in project.read(".claude/skills/review/SKILL.md")
    assert "Tag it too." in project.read(".claude/skills/kit-ship/SKILL.md")
    assert project.lock["subagents"]["acme/agent:kit-critic"]["mode"] == "replace"


def test_an_export_is_written_over_without_a_rescue(restore):
    project = restore("0.2.0", "exported")
    project.ok("sync")
    assert "rescued" not in project.problems("export", "out", "--cwd", "tests", "--name", "team")
    assert "Always follow" in project.read("out/skills/review/SKILL.md")


@pytest.mark.skipif(os.name == "nt", reason="the recorded set lies in the folders of Linux and macOS")
def test_the_global_set_is_upgraded_by_one_sync(restore, monkeypatch):
    user = restore("0.2.0", "global")
    monkeypatch.setenv("HOME", str(user.path))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    monkeypatch.delenv("CODEX_HOME")
    lock = ".config/plugin-loom/plugin-loom.lock"
    pins = json.loads(user.read(lock))["sources"]

    assert "rescued" not in user.problems("sync", "--global")

    assert json.loads(user.read(lock))["sources"] == pins
    assert user.names(".claude/skills") == ["kit-ship", "review"]
    # The subagent has a list of tools, which Codex cannot keep without a project's hook.
    assert user.names(".codex/agents") == []
    user.ok("check", "--global")


@pytest.mark.parametrize("release", RELEASES)
def test_a_project_whose_output_does_not_change_keeps_its_lock_and_passes_check(restore, release):
    project = restore(release, "plain")
    project.ok("check", "--strict")
    project.ok("sync")
    assert project.git("status", "--porcelain") == ""
    assert project.lock["version"] == 2


def test_all_that_stops_an_upgrade_is_reported_together(restore):
    project = restore("0.2.0", "synced")
    project.edit(CONFIG, "    allowEnv: [TOKEN]\n", "")
    project.edit(CONFIG, "targets: [", "targets: [kiro, ")
    project.write({".kiro/settings/mcp.json": '{"mcpServers": {"db": {"command": "ours"}}}'})
    assert {"variable-not-allowed", "name-clash"} <= set(project.problems("sync"))
    project.fails("sync")


@pytest.mark.skipif(os.name == "nt", reason="the recorded journal has executable bits")
@pytest.mark.parametrize("release", RELEASES)
def test_an_unfinished_journal_is_finished(restore, release):
    project = restore(release, "killed")
    assert "interrupted" in project.codes()
    assert "interrupted" in project.problems("sync")
    assert not project.exists(replay.STAGING)
    if release == "0.1.0":
        assert any("Draw in our colours." in file for file in replay.read(project.path / RESCUED).values())
    project.ok("check")


def test_the_upgrade_replaces_the_entries_of_hooks(restore):
    project = restore("0.2.0", "synced")
    old = [path for path in project.lock["entries"] if ".launch/" in project.read(path)]
    project.ok("sync")
    assert old and not any(project.exists(path) and ".launch/" in project.read(path) for path in old)
    assert not list((project.path / ".plugin-loom/plugins/.launch").glob("*.sed"))
