"""`${user_config.KEY}` takes the source's `settings`, or else the manifest's default."""

import os
import subprocess

import pytest
from kit import posix_only, skill
from plugin_kit import claude_plugin, hooks_file

from plugin_loom.clients.hooks.commands import shell_command
from plugin_loom.kinds.hooks import hooks_in

DECLARED = {"region": {"default": "north"}, "team": {"description": "Your team."}, "token": {"sensitive": True}}
SERVER = {"command": "db", "args": ["${user_config.region}"], "env": {"TOKEN": "${user_config.token}"}}
ADD = ("add", "../acme", "--plugin", "kit", "--target", "claude", "--yes")


@pytest.fixture
def kit(acme):
    files = {
        ".mcp.json": {"db": SERVER},
        "skills/a/SKILL.md": skill("a", "In ${user_config.region}, ${user_config.x}."),
    }
    command = (
        """printf '%s|' ${user_config.team} "${user_config.team}" '${user_config.team}' $CLAUDE_PLUGIN_OPTION_TOKEN"""
    )
    acme.commit(claude_plugin("kit", files | {"hooks/hooks.json": hooks_file("Stop", command)}, userConfig=DECLARED))


def test_a_server_and_a_skill_get_the_default_and_the_given_value(kit, project):
    project.ok(*ADD, "--mcp", "db", "--set", "token=${DB_TOKEN}")
    server = project.json(".mcp.json")["mcpServers"]["db"]
    assert (server["args"], server["env"]) == (["north"], {"TOKEN": "${DB_TOKEN}"})
    assert "In north, ${user_config.x}." in project.woven("a")
    project.ok("check", "--strict")
    project.ok("add", "acme", "--plugin", "kit", "--set", "region=south", "--yes")
    assert project.json(".mcp.json")["mcpServers"]["db"]["args"] == ["south"]


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        (["--hooks"], "setting-missing", "--set team=VALUE"),
        (["--mcp", "db"], "setting-missing", "--set 'token=${TOKEN}'"),
        (["--mcp", "db", "--set", "token=hunter2"], "setting-secret", "--set 'token=${TOKEN}'"),
        (["--set", "token=hunter2"], "setting-secret", "--set 'token=${TOKEN}'"),
        (["--set", "regoin=x"], "usage", "did you mean `region`"),
    ],
)
def test_a_missing_or_exposed_value_is_an_error(kit, project, options, code, said):
    result = project.run(*ADD, *options, "--json")
    [problem] = result.json["problems"]
    assert problem["code"] == code and said in problem["hint"] and "hunter2" not in result.out + result.err
    assert not project.exists("plugin-loom.yaml")


@posix_only
def test_a_hook_gets_a_value_as_text(kit, project):
    value = """a b'c"$(echo d);`e`"""
    project.ok(*ADD, "--hooks", "--set", f"team={value}", "--set", "token=${DB_TOKEN}")
    [hook] = hooks_in(project.lock["hooks"]["acme/hooks:kit"]["config"])
    env = os.environ | {"DB_TOKEN": "mine"}
    done = subprocess.run(["sh", "-c", shell_command(hook)], capture_output=True, text=True, env=env)
    assert done.stdout == f"{value}|{value}|{value}|mine|"
