import errno
import shutil
import subprocess
import sys

import pytest
from gitserver import GitServer
from kit import PACKAGE, Project, command, posix_only, skill

from plugin_loom.base.locking import locked
from plugin_loom.base.observer import Observer


def launch(project, *arguments):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command(*arguments), cwd=project.path, text=True, **pipes)


def finish(*processes):
    said = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), said


def wait_for(process, line):
    assert line + "\n" in iter(process.stderr.readline, "")


def test_eight_commands_at_once_lose_no_edit(acme, project):
    acme.commit({"skills/review/SKILL.md": skill("review", "Second.")}, tag="v2")
    project.use("core: [review]\ncatalogs: {qa: [testing], plan: [planning]}", "targets: [claude]")
    project.ok("sync")
    commands = [
        ["enable", "acme/qa", "--when", "Testing."],
        ["enable", "acme/plan", "--when", "Planning."],
        ["enable", "acme/qa", "--when", "Here too.", "--path", "docs"],
        ["add", "acme", "--skill", "commits", "--yes"],
        ["update", "acme", "--to", "v2"],
        ["override", "extend", "acme/review"],
        ["sync"],
        ["check"],
    ]
    finish(*[launch(project, *words) for words in commands])
    assert project.effective() == ["commits", "planning", "review", "testing"]
    assert "Here too." in project.read("docs/AGENTS.md")
    assert "Second." in project.read(".claude/skills/review/SKILL.md")
    assert project.lock["skills"]["acme/review"]["mode"] == "extend"
    assert project.codes() == [] and not project.exists(".plugin-loom/rescued")


@pytest.mark.parametrize("verb", ["sync", "check"])
def test_a_command_that_waits_for_another_says_so(acme, project, verb):
    project.use()
    project.ok("sync")
    shutil.rmtree(project.path / PACKAGE)
    with locked(project.path, Observer(), lambda: None):
        wait_for(process := launch(project, verb, "--quiet"), "waiting for another plugin-loom command in this project")
        assert not project.exists(PACKAGE)
    finish(process)


def test_projects_that_share_a_cache_fetch_once_and_say_that_they_wait(acme, tmp_path, monkeypatch):
    monkeypatch.setenv("PLUGIN_LOOM_CACHE_DIR", str(tmp_path / "shared"))
    projects = [Project(tmp_path / f"project-{number}") for number in range(3)]
    with GitServer(tmp_path, fault="stall") as server:
        for project in projects:
            project.configure(f"sources: [{{id: acme, repo: '{server.url('acme')}', core: [review]}}]")
        first = launch(projects[0], "sync")
        assert server.stalled.wait(60)
        for process in (others := [launch(project, "sync") for project in projects[1:]]):
            wait_for(process, "waiting for another process to fetch `acme`")
        server.resume.set()
        finish(first, *others)
    assert server.packs == 2
    assert [project.woven("review") for project in projects] == [skill("review")] * 3


@posix_only
def test_a_killed_command_holds_no_lock_even_while_its_git_lives_on(acme, project, tmp_path):
    with GitServer(tmp_path, fault="stall") as server:
        project.configure(f"sources: [{{id: acme, repo: '{server.url('acme')}', core: [review]}}]")
        with launch(project, "sync") as process:
            assert server.stalled.wait(60)
            process.kill()
        server.fault = None
        assert "waiting" not in project.ok("sync").err
    assert project.woven("review") == skill("review")


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_a_file_system_without_locks_still_works(acme, project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    project.use()
    project.ok("sync")
    assert project.woven("review") == skill("review")


def test_a_file_system_without_locks_is_named_once(acme, project, monkeypatch):
    def refuse(descriptor, *, shared):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("plugin_loom.base.locking._take", refuse)
    project.use()
    assert project.ok("sync", "--quiet").err.count("this file system has no locks") == 1
