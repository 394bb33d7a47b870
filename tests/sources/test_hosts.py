"""Hosts that refuse or falter, the project's own git config, and who may be asked for a credential."""

import os
import subprocess

import pytest
from gitserver import GitServer
from kit import Executable, Project, command, needs_gits_shell, posix_only, skill

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.base.git import Git, git_program, make_repository
from plugin_loom.base.observer import Observer
from plugin_loom.sources import access, transport
from plugin_loom.sources.transport import Transport

NOTING_SSH = '#!/bin/sh\necho "$SSH_ASKPASS_REQUIRE $*" >> "$0.log"\nfor last; do :; done\nexec sh -c "$last"\n'


@pytest.fixture
def server(tmp_path, acme, monkeypatch):
    monkeypatch.setattr(transport, "PAUSES", (0, 0))
    with GitServer(tmp_path) as server:
        yield server


@pytest.fixture
def reach(tmp_path, project):
    """Lists a remote's refs as a command in `project` would, with an observer that has these attributes."""

    def reach(url, root=project.path, **attributes):
        observer = Observer()
        vars(observer).update(attributes)
        make_repository(tmp_path / "store")
        return Transport(Git(observer, root), url, "acme", tmp_path / "store", offline=False).list_refs()

    return reach


def use(project, repo, ref="v1.0.0"):
    project.configure(f"sources: [{{id: acme, repo: '{repo}', ref: '{ref}', core: [review]}}]")


def test_a_jgit_server_gives_a_commit_that_is_no_longer_a_tip(acme, project, server):
    pinned = acme.commit({"skills/review/SKILL.md": skill("review", "Pinned.")})
    acme.commit({"skills/review/SKILL.md": skill("review", "Later.")})
    server.jgit = True
    use(project, server.url("acme"), pinned)
    project.ok("sync")
    assert project.woven("review") == skill("review", "Pinned.")


@pytest.mark.parametrize("statuses", [[429, 503], [0, 502], [0, 0, 0, 0, 500]], ids=["refs", "a post", "a fetch"])
def test_a_busy_server_is_tried_again(project, server, statuses):
    use(project, server.url("acme"))
    server.statuses = list(statuses)
    project.ok("sync")
    assert (project.woven("review"), server.statuses) == (skill("review"), [])


@pytest.mark.parametrize(
    ("status", "tries", "hint"), [(503, 3, "try again later"), (403, 1, "credential helper"), (404, 1, "spelling")]
)
def test_a_lasting_error_gets_its_own_hint(project, server, status, tries, hint):
    use(project, server.url("acme"))
    server.statuses = [status] * 9
    assert hint in project.fails("sync")
    assert len(server.requests) == tries


def test_the_users_limit_on_a_slow_server_holds(project, server):
    project.git("config", "--global", "http.lowSpeedLimit", "123456")
    project.git("config", "--global", "http.lowSpeedTime", "1")
    use(project, server.url("acme"))
    server.fault = "stall"
    assert "Less than 123456 bytes/sec transferred the last 1 seconds" in project.fails("sync")


@pytest.mark.parametrize("password", ["secret", "it's=secret"])
def test_the_projects_insteadof_is_used_and_its_token_not_shown(project, server, reach, password):
    server.login = f"ada:{password}"
    project.git("config", f"url.{server.url().replace('//', f'//ada:{password}@')}.insteadOf", server.url("private/"))
    project.write({"deep/x": ""})
    commands = []
    assert "v1.0.0" in reach(server.url("private/acme"), project.path / "deep", running=commands.append)
    assert "secret" not in "".join(commands)


@needs_gits_shell
def test_the_projects_credential_helper_runs_from_the_top_of_its_checkout(project, server, reach):
    server.login = "ada:secret"
    project.write({".git/logins": server.url().replace("//", "//ada:secret@") + "\n"})
    project.git("config", "credential.helper", "store --file .git/logins")
    assert "v1.0.0" in reach(server.url("acme"))


def test_the_projects_proxy_is_used_unless_the_environment_overrules_it(project, server, reach, tmp_path, monkeypatch):
    with GitServer(tmp_path) as proxy:
        project.git("config", "http.proxy", proxy.url())
        assert "v1.0.0" in reach(server.url("acme"))
        assert proxy.requests and not server.requests
        proxy.reset()
        monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'http.proxy='")
        assert "v1.0.0" in reach(server.url("acme"))
        assert server.requests and not proxy.requests


