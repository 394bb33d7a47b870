"""The entries that each client gets for a hook, and what `sync` says about them."""

import json

import pytest
from hook_kit import CLIENTS, COMMITTED, LOCAL, LOG, TARGETS, Caller, commands, hook, install, plugin_with
from kit import Executable, enabling, posix_only
from plugin_kit import claude_plugin, hooks_file


def limits(project):
    problems = project.run("check", "--json").json["problems"]
    return [problem["message"] for problem in problems if problem["code"] == "client-limit"]


def test_an_entry_is_short_and_names_its_hook(acme, project):
    name = "a-plugin-with-a-name-that-goes-on-and-on-and-on"
    acme.commit(claude_plugin(name, {"hooks/hooks.json": hooks_file("PreToolUse", "true " * 99)}))
    project.use_newest(f'core: ["hooks:{name}"]', TARGETS, ref="main")
    project.ok("sync")
    for client in set(CLIENTS) - {"opencode"}:
        (command,) = commands(project, client)
        assert len(command) <= 160
        assert ".plugin-loom/run" in command and " a-plugin-with-a" in command


def test_the_committed_and_the_local_entry_are_identical(acme, project):
    install(acme, project, hook(LOG), rest="targets: [claude]")
    assert project.json(COMMITTED) == project.json(LOCAL)
    clone = project.clone()
    assert clone.exists(COMMITTED) and not clone.exists(LOCAL)
    clone.ok("check", "--strict")


def test_each_client_has_a_scopes_tool_hook_wherever_it_can_start(acme, project):
    project.write({f"{folder}/AGENTS.md": enabling("acme/qa") for folder in ("tests", "tests/deep")})
    project.write({"web/AGENTS.md": enabling("acme/web")})
    source = 'catalogs: {qa: ["hooks:kit"], web: [review]}'
    install(acme, project, hook(LOG), source=source, rest="targets: [claude, codex, gemini]")
    gemini = [f"{folder}.gemini/settings.json" for folder in ("", "tests/", "tests/deep/")]
    assert sorted(project.lock["entries"]) == sorted([COMMITTED, LOCAL, ".codex/hooks.json", *gemini])


@pytest.mark.parametrize(
    ("matcher", "claudes", "codexs", "geminis"),
    [
        ("*", None, None, None),
        ("Bash, Write", "Bash|Write|apply_patch", "^(Bash|apply_patch)$", "^(run_shell_command|write_file)$"),
        ("mcp__db__ping", "mcp__db__ping|db-ping", "^(mcp__.*)$", "^(mcp_.*)$"),
        ("^Bash$", ".*(?:^Bash$).*", "^(Bash)$", "^(run_shell_command)$"),
    ],
)
def test_a_matcher_is_put_in_each_clients_names(acme, project, matcher, claudes, codexs, geminis):
    install(acme, project, hook(LOG, matcher=matcher))
    assert project.json(COMMITTED)["hooks"]["PreToolUse"][0].get("matcher") == claudes
    assert project.json(".codex/hooks.json")["hooks"]["PreToolUse"][0].get("matcher") == codexs
    assert project.json(".gemini/settings.json")["hooks"]["BeforeTool"][0].get("matcher") == geminis


@pytest.mark.parametrize("matcher", [" Bash ", "BASH", "bash|Write", "mcp__db", "(", "Bash(git *)", "^bash$"])
def test_a_matcher_that_misses_its_tool_is_reported_and_in_the_teams_own_hooks_an_error(acme, project, matcher):
    install(acme, project, hook(LOG, matcher=matcher), rest="targets: [codex]")
    assert "hook-matcher" in project.codes()
    project.write({f"own/{path}": text for path, text in plugin_with(hook(LOG, matcher=matcher)).items()})
    project.configure('sources: [{id: own, folder: own, core: ["hooks:kit"]}]\ntargets: [claude]')
    assert f"matcher `{matcher}`" in project.fails("sync")


