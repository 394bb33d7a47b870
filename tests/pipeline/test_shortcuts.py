"""The shortcuts of `sync` and `check` give what the full run gives, whatever has changed."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from kit import PACKAGE, Executable, Link, enabling, posix_only, skill

from plugin_loom.base import disk
from plugin_loom.base.version import fingerprint
from plugin_loom.pipeline import stamp
from plugin_loom.pipeline.shortcut import passed_before, unchanged

CACHE = ".plugin-loom/cache/git"
REVIEW = ".claude/skills/review"
MINE = ".plugin-loom/local-skills/mine"
SELECTION = "core: [review]\ncatalogs: {qa: [testing]}"


def writing(files):
    return lambda project: project.write(files)


def removing(folder):
    return lambda project: shutil.rmtree(project.path / folder, ignore_errors=True)


def edit_in_disguise(project, name=f"{REVIEW}/SKILL.md"):
    """The size and the time of modification stay."""
    if not project.exists(name):
        project.write({name: skill("review")})
    status = (project.path / name).stat()
    project.edit(name, "# review", "# REVIEW")
    os.utime(project.path / name, ns=(status.st_atime_ns, status.st_mtime_ns))


def link_to_a_copy_outside(project):
    outside = project.path.with_name("outside.md")
    (project.path / MINE / "notes.md").rename(outside)
    project.write({f"{MINE}/notes.md": Link(str(outside))})


def a_file_for_the_targets_folder(project):
    removing(".claude")(project)
    project.write({".claude": "A file.\n"})


def copy_the_output_beside_another_agent_file(project):
    project.write({"docs/.claude/skills/review/SKILL.md": skill("review")})
    if project.exists(".claude"):
        shutil.copytree(project.path / ".claude", project.path / "docs/.claude", dirs_exist_ok=True)


def ignore_the_lock(project):
    project.git("rm", "-q", "--cached", "plugin-loom.lock")
    project.write({".git/info/exclude": "plugin-loom.lock\n"})


CHANGES = {
    "config": lambda project: project.edit("plugin-loom.yaml", "[review]", "[review, commits]"),
    "lock": lambda project: project.edit("plugin-loom.lock", '"acme/review"', '"acme/planning"'),
    "no lock": writing({"plugin-loom.lock": None}),
    "ignored lock": ignore_the_lock,
    "agent file": writing({"docs/AGENTS.md": enabling("acme/qa")}),
    "new agent file": writing({"new/AGENTS.md": enabling("acme/qa")}),
    "local skill": writing({f"{MINE}/notes.md": "Other notes.\n"}),
    "new local skill": writing({".plugin-loom/local-skills/yours/SKILL.md": skill("yours")}),
    "personal file": writing({".plugin-loom/personal.yaml": "not: [valid"}),
    "edit in disguise": edit_in_disguise,
    "new file in output": writing({f"{REVIEW}/more.md": "More.\n"}),
    "runtime data": writing({f"{REVIEW}/.env": "KEY=1\n"}),
    "part of the output gone": removing(REVIEW),
    "package gone": removing(PACKAGE),
    "stray in the package": writing({f"{PACKAGE}/skills/stray/SKILL.md": skill("stray")}),
    "hand-written namesake": writing({".claude/skills/ours/SKILL.md": skill("review")}),
    "file for a folder": a_file_for_the_targets_folder,
    "copied output": copy_the_output_beside_another_agent_file,
    "ignored output": writing({".git/info/exclude": ".claude/\n"}),
    "journal": writing({".plugin-loom/staging/journal.json": "{}"}),
    "mode": writing({f"{MINE}/notes.md": Executable("Notes.\n")}),
    "link": link_to_a_copy_outside,
}
EACH_CHANGE = [pytest.param(name, marks=[posix_only] if name in ("mode", "link") else []) for name in CHANGES]


@pytest.fixture(params=["synced", "committed", "cloned"])
def ready(request, acme, project):
    project.use_newest(SELECTION, f"targets: [claude]\ncommitTargets: {request.param == 'committed'}")
    project.write({"docs/AGENTS.md": "# Docs\n", f"{MINE}/SKILL.md": skill("mine"), f"{MINE}/notes.md": "Notes.\n"})
    project.ok("sync")
    project.commit()
    return project.clone() if request.param == "cloned" else project


def forget_passes(project):
    for file in (project.path / CACHE).glob("passed-*"):
        file.unlink()


@pytest.mark.parametrize("change", EACH_CHANGE)
def test_check_says_the_same_after_a_pass_as_without_one(ready, change):
    ready.ok("check")
    assert passed_before(ready.path.resolve(), ".")
    CHANGES[change](ready)
    said = ready.run("check", "--json", "--strict")
    forget_passes(ready)
    assert said == ready.run("check", "--json", "--strict")


@pytest.mark.parametrize("change", EACH_CHANGE)
def test_sync_leaves_nothing_for_a_sync_without_the_stamp(acme, project, change):
    project.use_newest(SELECTION, "targets: [claude]")
    project.write({"docs/AGENTS.md": "# Docs\n", f"{MINE}/SKILL.md": skill("mine"), f"{MINE}/notes.md": "Notes.\n"})
    project.ok("sync")
    project.commit()
    assert unchanged(project.path.resolve(), ".")
    CHANGES[change](project)
    code = project.run("sync").code
    project.write({".plugin-loom/stamp.json": ""})
    again = project.run("sync", "--json")
    assert again.code == code
    assert not again.json.get("changed")


def test_a_pass_keeps_its_warnings_and_still_fails_strict(acme, project):
    project.use_newest(SELECTION)
    project.write({"AGENTS.md": "## Plugin Loom\n\nEnable catalogs:\n\n- qa\n"})
    project.ok("sync")
    first = project.ok("check")
    assert "not enabled" in first.err
    assert passed_before(project.path.resolve(), ".")
    assert project.ok("check") == first
    assert project.run("check", "--strict").code == 1


def test_a_pass_that_arrives_with_a_copy_of_the_cache_vouches_for_nothing(acme, project):
    project.use_newest()
    project.ok("sync")
    project.ok("check")
    saved = shutil.move(project.path / CACHE, project.path.with_name("saved"))
    shutil.copytree(saved, project.path / CACHE)
    assert list((project.path / CACHE).glob("passed-*"))
    assert passed_before(project.path.resolve(), ".") is None


@pytest.mark.parametrize("field", ["seen", "folders", "outputs", "query"])
def test_a_made_up_stamp_with_the_right_checksum_is_passed_over(acme, project, field):
    project.use_newest()
    project.ok("sync")
    made_up = project.json(".plugin-loom/stamp.json") | {field: 5}
    project.write({".plugin-loom/stamp.json": json.dumps(made_up | {"checksum": stamp._checksum(made_up)})})
    assert unchanged(project.path.resolve(), ".") is None


def test_a_check_that_could_not_read_the_source_is_not_remembered(acme, project):
    project.use_newest()
    project.ok("sync")
    shutil.rmtree(next((project.path / CACHE).glob("*acme*")), ignore_errors=True)
    assert project.ok("check", "--offline", "--json").json["unverified"] == ["acme"]
    assert passed_before(project.path.resolve(), ".") is None


def test_a_check_with_a_link_is_not_remembered(acme, project):
    project.use_newest()
    project.ok("sync")
    project.ok("link", "acme", acme.path)
    project.ok("check")
    assert passed_before(project.path.resolve(), ".") is None


@pytest.mark.parametrize("verb", ["sync", "check"])
def test_a_shortcut_loads_no_parser(acme, project, verb):
    project.use_newest()
    project.ok("sync")
    project.ok("check")
    script = f"import sys; from plugin_loom.cli.main import run; print(run(['{verb}', '-q']), *sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=project.path, capture_output=True, text=True, check=True)
    status, *modules = done.stdout.split()
    assert status == "0"
    assert {"yaml", "typer", "rich", "jsonschema_rs", "git", "plugin_loom.pipeline.session"}.isdisjoint(modules)


@pytest.fixture
def hashed(acme, project, monkeypatch):
    """The files that are read in a project whose output is older than its last whole `sync`."""
    project.use_newest(rest="targets: [claude]")
    project.ok("sync")
    time.sleep(0.05)
    for comment in ("# One\n", "# Two\n"):
        project.write({"plugin-loom.yaml": project.read("plugin-loom.yaml") + comment})
        project.ok("sync")
    project.ok("check")
    files, real_hash = [], disk._hash
    monkeypatch.setattr(disk, "_hash", lambda where, mode: files.append(where) or real_hash(where, mode))
    return files


@posix_only
def test_an_idle_sync_reads_no_output_whose_status_is_unchanged_and_check_reads_all(project, hashed):
    file = str(project.path.resolve() / REVIEW / "SKILL.md")
    assert "Up to date" in project.ok("sync").out
    assert file not in hashed
    project.ok("check")
    assert file in hashed


def test_an_edit_that_keeps_size_and_time_is_seen(project, hashed):
    edit_in_disguise(project)
    assert project.problems("sync") == ["rescued"]


def test_output_that_was_only_touched_is_read_and_found_in_order(project, hashed):
    (project.path / REVIEW / "SKILL.md").touch()
    assert unchanged(project.path.resolve(), ".")


@posix_only
def test_a_mode_that_changed_while_git_ignored_modes_is_found_once_it_does_not(acme, project):
    project.use(rest="targets: [claude]")
    project.git("config", "core.fileMode", "false")
    project.ok("sync")
    (project.path / REVIEW / "SKILL.md").chmod(0o755)
    project.git("config", "core.fileMode", "true")
    assert project.problems("sync") == ["rescued"]


def test_a_pass_is_forgotten_when_a_dependency_is_upgraded(acme, project, tmp_path, monkeypatch):
    packages = tmp_path / "packages"
    (packages / "parser-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(packages)
    fingerprint.cache_clear()
    project.use()
    project.ok("sync")
    project.ok("check")
    assert passed_before(project.path, ".")

    (packages / "parser-1.0.dist-info").rename(packages / "parser-2.0.dist-info")
    fingerprint.cache_clear()

    assert passed_before(project.path, ".") is None
    assert unchanged(project.path, ".") is None
    fingerprint.cache_clear()