@needs_gits_shell
def test_the_token_that_checked_the_project_out_is_not_sent(project, server, reach, home):
    server.login = "ada:secret"
    (home / ".git-credentials").write_text(server.url().replace("//", "//ada:secret@") + "\n")
    project.git("config", "--global", "credential.helper", "store")
    project.git("config", f"http.{server.url()}.extraHeader", "Authorization: Basic b3RoZXI=")
    assert "v1.0.0" in reach(server.url("acme"))


def test_committed_files_that_look_like_a_repository_are_not_its_config(project, server, reach):
    make_repository(project.path / "inner")
    project.git("config", "--file", "inner/config", f"url.{server.url('missing')}.insteadOf", server.url("acme"))
    assert "v1.0.0" in reach(server.url("acme"), project.path / "inner")


@pytest.mark.parametrize("files", [{}, {".git": "gitdir: ../gone\n"}], ids=["no git", "a worktree cut off"])
def test_a_project_outside_git_reaches_its_sources(tmp_path, server, reach, files):
    plain = Project(tmp_path / "plain", init=False)
    plain.write(files)
    assert "v1.0.0" in reach(server.url("acme"), plain.path)


@posix_only
@pytest.mark.parametrize("way", ["GIT_ASKPASS", "SSH_ASKPASS", "core.askPass"])
def test_an_askpass_program_answers_unless_prompts_are_forbidden(project, server, reach, monkeypatch, way):
    server.login = "ada:ada"
    project.write({"ask": Executable('#!/bin/sh\ntouch "$0.ran"\necho ada\n')})
    if way.isupper():
        monkeypatch.setenv(way, str(project.path / "ask"))
    else:
        project.git("config", way, str(project.path / "ask"))
    with pytest.raises(PluginLoomError) as failed:
        reach(server.url("acme"), can_prompt=True, forbids_prompts=True)
    assert (failed.value.code, project.exists("ask.ran"), len(server.requests)) == ("fetch-credentials", False, 1)
    assert "v1.0.0" in reach(server.url("acme"))


@posix_only
def test_the_projects_ssh_command_is_used_and_told_not_to_ask(acme, project, reach):
    project.write({"my-ssh": Executable(NOTING_SSH)})
    project.git("config", "core.sshCommand", "./my-ssh")
    project.git("config", "ssh.variant", "simple")
    assert "v1.0.0" in reach(f"git@127.0.0.1:{acme.path}", forbids_prompts=True)
    assert project.read("my-ssh.log").startswith("never git@127.0.0.1 ")


@posix_only
@pytest.mark.parametrize(("name", "option"), [("ssh", "-o BatchMode=yes"), ("plink.exe", "-batch")])
@pytest.mark.parametrize("way", ["GIT_SSH", "GIT_SSH_COMMAND", "core.sshCommand"])
def test_behind_a_hidden_console_ssh_fails_at_once_and_then_gets_the_terminal(
    acme, project, reach, monkeypatch, name, option, way
):
    monkeypatch.setattr(access, "HIDDEN_CONSOLE", True)
    refusal = f'case "$*" in *"{option}"*) echo "Host key verification failed." >&2; exit 255;; esac\nfor last'
    project.write({f"my tools/{name}": Executable(NOTING_SSH.replace("for last", refusal))})
    program = project.path / "my tools" / name
    if way.isupper():
        monkeypatch.setenv(way, str(program) if way == "GIT_SSH" else f'"{program}" -4')
    else:
        project.git("config", way, f"'{program}' -4")
    with pytest.raises(PluginLoomError, match="needs credentials"):
        reach(f"git@127.0.0.1:{acme.path}")
    assert "v1.0.0" in reach(f"git@127.0.0.1:{acme.path}", can_prompt=True)
    assert [option in line for line in project.read(f"my tools/{name}.log").splitlines()] == [True, True, False]


@posix_only
def test_a_git_in_the_current_folder_is_never_run(acme, project, monkeypatch):
    real = git_program()
    project.write({"git": Executable('#!/bin/sh\ntouch "$0.ran"\nexit 1\n')})
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", os.environ["PATH"]]))
    assert git_program() == real
    done = subprocess.run(command("add", "../acme", "--list"), capture_output=True)
    assert (done.returncode, b"review" in done.stdout, project.exists("git.ran")) == (0, True, False)


@posix_only
def test_json_runs_no_askpass_program(project, server, monkeypatch):
    server.login = "ada:ada"
    project.write({"ask": Executable('#!/bin/sh\ntouch "$0.ran"\necho ada\n')})
    monkeypatch.setenv("GIT_ASKPASS", str(project.path / "ask"))
    use(project, server.url("acme"))
    assert [problem["code"] for problem in project.run("sync", "--json").json["problems"]] == ["fetch-credentials"]
    assert not project.exists("ask.ran")
    project.ok("sync")
