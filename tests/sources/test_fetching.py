"""Servers of every kind and temper, and the user's own git set-up."""

import os
import random
import shutil
import socket
import subprocess
import sys
import threading

import pytest
from gitserver import GitServer
from kit import Executable, Project, Repo, command, needs_gits_shell, posix_only, skill, skills

from plugin_loom.sources import transport

CACHE = ".plugin-loom/cache"


@pytest.fixture
def server(tmp_path):
    with GitServer(tmp_path) as server:
        yield server


def use(project, repo, ref="v1.0.0", core="review"):
    project.configure(f"sources: [{{id: acme, repo: '{repo}', ref: '{ref}', core: [{core}]}}]")


def configure_git(home, text):
    with (home / ".gitconfig").open("a") as file:
        file.write(text + "\n")


def test_requests_and_processes_do_not_grow_with_skills_or_files(tmp_path, server):
    names, costs = [f"skill-{number}" for number in range(100)], []
    Repo(tmp_path / "acme").commit(skills(*names) | {f"skills/{n}/notes.txt": n for n in names}, tag="v1.0.0")
    for chosen in (names[:1], names):
        use(project := Project(tmp_path / f"project-{len(chosen)}"), server.url("acme"), core=", ".join(chosen))
        server.reset()
        costs.append((project.ok("sync", "--verbose").err.count("+ git"), len(server.requests), server.packs))
    assert costs[0] == costs[1]
    assert costs[0][1] <= 8 and costs[0][2] == 2


def test_sources_are_fetched_side_by_side(tmp_path, project, server):
    names = ("one", "two", "three")
    for name in names:
        Repo(tmp_path / name).commit(skills(name), tag="v1")
    entries = [f"{{id: {name}, repo: '{server.url(name)}', ref: v1, core: [{name}]}}" for name in names]
    project.configure(f"sources: [{', '.join(entries)}]")
    server.together = threading.Barrier(len(names), timeout=20)
    project.ok("sync")
    assert server.packs == 6
    assert not server.together.broken


def test_a_pin_in_the_cache_costs_no_request(acme, project, server):
    use(project, server.url("acme"), ref="main")
    project.ok("sync")
    shutil.rmtree(project.path / ".plugin-loom/effective")
    server.reset()
    for arguments in (["check"], ["list", "--effective"], ["diff"], ["sync"], ["sync"]):
        project.ok(*arguments)
    assert server.requests == []


def test_files_that_are_not_selected_are_not_transferred(acme, project, server):
    acme.commit({"skills/testing/big.bin": random.Random(0).randbytes(2_000_000)}, tag="v1.0.0")
    use(project, server.url("acme"))
    project.ok("sync")
    assert server.sent < 20_000


def test_offline_never_asks_the_server(acme, project, server):
    use(project, server.url("acme"))
    assert "run it without `--offline`" in project.fails("sync", "--offline")
    assert server.requests == []


@pytest.mark.parametrize(
    "kind",
    [
        {"filters": False},
        {"protocol": 0},
        {"protocol": 0, "any_object": False},
        {"protocol": 0, "any_object": False, "filters": False},
        {"dumb": True},
    ],
    ids=["no filters", "v0", "v0 takes the filter and refuses the blobs", "v0 gives only tips", "static files"],
)
def test_a_limited_server_gives_a_tag_and_a_commit_that_is_no_longer_a_tip(acme, project, tmp_path, kind):
    acme.git("tag", "-af", "-m", "Release", "v1.0.0")
    acme.commit({"skills/review/SKILL.md": skill("review", "Pinned.")})
    acme.git("update-server-info")
    with GitServer(tmp_path, **kind) as server:
        use(project, server.url("acme/.git"))
        project.ok("sync")
        assert project.woven("review") == skill("review")
        project.ok("update", "acme", "--to", "main")
        acme.commit({"skills/review/SKILL.md": skill("review", "Later.")})
        acme.git("update-server-info")
        (clone := project.clone()).ok("sync", "--locked")
        assert clone.woven("review") == skill("review", "Pinned.")
        blob = acme.git("rev-parse", "HEAD~:skills/review/SKILL.md")
        for loose in clone.path.glob(f"{CACHE}/git/*/objects/{blob[:2]}/{blob[2:]}"):
            loose.unlink()
        clone.ok("check")


@pytest.mark.parametrize("spare", [0, 1], ids=["trees", "blobs"])
def test_a_server_that_drops_mid_pack_fails_cleanly_and_what_came_whole_is_kept(acme, project, server, spare):
    use(project, server.url("acme"))
    server.fault, server.spare = "drop", spare
    said = project.fails("sync")
    assert f"source `acme` could not be fetched from {server.url('acme')}" in said and "disk" not in said
    assert server.packs == spare + 1
    server.fault = None
    server.reset()
    project.ok("sync")
    assert (project.woven("review"), server.packs) == (skill("review"), 2 - spare)


def test_a_stalled_http_server_is_given_up_on(acme, project, server, monkeypatch):
    monkeypatch.setenv("GIT_HTTP_LOW_SPEED_TIME", "1")
    monkeypatch.setenv("GIT_HTTP_LOW_SPEED_LIMIT", "100000")
    use(project, server.url("acme"))
    server.fault = "stall"
    assert "too slow" in project.fails("sync")


