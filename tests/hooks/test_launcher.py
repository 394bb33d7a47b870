"""A guard is never off by accident, an old entry runs no new hook, and nobody is locked out."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hook_kit import (
    CLIENTS,
    LOCAL,
    LOG,
    REFUSE,
    TARGETS,
    Caller,
    commands,
    effect,
    hook,
    install,
    logged,
    only_programs,
    plugin_with,
    shell,
)
from kit import Executable, Repo, posix_only

pytestmark = posix_only
LS = shell("claude", "ls")
GUARD = hook(f"{LOG}; {REFUSE}")
STOPPED = dict.fromkeys(CLIENTS, "refuses") | dict.fromkeys(("claude", "copilot", "vscode"), "asks")


@pytest.fixture
def without_us(tmp_path):
    return only_programs(tmp_path / "bin", "python3")


def pulled(acme, project, *hooks):
    """Return a synced clone that has then pulled a change of the hooks."""
    clone = project.clone()
    clone.ok("sync")
    acme.commit(plugin_with(*hooks))
    project.ok("update", "--yes")
    project.commit()
    clone.git("pull", "-q")
    return clone


@pytest.mark.parametrize("client", CLIENTS)
def test_a_new_clone_is_repaired_and_no_tracked_file_changes(acme, project, home, client):
    clone = install(acme, project, GUARD).clone()
    assert Caller(clone, client).effect(shell(client, "ls")) == "refuses"
    assert len(logged(home)) == 1
    assert clone.git("status", "--porcelain") == ""
    assert clone.read(LOCAL) == project.read(LOCAL)
    assert clone.codes() == project.codes()
    assert "rescued" not in clone.problems("sync")


def test_a_repair_writes_only_what_hooks_and_servers_need(acme, project):
    clone = install(acme, project, GUARD, source='core: ["hooks:kit", review]').clone()
    clone.ok("restore")
    assert clone.exists(".plugin-loom/plugins/acme")
    assert not clone.exists(".agents") and not clone.exists(".plugin-loom/effective")


def test_hooks_that_start_at_once_cause_one_repair(acme, project, home):
    counting = hook(f'ls -di "$CLAUDE_PLUGIN_ROOT/../../../.launch" >> "$HOME/inodes"; {REFUSE}')
    clone = install(acme, project, *[counting] * 4).clone()
    caller = Caller(clone, "claude")
    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(lambda command: caller.run(command, caller.input(LS)), commands(clone, "claude")))
    assert [one.stderr for one in done] == ["no-way\n"] * 4
    assert len(set((home / "inodes").read_text().splitlines())) == 1
    assert clone.ok("restore", "--json").json["writes"] == []


def test_a_repair_is_ended_when_its_time_is_up(acme, project, tmp_path):
    """Here `sleep` returns at once, and plugin-loom never does."""
    clone = install(acme, project, hook("true")).clone()
    programs = {"sleep": "exit 0", "plugin-loom": f"exec {shutil.which('sleep')} 600"}
    Repo(tmp_path / "bin", init=False).write(
        {name: Executable(f"#!/bin/sh\n{line}\n") for name, line in programs.items()}
    )
    assert Caller(clone, "claude", PATH=only_programs(tmp_path / "bin")).effect(LS) == "asks"


def test_a_hooks_own_timeout_does_not_cover_the_repair(acme, project):
    install(acme, project, hook(REFUSE, timeout=2.5))
    assert project.json(".codex/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] == 73
    assert project.json(".gemini/settings.json")["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"] == 73000
    assert project.json(LOCAL)["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] == 73


def test_committed_targets_need_no_plugin_loom(acme, project, without_us):
    clone = install(acme, project, GUARD, rest=f"{TARGETS}\ncommitTargets: true").clone()
    assert {Caller(clone, name, PATH=without_us).effect(shell(name, "ls")) for name in CLIENTS} == {"refuses"}
    assert clone.git("status", "--porcelain") == ""


def test_a_guard_that_cannot_run_stops_the_call_and_says_what_to_do(acme, project, without_us):
    clone = install(acme, project, hook("true")).clone()
    done = {name: Caller(clone, name, PATH=without_us).call(shell(name, "ls")) for name in CLIENTS}
    assert {name: effect(name, one) for name, one in done.items()} == STOPPED
    for one in done.values():
        assert "plugin-loom sync" in one.stdout + one.stderr
        assert "PLUGIN_LOOM_HOOKS=optional" in one.stdout + one.stderr


@pytest.mark.parametrize("python", [None, "exit 9", "exit 0"])
def test_a_guard_stops_the_call_without_a_python_that_works(acme, project, tmp_path, python):
    path = only_programs(tmp_path / "bin")
    if python:
        (tmp_path / "bin/python3").write_text(f"#!/bin/sh\n{python}\n")
        (tmp_path / "bin/python3").chmod(0o755)
    done = Caller(install(acme, project, hook("true")), "codex", PATH=path).call(LS)
    assert effect("codex", done) == "refuses" and "Python 3.9" in done.stderr


@pytest.mark.parametrize("way", ["other event", "source", "variable"])
def test_what_is_no_guard_says_that_it_cannot_run_and_blocks_nothing(acme, project, without_us, way):
    event = "Stop" if way == "other event" else "PreToolUse"
    source = 'core: ["hooks:kit"]' + ("\noptionalHooks: true" if way == "source" else "")
    clone = install(acme, project, hook(REFUSE, event), source=source).clone()
    env = {"PLUGIN_LOOM_HOOKS": "optional"} if way == "variable" else {}
    for client in ("claude", "codex", "gemini"):
        done = Caller(clone, client, PATH=without_us, **env).call(shell(client, "ls"), event)
        assert done.returncode == 0
        assert list(json.loads(done.stdout)) == ["systemMessage"]


def test_after_a_pull_the_new_entry_runs_the_new_hook_and_the_old_one_neither(acme, project, home):
    (old,) = commands(install(acme, project, hook(LOG)), "claude")
    clone = pulled(acme, project, GUARD)
    caller = Caller(clone, "claude")
    done = caller.run(old, caller.input(LS))
    assert effect("claude", done) == "asks" and "restart the client" in done.stdout
    assert logged(home) == []
    assert commands(clone, "claude", file=LOCAL) == commands(clone, "claude") != [old]
    assert caller.effect(LS) == "refuses"
    assert "rescued" not in clone.problems("sync")


def test_a_change_to_a_script_alone_changes_the_entry(acme, project):
    before = commands(install(acme, project, GUARD), "codex")
    acme.commit({"plugins/kit/log.sh": "#!/bin/sh\n"})
    project.ok("update", "--yes")
    assert commands(project, "codex") != before


def test_a_repair_leaves_a_hand_edit_where_it_is(acme, project):
    clone = pulled(acme, install(acme, project, hook(LOG)), GUARD)
    clone.write({".plugin-loom/plugins/acme/plugins/kit/log.sh": "mine"})
    assert Caller(clone, "claude").effect(LS) == "asks"
    assert clone.read(".plugin-loom/plugins/acme/plugins/kit/log.sh") == "mine"
    assert not clone.exists(".plugin-loom/rescued")


@pytest.mark.parametrize("keeps_launcher", [True, False])
def test_an_entry_left_over_from_another_branch_blocks_nothing(acme, project, home, keeps_launcher):
    if keeps_launcher:
        install(acme, project, hook("true", "Stop"))
    project.commit(tag="before")
    acme.commit(plugin_with(GUARD), tag="guarded")
    project.use_newest('core: ["hooks:kit"]', TARGETS, ref="guarded")
    project.ok("sync")
    project.commit()
    project.git("checkout", "-q", "before")
    caller = Caller(project, "claude")
    done = caller.run(commands(project, "claude", file=LOCAL)[0], caller.input(LS))
    assert (done.returncode, done.stdout, logged(home)) == (0, "", [])


def test_a_broken_config_and_conflicts_do_not_affect_a_hook_whose_files_are_there(acme, project, home):
    install(acme, project, hook(LOG, matcher=""))
    ours = project.read(".plugin-loom/run.list")
    conflict = f"<<<<<<< ours\n{ours}=======\nkit.pre-1 0123456789 guard\n>>>>>>> theirs\n"
    project.write({"plugin-loom.yaml": "[", "plugin-loom.lock": "<<<<<<<", ".plugin-loom/run.list": conflict})
    assert {Caller(project, name).effect(shell(name, "ls")) for name in CLIENTS} == {"runs"}
    assert len(logged(home)) == len(CLIENTS)


@pytest.mark.parametrize("shell_is_in", ["nested", ".."])
def test_a_guard_holds_wherever_claudes_shell_has_gone(acme, project, shell_is_in):
    install(acme, project, hook("pwd >&2; exit 2"))
    shutil.copytree(project.path / ".plugin-loom", project.path / "nested/.plugin-loom")
    project.write({"nested/.plugin-loom/run.list": ""})
    caller = Caller(project, "claude")
    caller.cwd = (project.path / shell_is_in).resolve()
    done = caller.call(LS)
    assert (done.returncode, done.stderr) == (2, f"{caller.cwd}\n")


def test_a_guard_holds_in_a_client_that_starts_in_a_nested_project(acme, project):
    install(acme, project, GUARD)
    shutil.copytree(project.path / ".plugin-loom", project.path / "nested/.plugin-loom")
    project.write({"nested/.plugin-loom/run.list": "kit.pre-1 0123456789 guard\n"})
    assert {Caller(project, name, "nested").effect(LS) for name in ("claude", "codex")} == {"refuses"}


def test_a_project_without_git_has_its_guard(acme, project):
    shutil.rmtree(project.path / ".git")
    project.write({"below/x": ""})
    assert Caller(install(acme, project, GUARD), "codex", "below").effect(LS) == "refuses"


def test_the_launcher_survives_a_checkout_with_crlf(acme, project):
    clone = install(acme, project, GUARD).clone("crlf", "-c", "core.autocrlf=true")
    assert Caller(clone, "codex").effect(LS) == "refuses"
    clone.ok("sync")
    assert clone.git("status", "--porcelain") == ""


@pytest.mark.parametrize("path", [".plugin-loom/run", ".plugin-loom/run.list", ".opencode/plugins/plugin-loom.js"])
def test_check_reports_an_edit_of_the_launcher_and_sync_saves_it(acme, project, path):
    original = install(acme, project, GUARD).read(path)
    project.write({path: f"exit 0\n{original}"})
    clone = project.clone()
    assert "output-edited" in clone.codes()
    assert "rescued" in clone.problems("sync")
    assert clone.read(path) == original
    (saved,) = (clone.path / ".plugin-loom/rescued").glob("[!.]*")
    assert saved.read_text().startswith("exit 0")


def test_check_reports_a_launcher_that_was_not_committed_or_that_git_ignores(acme, project):
    install(acme, project, GUARD, rest="targets: [copilot]").write({".gitignore": "run.list\n"})
    assert project.codes() == ["ignored-file"]
    clone = project.clone()
    assert Caller(clone, "claude").effect(LS) == "asks"
    project.write({".gitignore": None, ".plugin-loom/run": None})
    assert project.codes() == ["output-stale"]


def test_a_repair_updates_a_clients_file_that_the_team_has_git_ignore(acme, project):
    project.write({".gitignore": ".codex/\n"})
    clone = pulled(acme, install(acme, project, hook(LOG)), GUARD)
    assert "restart the client" in Caller(clone, "codex").call(LS).stderr
    assert "no-way" in Caller(clone, "codex").call(LS).stdout


def test_a_committed_adapter_is_rescued_only_if_a_person_edited_it(acme, project):
    clone = pulled(acme, install(acme, project, hook(LOG), rest=f"{TARGETS}\ncommitTargets: true"), GUARD)
    assert Caller(clone, "codex").effect(LS) == "refuses"
    acme.commit(plugin_with(hook("true")))
    assert "rescued" not in clone.problems("update", "--yes")
    clone.write({".plugin-loom/plugins/.launch/adapter/main.py": "# Mine.\n"})
    assert "rescued" in clone.problems("sync")
