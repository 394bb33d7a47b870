"""The lists of tools that only the adapter can keep: a subagent's in Codex, and a server's in Claude Code."""

import re

import pytest
from hook_kit import COMMITTED, Caller, only_programs, shell, write
from kit import posix_only
from plugin_kit import claude_plugin, subagent

from plugin_loom.adapter.restrictions import judge

READER = {"subagent": "reader", "tools": ["Read", "Grep"]}


def is_allowed(restriction, tool, **tool_input):
    call = {"agent_type": "reader", "tool_name": tool, "tool_input": tool_input}
    return not judge(restriction, call, "/project").stops_the_call


@pytest.mark.parametrize(
    "command",
    ["cat a", "rg -n 'a|b$' src | head -n 5", "ls *.py && wc -l a", "sed -n '1,20p' a", "find . -name '*.py'"],
)
def test_a_reader_may_run_programs_that_only_read(command):
    assert is_allowed(READER, "Bash", command=command)


@pytest.mark.parametrize(
    "command",
    [
        *("rm a", "cat a; rm a", "cat a\nrm a", "cat a & rm a", "cat a | sh", "cat a | tee b", "(rm a)", "./cat a"),
        *("cat a > b", "cat a >> b", "cat a &> b", "> b", "cat <(rm a)", "cat <<E\n$(rm a)\nE", "cat a >"),
        *("cat $(rm a)", 'cat "$(rm a)"', "cat `rm a`", "cat ${x:=a}", "cat $'\\''; rm a; echo '", "PATH=. cat a"),
        *("sed -i s/a/b/ a", "sed -n 1p -i a", "sed -n '1w b' a", "find . -delete", "find . -exec rm {} +"),
        *("find . -fprint b", "rg --pre ./x a", "rg --pre=./x a", "rg -nz a", "rg a *", "cat 'a", "cat a#; rm a"),
    ],
)
def test_a_reader_may_run_nothing_else(command):
    assert not is_allowed(READER, "Bash", command=command)


@pytest.mark.parametrize(
    ("lists", "tool", "command", "expected"),
    [
        ({"tools": ["Read"]}, "Write", "", False),
        ({"tools": ["Read"]}, "Agent", "", False),
        ({"tools": ["Read"]}, "a_tool_of_next_month", "", False),
        ({"tools": ["Read"]}, "collaborationsend_message", "", True),
        ({"tools": ["WebFetch"]}, "Bash", "cat a", False),
        ({"tools": []}, "Bash", "ls", False),
        ({"tools": ["Bash"]}, "Bash", "rm a > b", True),
        ({"tools": ["Bash(git diff:*)"]}, "Bash", "git diff main", True),
        ({"tools": ["Bash(git diff:*)"]}, "Bash", "git diff && git push", False),
        ({"tools": ["Edit(docs/**)"]}, "Edit", "", False),
        ({"tools": ["mcp__gh"], "disallowedTools": ["mcp__gh__delete"]}, "mcp__gh__list", "", True),
        ({"tools": ["mcp__gh"], "disallowedTools": ["mcp__gh__delete"]}, "mcp__gh__delete", "", False),
        ({"tools": ["mcp__gh"]}, "mcp__ghost__list", "", False),
        ({"disallowedTools": ["Write"]}, "Edit", "", True),
        ({"disallowedTools": ["Bash"]}, "Bash", "cat a", True),
        ({"disallowedTools": ["Bash"]}, "Bash", "rm a", False),
        ({"disallowedTools": ["Bash(git push *)"]}, "Bash", "cd a && git push", False),
        ({"disallowedTools": ["Bash(git push *)"]}, "Bash", "git status", True),
    ],
)
def test_a_subagent_has_the_tools_of_its_lists(lists, tool, command, expected):
    assert is_allowed({"subagent": "reader", **lists}, tool, command=command) == expected


@pytest.fixture
def with_reader(acme, project):
    acme.commit(claude_plugin("kit", {"agents/reader.md": subagent("reader", "tools: Read, Grep\n")}))
    project.use_newest('core: ["plugin:kit"]', "targets: [codex]\npolicy: {deny: [hooks]}", ref="main")
    project.ok("sync")
    return project


@posix_only
def test_codex_keeps_only_that_subagent_from_writing(with_reader):
    caller = Caller(with_reader, "codex")
    agents = [{"agent_type": "kit-reader"}, {"agent_type": "other"}, {}]
    assert [caller.effect(write("codex", "a") | agent) for agent in agents] == ["refuses", "runs", "runs"]
    assert caller.effect(shell("codex", "cat a") | agents[0]) == "runs"


@posix_only
def test_a_restriction_that_cannot_run_blocks_only_its_subagent(with_reader, tmp_path):
    caller = Caller(with_reader.clone(), "codex", PATH=only_programs(tmp_path / "bin"))
    assert caller.effect(shell("codex", 'echo "agent_type" "kit-reader"')) == "runs"
    assert caller.effect(shell("codex", "ls") | {"agent_type": "other"}) == "runs"
    assert caller.effect(shell("codex", "ls") | {"agent_type": "kit-reader"}) == "refuses"


def test_sync_says_that_codex_must_trust_the_entry(with_reader):
    assert "approve our hook with `/hooks`" in with_reader.run("check", "--json").out


def test_a_personal_choice_leaves_the_teams_entry(with_reader):
    with_reader.commit()
    with_reader.ok("disable", "acme/agent:kit-reader", "--personal")
    assert with_reader.git("status", "--porcelain") == ""


@posix_only
def test_claude_code_keeps_a_server_to_its_allowed_tools(acme, project):
    acme.commit(claude_plugin("kit", {".mcp.json": {"db": {"command": "db", "includeTools": ["look", "get_*"]}}}))
    project.use_newest('core: ["mcp:db"]', "targets: [claude]", ref="main")
    project.ok("sync")
    tools = ["mcp__db__look", "mcp__db__get_rows", "mcp__db__look_not", "mcp__db2__drop", "Bash"]
    (group,) = project.json(COMMITTED)["hooks"]["PreToolUse"]
    assert [tool for tool in tools if re.search(group["matcher"], tool)] == ["mcp__db__look_not"]
    caller = Caller(project, "claude")
    assert [tool for tool in tools if caller.effect({"tool_name": tool}) != "runs"] == ["mcp__db__look_not"]