def test_a_silent_server_of_another_protocol_is_given_up_on(project, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use(project, f"git://127.0.0.1:{silent.getsockname()[1]}/acme")
        assert "no answer for 0.3 seconds" in project.fails("sync")


def test_a_server_that_is_down_or_lacks_the_repository_is_named_with_what_git_said(project, server):
    use(project, server.url("missing"))
    assert "not found" in project.fails("sync")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        use(project, url := f"http://127.0.0.1:{closed.getsockname()[1]}/acme")
        assert f"could not be fetched from {url}\n  at plugin-loom.yaml:2\n" in project.fails("sync")


def test_without_a_terminal_a_missing_credential_fails_at_once(acme, project, server):
    use(project, server.url("acme"))
    server.login = "ada:secret"
    assert "source `acme` needs credentials" in project.fails("sync")
    assert len(server.requests) == 1


@needs_gits_shell
def test_a_credential_helper_is_used(acme, project, server, home):
    (home / ".git-credentials").write_text(server.url().replace("//", "//ada:secret@") + "\n")
    configure_git(home, "[credential]\nhelper = store")
    use(project, server.url("acme"))
    server.login = "ada:secret"
    project.ok("sync")
    assert project.woven("review") == skill("review")


def test_a_token_from_insteadof_is_used_but_never_shown_or_stored(acme, project, server, home):
    with_token = server.url().replace("//", "//ada:secret@")
    configure_git(home, f'[url "{with_token}"]\ninsteadOf = {server.url("private/")}')
    use(project, server.url("private/acme"))
    server.login = "ada:other"
    assert "secret" not in project.fails("sync", "--verbose")
    server.login = "ada:secret"
    assert "secret" not in project.ok("sync", "--verbose").err
    assert project.lock["sources"]["acme"]["repo"] == server.url("private/acme")
    assert not [file for file in project.path.rglob("*") if file.is_file() and b"secret@" in file.read_bytes()]


@pytest.mark.parametrize("way", ["count", "parameters"])
def test_config_from_the_environment_is_used(acme, project, server, monkeypatch, way):
    key, short = f"url.{server.url()}.insteadOf", server.url("short/")
    variables = {"COUNT": "1", "KEY_0": key, "VALUE_0": short} if way == "count" else {"PARAMETERS": f"'{key}={short}'"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    if way == "count" and short not in project.git("config", "--list"):
        pytest.skip("git reads these variables from 2.31 on")
    use(project, f"{short}acme")
    project.ok("sync")
    assert project.woven("review") == skill("review")


@posix_only
def test_the_users_ssh_command_is_used(acme, project, tmp_path, monkeypatch):
    acme.write({"../ssh": Executable('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')})
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    use(project, f"git@127.0.0.1:{acme.path}")
    project.ok("sync")
    assert project.woven("review") == skill("review")


@pytest.mark.parametrize(
    "setting",
    [
        '[remote "origin"]\nurl = elsewhere\nfetch = +refs/pull/*:refs/pull/*',
        "[transfer]\nfsckObjects = true\nunpackLimit = 1000",
        "[core]\nautocrlf = true\nabbrev = 5\n[color]\nui = always\n[safe]\nbareRepository = explicit",
        "[fetch]\nprune = true\npruneTags = true\nwriteCommitGraph = true\n[pack]\nwriteReverseIndex = true",
    ],
)
def test_the_users_config_does_not_change_the_result(acme, project, server, home, setting):
    acme.commit({".gitmodules": "", "skills/review/bare.txt": "no line end"}, tag="v1.0.0")
    configure_git(home, setting)
    use(project, server.url("acme"))
    project.ok("sync")
    assert (project.woven("review"), project.woven("review", "bare.txt")) == (skill("review"), "no line end")


@posix_only
def test_a_hook_in_a_linked_worktree_leaves_the_users_repository_alone(acme, project, tmp_path):
    project.use(ref=acme.git("rev-parse", "--short", "HEAD"))
    project.commit()
    project.git("worktree", "add", "-q", "../linked")
    hook = f'#!/bin/sh\ntest -n "$GIT_DIR" && exec "{sys.executable}" -m plugin_loom sync\n'
    project.write({".git/hooks/pre-commit": Executable(hook)})
    config = project.read(".git/config")
    (linked := Project(tmp_path / "linked", init=False)).commit()
    assert linked.woven("review") == skill("review")
    assert linked.git("status", "--porcelain") == "?? plugin-loom.lock"
    assert project.read(".git/config") == config
    assert not project.exists(".git/shallow") and not project.names(".git/objects/pack")


def test_no_variable_that_names_a_repository_reaches_the_cache(acme, project, tmp_path, monkeypatch):
    project.use()
    names = {*project.git("rev-parse", "--local-env-vars").split()} - {"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"}
    decoy = Repo(tmp_path / "decoy")
    before = decoy.snapshot(".git")
    for name in names - {"GIT_IMPLICIT_WORK_TREE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_PREFIX"}:
        monkeypatch.setenv(name, str(decoy.path / ".git"))
    environment = dict(os.environ)
    project.ok("sync")
    assert (project.woven("review"), decoy.snapshot(".git"), os.environ) == (skill("review"), before, environment)


def test_a_project_path_with_odd_characters_works(acme, tmp_path):
    (project := Project(tmp_path / "$HOME %PATH% é [x];")).use()
    project.ok("sync")
    assert project.woven("review") == skill("review")


@pytest.mark.parametrize("arguments", [["sync"], ["add", "../acme", "--list"]])
def test_missing_git_is_an_error_with_a_hint(acme, project, home, arguments):
    project.use()
    done = subprocess.run(
        command(*arguments), cwd=project.path, env=os.environ | {"PATH": str(home)}, capture_output=True
    )
    assert done.returncode == 1
    assert b"git was not found on PATH" in done.stderr and b"Traceback" not in done.stderr
