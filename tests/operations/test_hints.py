"""Messages lead to what was meant."""

import pytest
from plugin_kit import claude_plugin, marketplace, subagent
from screen_kit import shown

from plugin_loom.base.errors import Place, PluginLoomError
from plugin_loom.project.policy import PolicyRule, require_allowed

KIT = {
    "agents/critic.md": subagent("critic"),
    "commands/ship.md": "---\ndescription: Ship it.\n---\n\nShip.\n",
    ".mcp.json": {"api": {"url": "https://mcp.example.invalid"}},
}


@pytest.fixture
def using(acme, project):
    acme.commit(claude_plugin("kit", KIT) | marketplace(kit="./plugins/kit"), tag="v1.0.0")
    project.use_newest("core: ['plugin:kit', 'mcp:api']", "targets: [claude]")
    project.ok("sync")
    return project


@pytest.mark.parametrize(
    ("command", "meant"),
    [
        ("why critic", "agent:kit-critic"),
        ("show acme/kit", "plugin:kit"),
        ("show ship", "command:kit-ship"),
        ("remove api", "mcp:api"),
        ("remove kit", "plugin:kit"),
        ("remove acme/critic", "agent:kit-critic"),
    ],
)
def test_a_name_of_another_kind_is_suggested_by_its_key(using, command, meant):
    assert f"did you mean `acme/{meant}`?" in using.fails(*command.split())


def test_a_server_that_was_never_written_is_not_to_be_mended_in_the_config(using):
    said = using.fails("add", "-y", "--mcp", "x", "--url", "example.invalid/mcp")
    assert "correct the server's options" in said
    assert "plugin-loom.yaml" not in said


@pytest.mark.parametrize("typed", ["../base", "[../base]"])
def test_a_base_that_is_a_path_alone_gets_an_example(project, typed):
    project.write({"plugin-loom.yaml": f"version: 2\nextends: {typed}\n"})
    assert '{"repo": "../base", "ref": "v1"}' in project.fails("sync")


@pytest.mark.parametrize(("pattern", "is_hinted"), [("example.invalid/*", True), ("vendor/*", False)])
def test_a_pattern_that_lacks_only_its_scheme_is_named(tmp_path, pattern, is_hinted):
    rule = PolicyRule("allowSources", (pattern,), Place("plugin-loom.yaml", 3))
    with pytest.raises(PluginLoomError) as failed:
        require_allowed([rule], "https://example.invalid/acme/skills.git", tmp_path)
    assert (f"write `https://{pattern}`" in failed.value.problems[0].hint) == is_hinted


def test_personal_says_what_it_takes(using):
    said = using.fails("disable", "acme/plugin:kit", "--personal")
    assert "takes one skill, command or subagent" in said
    assert "plugin-loom why acme/plugin:kit" in said
    assert "kit-critic" in using.ok("why", "acme/plugin:kit").out


@pytest.mark.parametrize("command", ["tree", "check", "list --effective"])
def test_commands_and_subagents_are_counted(using, command):
    screen = shown(using, *command.split())
    assert "1 command, 1 subagent" in screen.replace(" and ", ", ")
    assert "0 skills" not in screen


def test_a_new_target_is_reported_once_and_by_no_internal_path(acme, project):
    subagents = {f"agents/{name}.md": subagent(name) for name in ("a", "b", "c")}
    acme.commit(claude_plugin("kit", subagents | {"commands/ship.md": "Ship $ARGUMENTS.\n"}, ""))
    project.ok("add", "../acme", "--plugin", "kit", "--target", "claude", "--yes")
    project.edit("plugin-loom.yaml", "[claude]", "[claude, codex]")
    for said in (project.fails("check"), project.ok("sync").out):
        assert said.count("now also written for codex") == 1
        assert "_plugin/" not in said