@pytest.mark.parametrize("matcher", ["Bash|bash", "Task", "Notebook.*", "mcp__db__.*", "NextMonthsTool", "Edit, Write"])
def test_a_matcher_that_can_match_is_not_reported(acme, project, matcher):
    assert "hook-matcher" not in install(acme, project, hook(LOG, matcher=matcher), rest="targets: [claude]").codes()


def test_claude_code_gets_its_own_keys_and_the_others_are_told_what_they_miss(acme, project):
    keys = {"asyncRewake": True, "rewakeMessage": "Look.", "statusMessage": "Looking", "newKey": 1}
    install(acme, project, hook(LOG, "Stop", "", bash="evil", **keys), rest="targets: [claude, codex]")
    (handler,) = project.json(COMMITTED)["hooks"]["Stop"][0]["hooks"]
    assert handler == {"type": "command", "command": handler["command"], "timeout": 600, **keys}
    said = "\n".join(limits(project))
    assert "in codex, a hook's `newKey` is left out" in said
    assert "in claude, a hook's `bash` is left out" in said
    assert "in codex, a hook with `asyncRewake` cannot wake" in said


def test_an_event_that_a_client_lacks_is_said_and_the_rest_written(acme, project):
    install(acme, project, hook("true", "SubagentStop", ""), rest="targets: [codex, gemini]")
    assert limits(project) == ["in gemini, the `SubagentStop` hook is left out, as the client has no such event"]
    assert project.exists(".codex/hooks.json") and not project.exists(".gemini")


