"""What only Windows, or Wine, can show."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from fault_kit import before_each_change
from kit import command, skill

from plugin_loom.base import renaming

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")
LONGEST = 259


def test_a_git_in_the_current_folder_is_not_run(acme, project):
    project.use()
    project.commit()
    # Any other program will do: run in place of git, it fails the command.
    shutil.copy(Path(os.environ["SYSTEMROOT"], "System32", "hostname.exe"), project.path / "git.exe")
    env = os.environ | {"PATH": f".;{os.environ['PATH']}"}
    env.pop("NODEFAULTCURRENTDIRECTORYINEXEPATH", None)
    for arguments in (["sync"], ["check"], ["diff", "--base", "HEAD"]):
        done = subprocess.run(command(*arguments), cwd=project.path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert project.woven("review") == skill("review")


def test_a_path_that_just_fits_in_place_is_staged_in_the_spelling_without_a_limit(project, acme):
    """Wine has no limit, and Windows may have it turned off, so the paths themselves are looked at."""
    room = LONGEST - len(str(project.path / ".claude/skills/a")) - 1
    name = f"{'d' * (room - 11)}/{'f' * 10}"
    acme.git("config", "core.longpaths", "true")
    acme.commit({"a/SKILL.md": skill("a"), f"a/{name}": "Text.\n"})
    project.use("core: [a]", "targets: [claude]", ref="main")
    paths = []
    with before_each_change(lambda _event, path, _arguments: paths.append(path)):
        project.ok("sync")
    too_long = [path for path in paths if len(path) > LONGEST]
    assert too_long
    assert all(path.startswith("\\\\?\\") for path in too_long)
    assert project.read(f".claude/skills/a/{name}") == "Text.\n"
    assert not project.exists(".plugin-loom/staging")


@pytest.fixture
def stale(acme, project):
    project.use(ref="main")
    project.ok("sync")
    acme.commit({"skills/review/SKILL.md": skill("review", "Newer.")})
    return project


def test_a_file_that_is_held_for_a_moment_is_replaced(stale, monkeypatch):
    sleep = renaming.time.sleep
    with open(stale.path / "plugin-loom.lock", "rb") as held:

        def let_go(seconds):
            if seconds in renaming._PAUSES and threading.current_thread() is threading.main_thread():
                held.close()
            sleep(seconds)

        monkeypatch.setattr(renaming.time, "sleep", let_go)
        stale.ok("update")
        assert held.closed
    assert "Newer." in stale.woven("review")


def test_a_file_that_stays_held_is_named_and_nothing_changes(stale, monkeypatch):
    monkeypatch.setattr(renaming, "_PAUSES", (0,))
    with open(stale.path / "plugin-loom.lock", "rb"):
        assert "cannot read or write `plugin-loom.lock`" in stale.fails("update")
    stale.ok("update")


@pytest.mark.parametrize("arguments", [["sync"], ["list", "--json"], ["--help"]])
def test_a_pipe_that_nobody_reads_is_no_error(stale, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command(*arguments), cwd=stale.path, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 0
    assert "error" not in done.stderr.lower()


def test_a_forbidden_name_is_refused_before_anything_is_written(acme, project):
    acme.write({"text": "Text.\n"})
    blob = acme.git("hash-object", "-w", "text")
    entry = f"100644,{blob},skills/review/aux.md"
    acme.git("-c", "core.protectNTFS=false", "update-index", "--add", "--cacheinfo", entry)
    acme.git("-c", "core.protectNTFS=false", "commit", "-qm", "Change")
    project.use(ref="main")
    assert "has a name that Windows forbids: `aux.md`" in project.fails("sync")
