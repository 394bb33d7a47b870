"""A hook runs for the same calls in every client, gets the same input, and its answer has the same effect."""

import json
import re
import shlex

import pytest
from hook_kit import (
    CLIENTS,
    COMMITTED,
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
    write,
)
from kit import enabling, posix_only, skill
from plugin_kit import subagent

pytestmark = posix_only
OTHERS = CLIENTS[1:]


def saying(event="PreToolUse", **fields):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}}))}"


def effects(project, clients=CLIENTS, command="ls"):
    return {client: Caller(project, client).effect(shell(client, command)) for client in clients}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("true", "runs"),
        (REFUSE, "refuses"),
        ("exit 2", "refuses"),
        (saying(permissionDecision="deny"), "refuses"),
        (saying(permissionDecision="deny") + "; exit 1", "refuses"),
        ("""echo '{"decision": "block"}'""", "refuses"),
        (saying(permissionDecision="allow") + "; exit 2", "refuses"),
        ("no-such-program", "runs"),
        ("exit 1", "runs"),
        ("kill -9 $$", "runs"),
        ('echo \'"permissionDecision": "deny"\'', "runs"),
    ],
)
def test_an_answer_has_the_same_effect_in_every_other_client(acme, project, command, expected):
    assert effects(install(acme, project, hook(command)), OTHERS) == dict.fromkeys(OTHERS, expected)


def test_ask_is_a_refusal_where_the_client_cannot_ask(acme, project):
    found = effects(install(acme, project, hook(saying(permissionDecision="ask"))))
    assert found == dict.fromkeys(CLIENTS, "refuses") | dict.fromkeys(("claude", "copilot", "vscode"), "asks")


def test_if_narrows_a_hook_in_every_client(acme, project):
    install(acme, project, hook(REFUSE, **{"if": "Bash(git push *)"}))
    assert project.json(COMMITTED)["hooks"]["PreToolUse"][0]["hooks"][0]["if"] == "Bash(git push *)"
    assert effects(project, OTHERS, "git status") == dict.fromkeys(OTHERS, "runs")
    assert effects(project, OTHERS, "cd x && git push") == dict.fromkeys(OTHERS, "refuses")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_write_reaches_the_hook_in_claudes_words(acme, project, home, client):
    install(acme, project, hook(LOG, matcher="Edit, Write"))
    Caller(project, client).call(write(client, project.path / "a b.txt"))
    (given,) = logged(home)
    assert (given["hook_event_name"], given["tool_name"]) == ("PreToolUse", "Write")
    assert given["tool_input"] == {"file_path": str(project.path / "a b.txt"), "content": "text\n"}


def test_the_adapter_tests_the_matcher_itself(acme, project):
    assert effects(install(acme, project, hook(REFUSE, matcher="Write")), OTHERS) == dict.fromkeys(OTHERS, "runs")


@pytest.mark.parametrize("client", ["codex", "copilot"])
def test_each_file_of_a_patch_is_checked_and_one_refusal_refuses_it(acme, project, client):
    install(acme, project, hook(f"grep -q secret && {{ {REFUSE}; }} || true", matcher="Write|Edit"))

    def patching(name):
        patch = f"*** Begin Patch\n*** Add File: a\n+1\n*** Update File: {name}\n@@\n-1\n+2\n*** End Patch"
        if client == "copilot":
            return {"tool_name": "Edit", "tool_input": patch}
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}

    caller = Caller(project, client)
    assert [caller.effect(patching(name)) for name in ("plain", "secret")] == ["runs", "refuses"]


