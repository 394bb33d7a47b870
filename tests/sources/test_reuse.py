"""Work that is not done twice: fetching in a new worktree, and validating what was validated."""

import shutil
import subprocess
import sys

from kit import Project

from plugin_loom.pipeline import shortcut, stamp

CACHE = ".plugin-loom/cache/git"
CHECK = "import sys; from plugin_loom.cli.main import run; print(run(['check', '-q']), *sys.modules)"


def test_a_new_worktree_syncs_from_the_main_ones_cache_and_leaves_it_as_it_is(acme, project, tmp_path):
    project.configure(f"sources: [{{id: acme, repo: '{acme.path.as_posix()}', core: [review]}}]\n")
    project.ok("sync")
    project.commit()
    before = project.snapshot(CACHE)
    project.git("worktree", "add", "--detach", str(tmp_path / "linked"))
    linked = Project(tmp_path / "linked", init=False)
    linked.ok("sync", "--locked", "--offline")
    assert linked.woven("review") == project.woven("review")
    assert project.snapshot(CACHE) == before


def loaded_by_check(project):
    """By one that makes the whole trip."""
    for file in (project.path / CACHE).glob("passed-*"):
        file.unlink()
    done = subprocess.run([sys.executable, "-c", CHECK], cwd=project.path, capture_output=True, text=True, check=True)
    status, *modules = done.stdout.split()
    assert status == "0"
    return {"jsonschema_rs", "git"} & set(modules)


def test_check_loads_the_validator_only_for_bytes_that_this_machine_has_not_validated(acme, project):
    project.use()
    project.ok("sync")
    project.ok("check")
    assert loaded_by_check(project) == set()
    clone = project.clone()
    shutil.copytree(project.path / CACHE, clone.path / CACHE)
    assert loaded_by_check(clone) == {"jsonschema_rs"}


def test_an_edit_is_validated_anew(acme, project):
    project.use()
    project.ok("sync")
    project.ok("check")
    project.edit("plugin-loom.yaml", "core:", "kore:")
    assert project.codes() == project.codes() == ["config-invalid"]


def test_the_stamp_of_another_program_vouches_for_nothing(acme, project, monkeypatch):
    project.use()
    project.ok("sync")
    assert shortcut.unchanged(project.path, ".")
    monkeypatch.setattr(stamp, "fingerprint", lambda: "another")
    assert shortcut.unchanged(project.path, ".") is None
