"""Signals, folders that cannot be written, and local files that are damaged or hostile."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from fault_kit import files
from gitserver import GitServer
from kit import PACKAGE, Link, Repo, command, enabling, not_root, posix_only, skill

from plugin_loom.base.disk import scan
from plugin_loom.pipeline.shortcut import unchanged

STAGING, STATE, STAMP = (f".plugin-loom/{name}" for name in ("staging", "state.json", "stamp.json"))
needs_ps = pytest.mark.skipif(not shutil.which("ps"), reason="needs ps")


@pytest.fixture
def synced(acme, project):
    project.use("core: [review]\ncatalogs: {qa: [testing]}", "targets: [claude]")
    project.write({"docs/AGENTS.md": enabling("acme/qa"), ".claude/skills/own/SKILL.md": skill("own")})
    project.ok("sync")
    return project


@pytest.fixture
def outside(tmp_path):
    folder = Repo(tmp_path / "outside", init=False)
    folder.write({"review/SKILL.md": skill("review"), "file": "Mine.\n"})
    (folder.path / "empty").mkdir()
    return folder


@posix_only
@needs_ps
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_during_a_fetch_exits_130_and_leaves_no_git_behind(acme, project, tmp_path, number):
    with GitServer(tmp_path, fault="stall") as server:
        project.configure(f"sources: [{{id: acme, repo: '{server.url('acme')}', core: [review]}}]")
        before = project.snapshot()
        # Git is given no reason of its own to end.
        env = os.environ | {"GIT_HTTP_LOW_SPEED_LIMIT": "0"}
        with subprocess.Popen(command("sync"), cwd=project.path, env=env, stderr=subprocess.PIPE) as process:
            assert server.stalled.wait(60)
            rows = [row.split() for row in subprocess.check_output(["ps", "-Ao", "pid=,ppid="], text=True).splitlines()]
            family = {str(process.pid)}
            while children := {pid for pid, parent in rows if parent in family} - family:
                family |= children
            process.send_signal(number)
            assert process.communicate(timeout=60)[1].endswith(b"interrupted\n")
        states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(family)], capture_output=True, text=True).stdout
    assert len(family) > 2 and [state for state in states.split() if state[0] != "Z"] == []
    assert (process.returncode, project.snapshot()) == (130, before)
    assert not list(project.path.rglob("incoming-*"))


@posix_only
@needs_ps
def test_a_terminal_is_asked_for_credentials_and_a_signal_ends_the_prompt(acme, project, tmp_path):
    master, slave = os.openpty()
    on_terminal = [sys.executable, "-c", f"import os, sys; os.login_tty({slave}); os.execv(sys.argv[1], sys.argv[1:])"]
    with GitServer(tmp_path, login="ada:secret") as server, open(master, "r+b", buffering=0) as screen:
        project.configure(f"sources: [{{id: acme, repo: '{server.url('acme')}', core: [review]}}]")
        process = subprocess.Popen([*on_terminal, *command("sync", "--quiet")], cwd=project.path, pass_fds=[slave])
        os.close(slave)
        for prompt, answer in ((b"Username", b"ada\n"), (b"Password", b"secret\n"), (b"Username", b"")):
            shown = b""
            while prompt not in shown or not shown.endswith(b": "):
                shown += screen.read(1)
            screen.write(answer)
        process.terminate()
        shown = b""
        while b"interrupted" not in shown:
            shown += screen.read(1)
        assert process.wait(60) == 130


@not_root
@pytest.mark.parametrize("folder", [".", ".plugin-loom", ".claude/skills", "docs/.claude/skills", f"{PACKAGE}/skills"])
def test_a_read_only_folder_is_named_and_nothing_changes(acme, synced, folder):
    acme.commit({f"skills/{name}/SKILL.md": skill(name, "Second.") for name in ("review", "testing")}, tag="v2")
    (synced.path / folder).chmod(0o555)
    said = synced.fails("update", "acme", "--to", "v2")
    synced.ok("check")
    synced.ok("sync")
    (synced.path / folder).chmod(0o755)
    assert "Permission denied" in said and f"`{folder.removeprefix('.') and folder}" in said


@posix_only
def test_what_someone_made_read_only_inside_a_generated_skill_does_not_stop_an_update(acme, synced):
    acme.commit({"skills/review/notes/a.txt": "A"}, tag="v2")
    synced.ok("update", "acme", "--to", "v2")
    (synced.path / ".claude/skills/review/notes").chmod(0o555)
    synced.ok("update", "acme", "--to", "v1.0.0")
    assert not synced.exists(STAGING) and not synced.exists(".claude/skills/review/notes")


@pytest.mark.parametrize("file", [STATE, STAMP])
def test_damaged_local_state_is_written_anew_without_claiming_an_edit(synced, file):
    expected, text = files(synced), synced.read(file)
    for damage in [None, "", text[: len(text) // 2], b"\xff\0", "[]", "null", "[" * 100_000]:
        synced.write({file: damage})
        assert "warning" not in synced.ok("sync").err
        assert files(synced) == expected
        assert unchanged(synced.path.resolve(), ".")


@pytest.mark.parametrize("file", [STATE, STAMP])
def test_local_state_with_a_field_of_the_wrong_type_is_survived(synced, file):
    expected, document = files(synced), json.loads(synced.read(file))
    for field in document:
        for value in ([["\0"]], {"\0": {"../x": 1}}):
            synced.write({file: json.dumps(document | {field: value})})
            synced.ok("sync")
            assert files(synced) == expected, field


def test_lost_state_still_lets_a_dropped_skill_go_and_a_hand_written_one_stay(synced):
    synced.write({STATE: None})
    synced.use("core: [commits]\ncatalogs: {qa: [testing]}", "targets: [claude]")
    synced.ok("sync")
    assert synced.names(".claude/skills") == ["commits", "own"]
    assert not synced.exists(".plugin-loom/rescued")


def hostile_paths(outside):
    return ["../outside/review", (outside.path / "review").as_posix(), "link/review", "link/empty/x", ".git/hooks", "."]


@posix_only
def test_hostile_state_deletes_nothing_outside_the_targets(synced, outside):
    synced.write({"link": Link("../outside"), "src/main.py": "print()\n"})
    expected, kept = files(synced), (outside.snapshot(), synced.snapshot(".git"))
    paths = [*hostile_paths(outside), "src", "docs", "plugin-loom.yaml", ".plugin-loom/local-skills/x"]
    state = json.loads(synced.read(STATE))
    state["written"] |= {path: scan(synced.path / path) for path in paths}
    synced.write({STATE: json.dumps(state)})
    synced.ok("sync")
    assert (files(synced), (outside.snapshot(), synced.snapshot(".git"))) == (expected, kept)


@posix_only
@pytest.mark.parametrize("committed", ["false", "true"])
def test_hostile_targets_in_the_lock_delete_nothing(synced, outside, committed):
    synced.edit("plugin-loom.yaml", "targets:", f"commitTargets: {committed}\ntargets:")
    synced.write({"link": Link("../outside"), "src/review/SKILL.md": skill("review")})
    synced.ok("sync")
    expected, kept, lock = files(synced), (outside.snapshot(), synced.snapshot(".git")), synced.lock
    lock["targets"] = [*lock.get("targets", []), *hostile_paths(outside), "src/review", "docs", ".claude/skills/own"]
    synced.write({"plugin-loom.lock": json.dumps(lock)})
    synced.ok("sync")
    assert (files(synced), (outside.snapshot(), synced.snapshot(".git"))) == (expected, kept)


def test_hostile_file_paths_in_the_lock_create_nothing(synced, tmp_path):
    clone, lock = synced.clone(), synced.lock
    lock["skills"]["acme/review"]["files"] = {"../../../../escaped/file": "0" * 64}
    clone.write({"plugin-loom.lock": json.dumps(lock)})
    clone.fails("sync", "--offline")
    clone.ok("sync")
    assert not list(tmp_path.rglob("escaped"))


def leave_journal(project, moves, staged=(), inode=None):
    project.write({f"{STAGING}/.gitignore": "*\n"} | {f"{STAGING}/new-{n}": data for n, data in enumerate(staged)})
    inode = inode or (project.path / STAGING).stat().st_ino
    project.write({f"{STAGING}/journal.json": json.dumps({"inode": inode, "moves": moves})})


def move(project, path, staged=None, rescue=None):
    project.write({"staged": staged or ""})
    after = scan(project.path / "staged").digest()
    project.write({"staged": None})
    return [path, scan(project.path / path).digest(), staged and after, rescue, False]


def test_a_journal_counts_only_in_the_folder_that_it_was_written_in(synced):
    leave_journal(synced, [move(synced, "planted", "Text.")], ["Text."], inode=1)
    synced.ok("sync")
    assert not synced.exists("planted") and not synced.exists(STAGING)
    leave_journal(synced, [move(synced, "planted", "Text.")], ["Text."])
    synced.ok("sync")
    assert synced.read("planted") == "Text."


@posix_only
def test_a_hostile_journal_reaches_nothing_outside_the_project_or_in_its_repository(synced, outside):
    synced.write({"link": Link("../outside"), ".plugin-loom/rescued/earlier": "Saved.", "notes": "Mine."})
    expected, kept = files(synced), (outside.snapshot(), synced.snapshot(".git"))
    moves = [move(synced, path, staged) for path in hostile_paths(outside) for staged in (None, "Text.")]
    rescues = ["../outside/new", "link/new", ".plugin-loom/rescued/../../x", ".plugin-loom/rescued/earlier", "\0"]
    moves += [move(synced, "notes", None, rescue) for rescue in rescues]
    for hostile in [*moves, ["x" * 5000, "", None, None, False], [1, 2], None]:
        leave_journal(synced, [hostile], ["Text."])
        synced.ok("sync")
        assert (files(synced), (outside.snapshot(), synced.snapshot(".git"))) == (expected, kept), hostile


@posix_only
@pytest.mark.parametrize("path", [STAGING, f"{STAGING}/journal.json", f"{STAGING}/old-0", STATE, STAMP, PACKAGE])
def test_a_link_in_place_of_a_local_file_is_never_followed(acme, project, outside, path):
    project.use()
    project.write({path: Link(str(outside.path / ("file" if path.endswith("json") else ".")))})
    before = outside.snapshot()
    result = project.run("sync")
    assert outside.snapshot() == before
    assert result.code == 0 or "is a link" in result.err
