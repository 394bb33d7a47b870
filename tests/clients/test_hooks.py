"""Hooks, run as each client would run the entry that it gets."""

import json
import os
import subprocess

import pytest
from kit import Executable, enabling, posix_only
from plugin_kit import claude_plugin, hooks_file

pytestmark = posix_only
LOCAL = ".claude/settings.local.json"
REPORT = Executable('#!/bin/sh\necho "$CLAUDE_PLUGIN_ROOT|$PWD|$(cat)|$1"\n')


@pytest.fixture
def hooked(acme, project):
    def use(command='${CLAUDE_PLUGIN_ROOT}/run.sh "it\'s"', event="PreToolUse", matcher="Bash|Edit"):
        acme.commit(claude_plugin("kit", {"hooks/hooks.json": hooks_file(event, command, matcher), "run.sh": REPORT}))
        project.use_newest('catalogs: {qa: ["hooks:kit"]}', "targets: [claude, copilot, codex, gemini]", ref="main")
        project.write({f"{folder}/AGENTS.md": enabling("acme/qa") for folder in ("tests", "tests/deep", "my $docs")})
        project.write({"tests2/x": ""})
        project.ok("sync")
        return project

    return use


def run(project, file, folder, env=None, **given):
    """Every hook in a file, as a list of what each printed."""
    commands = [
        hook["command"] for groups in project.json(file)["hooks"].values() for g in groups for hook in g["hooks"]
    ]
    options = {"cwd": project.path / folder, "env": os.environ | (env or {}), "input": json.dumps(given), "text": True}
    done = [subprocess.run(command, shell=True, capture_output=True, check=True, **options) for command in commands]
    return [result.stdout.strip() for result in done if result.stdout]


@pytest.fixture(autouse=True)
def outside_a_client(monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "COPILOT_CLI"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("folder", "runs"), [("tests", 1), ("tests/deep", 1), ("my $docs", 1), (".", 0), ("tests2", 0)]
)
def test_a_hook_runs_once_in_its_scope_and_nowhere_else(hooked, folder, runs):
    project = hooked()
    start = str(project.path / folder)
    root = project.path / ".plugin-loom/plugins/acme/plugins/kit"
    assert run(project, LOCAL, folder, {"CLAUDE_PROJECT_DIR": start}) == [f"{root}|{start}|{{}}|it's"] * runs
    from_gits_root = run(project, LOCAL, ".", {"COPILOT_CLI": "1"}, cwd=start)
    assert [line.split("|")[1] for line in from_gits_root] == [start] * runs


def test_each_client_has_the_hook_where_it_looks(hooked):
    project = hooked()
    assert sorted(path for path in project.lock["entries"] if path.startswith("tests")) == [
        "tests/.codex/hooks.json",
        "tests/.gemini/settings.json",
        "tests/deep/.gemini/settings.json",
    ]
    assert "CLAUDE_PLUGIN_ROOT" not in project.read(LOCAL)
    assert LOCAL not in project.git("status", "--porcelain", "-uall")
    project.clone().ok("check", "--strict")


def test_gemini_gets_its_own_names_and_the_hook_gets_claudes(hooked):
    project = hooked()
    (group,) = project.json("tests/.gemini/settings.json")["hooks"]["BeforeTool"]
    assert group["matcher"] == "^(run_shell_command|replace)$"
    (said,) = run(project, "tests/.gemini/settings.json", "tests", hook_event_name="BeforeTool", tool_name="replace")
    assert json.loads(said.split("|")[2]) == {"hook_event_name": "PreToolUse", "tool_name": "Edit"}


@pytest.mark.parametrize("file", ["tests/.gemini/settings.json", "tests/.codex/hooks.json"])
def test_a_refusal_is_put_in_the_form_that_the_client_obeys(hooked, file):
    output = {"hookSpecificOutput": {"permissionDecision": "deny"}, "systemMessage": 'No "rm".'}
    project = hooked(f"printf '%s' '{json.dumps(output)}'")
    assert json.loads(run(project, file, "tests")[0]) == {"decision": "block", "reason": 'No "rm".'}


def test_a_clone_that_was_never_synced_is_told_and_not_blocked(hooked):
    (said,) = run(hooked().clone(), "tests/.codex/hooks.json", "tests")
    assert "run plugin-loom sync" in json.loads(said)["systemMessage"]


@pytest.mark.parametrize("spelling", ["${V}/run.sh", '"${V}/run.sh"', "'${V}/run.sh'", '"${V}"/run.sh'])
def test_the_root_is_one_word_in_a_path_with_a_space(hooked, spelling):
    clone = hooked(spelling.replace("V", "CLAUDE_PLUGIN_ROOT")).clone("a space")
    clone.ok("sync")
    assert len(run(clone, LOCAL, "tests")) == 1


def test_an_event_that_a_client_lacks_is_said_and_the_rest_written(hooked):
    project = hooked("true", "SubagentStop", None)
    assert project.codes() == ["client-limit"]
    assert project.exists("tests/.codex/hooks.json") and not project.exists("tests/.gemini")


def test_peoples_hooks_stay_and_ours_go_without_a_trace(hooked, project):
    mine = json.dumps(hooks_file("PreToolUse", "./mine.sh") | {"permissions": {}}, indent=4)
    project.write({LOCAL: mine})
    hooked().ok("remove", "acme/hooks:kit", "--yes")
    assert project.read(LOCAL) == mine
    assert not project.exists(".plugin-loom/plugins") and not project.exists("tests/.codex")


def test_a_project_below_gits_root_is_told_which_clients_miss_its_hooks(hooked, tmp_path, monkeypatch):
    project = hooked()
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