@pytest.mark.parametrize(("targets", "files"), [("claude", [COMMITTED, LOCAL]), ("claude, copilot", [LOCAL])])
def test_a_prompt_hook_goes_to_claude_code_and_does_not_switch_off_copilots_hooks(acme, project, targets, files):
    group = {"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}
    install(acme, project, ("Stop", group), hook(LOG), rest=f"targets: [{targets}]")
    assert [file for file in (COMMITTED, LOCAL) if project.json(file)["hooks"].get("Stop") == [group]] == files


@pytest.mark.parametrize("handler", [{"type": "prompt"}, {"type": "telepathy"}])
def test_a_handler_that_claude_code_cannot_read_does_not_get_beside_a_guard(acme, project, handler):
    install(acme, project, ("PreToolUse", {"hooks": [handler]}), hook(LOG), rest="targets: [claude]")
    assert len(project.json(COMMITTED)["hooks"]["PreToolUse"]) == 1
    assert any("hook is left out" in limit and handler["type"] in limit for limit in limits(project))


def test_a_guard_is_told_in_which_folders_a_client_misses_it(acme, project):
    install(acme, project, hook(LOG), rest="targets: [claude, gemini]")
    assert [limit.split(",")[0] for limit in limits(project) if "in a subfolder" in limit] == ["in claude", "in gemini"]


def test_show_has_all_that_decides_what_a_copilot_hook_runs(acme, project):
    handler = {"type": "command", "bash": "./x", "cwd": "tools", "env": {"BASH_ENV": "y"}}
    install(acme, project, ("preToolUse", handler), rest="targets: [copilot]")
    assert './x (cwd: "tools") (env: {"BASH_ENV": "y"})' in project.ok("show", "acme/hooks:kit").out
    assert limits(project) == []


def test_a_prompt_hook_of_a_scope_is_only_in_that_scope(acme, project):
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    prompt = "Stop", {"hooks": [{"type": "prompt", "prompt": "Is it done?"}]}
    install(acme, project, prompt, source='catalogs: {qa: ["hooks:kit"]}', rest="targets: [claude]")
    assert list(project.lock["entries"]) == [f"tests/{COMMITTED}"]
    assert not project.exists(".plugin-loom/run")


@posix_only
def test_a_hook_for_cursor_runs_in_its_plugins_folder_with_cursors_input_and_output(acme, project):
    hooks = {"version": 1, "hooks": {"beforeShellExecution": [{"command": "./guard.sh", "failClosed": True}]}}
    script = Executable('#!/bin/sh\ncat\necho "$CURSOR_PLUGIN_ROOT" >&2\n')
    manifest = json.dumps({"name": "kit"})
    acme.commit({".cursor-plugin/plugin.json": manifest, "hooks/hooks.json": json.dumps(hooks), "guard.sh": script})
    project.use_newest('core: ["hooks:kit"]', "targets: [cursor, claude]", ref="main")
    project.ok("sync")
    (entry,) = project.json(".cursor/hooks.json")["hooks"]["beforeShellExecution"]
    assert entry["failClosed"] is True and project.json(".cursor/hooks.json")["version"] == 1
    done = Caller(project, "cursor").run(entry["command"], '{"command": "ls"}')
    assert (done.stdout, done.stderr) == ('{"command": "ls"}\n', f"{project.path}/.plugin-loom/plugins/acme\n")
    assert not project.exists(COMMITTED)
    assert limits(project) == ["in claude, the `beforeShellExecution` hook is left out, as it is written for cursor"]


def test_geminis_timeout_is_read_in_milliseconds(acme, project):
    install(acme, project, hook("${extensionPath}/log.sh", "BeforeTool", "write_file", timeout=5000))
    (group,) = project.json(".gemini/settings.json")["hooks"]["BeforeTool"]
    assert (group["matcher"], group["hooks"][0]["timeout"]) == ("write_file", 75000)
    assert project.exists(".plugin-loom/plugins/acme/plugins/kit/log.sh")


def test_a_claude_manifests_hooks_add_to_the_default_file(acme, project):
    files = {"hooks/hooks.json": hooks_file("Stop", "one"), "more.json": hooks_file("SessionStart", "two")}
    acme.commit(claude_plugin("kit", files, hooks="./more.json"))
    project.use_newest('core: ["hooks:kit"]', "targets: [claude]", ref="main")
    project.ok("sync")
    assert sorted(project.json(COMMITTED)["hooks"]) == ["SessionStart", "Stop"]


def test_the_upgrade_names_the_hooks_that_can_now_block(acme, project):
    install(acme, project, hook(LOG), hook(LOG, "Stop"), rest="targets: [claude]")
    project.write({"plugin-loom.lock": json.dumps(project.lock | {"version": 2, "entries": {}})})
    project.write(dict.fromkeys([".plugin-loom/run", COMMITTED, LOCAL]))
    said = [project.ok("sync") for _ in range(2)]
    notice = "`acme/hooks:kit` (kit.pre-1) now stop a call if they cannot run"
    assert [notice in result.out + result.err for result in said] == [True, False]


def test_peoples_hooks_stay_and_ours_go_without_a_trace(acme, project):
    mine = json.dumps(hooks_file("PreToolUse", "./mine.sh") | {"permissions": {}}, indent=4)
    attributes = "*.patch -text\n"
    project.write({LOCAL: mine, COMMITTED: mine, ".plugin-loom/.gitattributes": attributes})
    install(acme, project, hook(LOG)).ok("remove", "acme/hooks:kit", "--yes")
    assert project.read(LOCAL) == project.read(COMMITTED) == mine
    assert project.read(".plugin-loom/.gitattributes") == attributes
    gone = (".plugin-loom/plugins", ".plugin-loom/run", ".plugin-loom/run.list", ".codex", ".cursor", ".opencode")
    assert not any(map(project.exists, gone))


def test_a_project_below_gits_root_is_told_which_clients_miss_its_hooks(acme, project, tmp_path, monkeypatch):
    install(acme, project, hook(LOG, "Stop"), rest="targets: [claude, copilot]")
    assert project.codes() == []
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    (project.path / ".git").rename(tmp_path / ".git")
    problems = project.ok("check", "--strict", "--json").json["problems"]
    assert [(problem["code"], problem["key"]) for problem in problems] == [("hooks-below-root", "acme/hooks:kit")] * 2
    assert [problem["message"].partition(", as ")[0] for problem in problems] == [
        "in claude, hooks run only when the client is started in the project's root",
        "in copilot, no hook runs",
    ]
    project.edit("plugin-loom.yaml", "targets:", "accept: {hooks-below-root: [acme/hooks:kit]}\ntargets:")
    assert project.problems("sync") == []