def test_a_changed_input_is_given_in_the_clients_keys_or_else_refused(acme, project):
    install(acme, project, hook(saying(updatedInput={"file_path": "/b", "content": "new"}), matcher="Write"))

    def answer(client):
        return json.loads(Caller(project, client).call(write(client, "/a")).stdout)

    assert answer("copilot")["hookSpecificOutput"]["updatedInput"] == {"path": "/b", "file_text": "new"}
    assert answer("gemini")["hookSpecificOutput"]["tool_input"] == {"file_path": "/b", "content": "new"}
    assert answer("opencode")["updatedInput"] == {"filePath": "/b", "content": "new"}
    assert answer("codex")["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("given", ["", "{", "[]", '{"hook_event_name": "PreToolUse", "timestamp": "1"}'])
def test_input_that_cannot_be_read_is_refused_with_the_reason(acme, project, home, client, given):
    (command,) = commands(install(acme, project, hook(LOG)), client)
    done = Caller(project, client).run(command, given)
    assert effect(client, done) == "refuses"
    assert "this client's input, as it" in done.stdout
    assert logged(home) == []


@pytest.mark.parametrize("client", CLIENTS)
def test_a_calls_text_stays_text(acme, project, home, client):
    text = "$(touch x) `touch x` '; touch x; ' \\n %s \" é \n\0 \ud800"
    Caller(install(acme, project, hook(LOG)), client).call(shell(client, text))
    assert logged(home)[0]["tool_input"]["command"] == text
    assert not list(project.path.rglob("x"))


@pytest.mark.parametrize("client", ["copilot", "vscode", "cursor"])
def test_the_second_call_of_twin_entries_is_skipped_and_loses_no_refusal(acme, project, home, client):
    install(acme, project, hook(f"{LOG}; {REFUSE}"), rest="targets: [claude]")
    caller = Caller(project, client)
    (command,) = commands(project, "claude")
    for _ in range(2):
        given = caller.input(shell(client, "ls"))
        assert [effect(client, caller.run(command, given)) for _ in range(2)] == ["refuses"] * 2
        assert len(logged(home)) == 1


def test_cursor_runs_a_hook_from_its_own_file_and_not_from_claudes(acme, project, home):
    caller = Caller(install(acme, project, hook(LOG)), "cursor")
    given = caller.input(shell("cursor", "ls"))
    caller.run(commands(project, "claude")[0], given)
    assert logged(home) == []
    caller.run(commands(project, "cursor")[0], given)
    assert len(logged(home)) == 1


def test_context_reaches_each_model_under_its_own_key(acme, project):
    install(acme, project, hook("echo hello", "SessionStart", "startup"))
    found = {client: Caller(project, client).call({"source": "new"}, "SessionStart").stdout for client in OTHERS}
    claudes = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "hello"}}
    assert {client: json.loads(text) for client, text in found.items()} == {
        "copilot": {"additionalContext": "hello"},
        "codex": claudes,
        "gemini": {"hookSpecificOutput": {"additionalContext": "hello"}},
        "opencode": {"additionalContext": "hello"},
        "cursor": {"additional_context": "hello"},
        "vscode": claudes,
    }


@pytest.mark.parametrize("client", CLIENTS)
def test_a_hook_that_runs_out_of_its_own_time_blocks_nothing(acme, project, client):
    install(acme, project, hook(f"sleep 600; {REFUSE}", timeout=0.1))
    assert Caller(project, client).effect(shell(client, "ls")) == "runs"


def test_feedback_from_the_background_comes_with_the_next_hook(acme, project, home):
    waiting = f'until test -e "$HOME/go"; do sleep 0.01; done; {REFUSE}'
    install(acme, project, hook(waiting, asyncRewake=True, rewakeMessage="Look:"), hook("true", "PostToolUse"))
    caller = Caller(project, "codex")
    assert caller.effect(shell("codex", "ls")) == "runs"
    (home / "go").touch()
    answers = (caller.call(shell("codex", "ls"), "PostToolUse").stdout for _ in range(500))
    feedback = next(answer for answer in answers if answer != "{}\n")
    assert json.loads(feedback)["hookSpecificOutput"]["additionalContext"] == "Look:\n\nno-way"
    assert caller.call(shell("codex", "ls"), "PostToolUse").stdout == "{}\n"


def test_a_failed_command_in_gemini_goes_to_the_failure_hook(acme, project, home):
    install(acme, project, hook(LOG, "PostToolUse"), hook(LOG, "PostToolUseFailure"))
    caller = Caller(project, "gemini")
    for status in ("", "Exit Code: 3\n"):
        response = {"llmContent": f"Output: x\n{status}Process Group PGID: 4", "returnDisplay": "x"}
        for command in commands(project, "gemini", "PostToolUse"):
            caller.run(command, caller.input(shell("gemini", "ls") | {"tool_response": response}, "PostToolUse"))
    assert [given["hook_event_name"] for given in logged(home)] == ["PostToolUse", "PostToolUseFailure"]


