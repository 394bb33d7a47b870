"""The script of the GitHub action, with the variables that a runner gives it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from kit import posix_only

SCRIPT = Path(__file__).parents[2] / ".github/action/run.sh"
pytestmark = posix_only


def run(project, command, args=""):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "COMMAND": command, "ARGS": args}
    return subprocess.run(["bash", SCRIPT], cwd=project.path, env=env, capture_output=True, text=True, check=False)


def test_check_annotates_and_sync_keeps_to_the_lock(acme, project):
    project.use()
    assert run(project, "sync").returncode == 1
    failed = run(project, "check")
    assert (failed.returncode, "::error file=plugin-loom.lock" in failed.stdout) == (1, True)
    project.ok("sync")
    assert run(project, "check", "--strict --offline").returncode == 0


@pytest.mark.parametrize(("command", "args"), [("update", ""), ("check", "$(touch made); touch made")])
def test_an_input_is_never_run_as_code(project, command, args):
    assert run(project, command, args).returncode == 2
    assert not project.exists("made")