@pytest.mark.parametrize(
    ("client", "name"),
    [
        ("claude", "mcp__my-db__drop_all"),
        ("codex", "mcp__my_db__drop_all"),
        ("copilot", "my-db-drop_all"),
        ("gemini", "mcp_my-db_drop_all"),
        ("opencode", "my-db_drop_all"),
    ],
)
def test_a_servers_tool_has_the_name_that_it_has_in_the_plugin(acme, project, home, client, name):
    servers = {".mcp.json": {"my-db": {"command": "db"}}}
    acme.commit(plugin_with(hook(LOG, matcher="mcp__plugin_kit_my-db__.*"), **servers))
    project.use_newest('core: ["hooks:kit", "mcp:my-db"]', TARGETS, ref="main")
    project.ok("sync")
    Caller(project, client).call({"tool_name": name, "tool_input": {}})
    assert [given["tool_name"] for given in logged(home)] == ["mcp__plugin_kit_my-db__drop_all"]


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_subagent_has_the_name_that_it_has_in_the_plugin(acme, project, home, client):
    acme.commit(plugin_with(hook(LOG, "SubagentStop", "kit:critic"), **{"agents/critic.md": subagent("critic")}))
    project.use_newest('core: ["hooks:kit", "plugin:kit"]', TARGETS, ref="main")
    project.ok("sync")
    assert re.search(project.json(COMMITTED)["hooks"]["SubagentStop"][0]["matcher"], "kit-critic")
    Caller(project, client).call({"agent_type": "kit-critic"}, "SubagentStop")
    assert [given["agent_type"] for given in logged(home)] == ["kit:critic"]


@pytest.mark.parametrize("client", ["claude", "copilot", "codex", "gemini", "opencode"])
def test_a_hook_runs_in_its_scope_and_for_calls_that_reach_into_it(acme, project, client):
    project.write({"my $infra/AGENTS.md": enabling("acme/ops"), "my $infra2/x": ""})
    install(acme, project, hook(REFUSE, matcher="Bash|Write"), source='catalogs: {ops: ["hooks:kit"]}')
    above = Caller(project, client)
    assert Caller(project, client, "my $infra").effect(shell(client, "ls")) == "refuses"
    assert above.effect(write(client, project.path / "my $infra/new/a")) == "refuses"
    assert above.effect(shell(client, "cd 'my $infra' && ls")) == "refuses"
    assert above.effect(write(client, project.path / "my $infra2/a")) == "runs"
    assert above.effect(shell(client, "ls")) == "runs"
    if client != "gemini":
        assert Caller(project, client, "my $infra2").effect(shell(client, "ls")) == "runs"


def test_only_a_tool_hook_runs_above_its_scope(acme, project, home):
    project.write({"infra/AGENTS.md": enabling("acme/ops")})
    install(acme, project, hook(LOG, "SessionStart", ""), source='catalogs: {ops: ["hooks:kit"]}')
    for folder in (".", "infra"):
        Caller(project, "claude", folder).call({}, "SessionStart")
    assert [given["cwd"] for given in logged(home)] == [str(project.path / "infra")]


@pytest.mark.parametrize(
    "command",
    ["cat @/x", 'cat "@/x"', "cat '@/x'", 'cat "@"/x', 'echo "$(cat "@/x")"', 'echo "$(cat @/x)"', "# it's\ncat @/x"],
)
def test_the_root_is_one_word_in_a_path_with_a_space(acme, project, command):
    acme.commit(plugin_with(hook(command.replace("@", "${CLAUDE_PLUGIN_ROOT}"), "SessionStart", ""), x="found\n"))
    project.use_newest('core: ["hooks:kit"]', TARGETS, ref="main")
    project.ok("sync")
    assert Caller(project.clone("a space"), "claude").call({}, "SessionStart").stdout == "found\n"


def test_a_hook_reads_the_teams_version_of_its_plugins_skill(acme, project):
    reading = hook("tail -n 1 ${CLAUDE_PLUGIN_ROOT}/skills/ways/SKILL.md", "SessionStart", "")
    acme.commit(plugin_with(reading, **{"skills/ways/SKILL.md": skill("ways", "Theirs.")}))
    project.use_newest('core: ["hooks:kit", "plugin:kit"]', TARGETS, ref="main")
    project.ok("sync")
    project.edit(".agents/skills/ways/SKILL.md", "Theirs.", "Ours.")
    project.ok("override", "patch", "acme/ways")
    assert Caller(project, "claude").call({}, "SessionStart").stdout == "Ours.\n"
    project.write({".plugin-loom/state.json": None})
    assert "rescued" not in project.problems("sync")


@pytest.mark.parametrize("keys", [{}, {"timeout": 5}])
def test_claude_code_needs_no_python_and_gets_the_hooks_own_answer(acme, project, tmp_path, keys):
    install(acme, project, hook("cat; echo oops >&2; exit 7", **keys))
    caller = Caller(project, "claude", PATH=only_programs(tmp_path / "bin"))
    done = caller.call(shell("claude", "ls"))
    assert (done.returncode, done.stdout, done.stderr) == (7, caller.input(shell("claude", "ls")) + "\n", "oops\n")
