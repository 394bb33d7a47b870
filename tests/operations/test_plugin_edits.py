"""Changing and removing what a plugin brought."""

import pytest
from kit import skill
from plugin_kit import claude_plugin, hooks_file, marketplace, subagent

KIT = {
    "skills/plan/SKILL.md": skill("plan"),
    "agents/critic.md": subagent("critic"),
    "commands/ship.md": "---\ndescription: Ship it.\n---\n\nShip.\n",
    "hooks/hooks.json": hooks_file("Stop", "echo done"),
    ".mcp.json": {"api": {"url": "https://mcp.example.invalid"}},
}
CRITIC = "acme/agent:kit-critic"


@pytest.fixture
def using(acme, project):
    plain = claude_plugin("plain", {"skills/rest/SKILL.md": skill("rest")})
    acme.commit(claude_plugin("kit", KIT) | plain | marketplace(kit="./plugins/kit"), tag="v1.0.0")

    def use(source="core: ['plugin:kit', 'mcp:api', 'hooks:kit']"):
        project.use_newest(source, "targets: [claude, gemini]")
        project.ok("sync")

    return use


def append(project, path):
    (project.path / path).write_text(project.read(path) + "Mine.\n")


def test_a_plugin_goes_with_the_overrides_and_exclusions_of_its_members(using, project):
    using()
    append(project, ".claude/agents/kit-critic.md")
    project.ok("override", "patch", CRITIC)
    project.ok("remove", "acme/command:kit-ship", "--yes")
    said = project.ok("remove", "acme/plugin:kit", "--yes").err
    assert f"the overlay of `{CRITIC}` stays" in said
    assert "+Mine." in project.read(".plugin-loom/overrides/acme/agent.kit-critic.patch")
    assert "kit-" not in project.read("plugin-loom.yaml")
    project.ok("check", "--strict")


def test_an_override_and_an_exclusion_stay_while_another_entry_needs_them(using, project):
    using("core: ['plugin:kit', 'p*', 'rest', '!plan']\ncatalogs: {qa: [plan]}")
    project.ok("enable", "acme/qa", "--when", "Testing.")
    project.ok("override", "extend", "acme/plan")
    project.ok("remove", "acme/plugin:kit", "--yes")
    config = project.read("plugin-loom.yaml")
    assert "!plan" in config and "acme/plan:" in config


def test_an_edit_in_a_clients_own_format_is_not_called_no_edit(using, project):
    using()
    append(project, ".gemini/agents/kit-critic.md")
    assert "`.gemini/agents/kit-critic.md` cannot be captured" in project.fails("override", "patch", CRITIC)


@pytest.mark.parametrize("entry", ["mcp:api", "hooks:kit", "plugin:kit"])
def test_what_takes_no_overlay_is_not_called_unselected(using, project, entry):
    using()
    assert f"`acme/{entry}` takes no overlay" in project.fails("override", "extend", f"acme/{entry}")


def test_check_names_what_sync_would_restore(using, project):
    using()
    append(project, ".claude/agents/kit-critic.md")
    project.edit(".mcp.json", "mcp.example", "other.example")
    said = project.fails("check")
    assert "restores the subagent" in said and "restores the entries that it wrote" in said


def test_the_way_out_of_a_clash_with_a_server_of_ones_own_works(project):
    (project.path / ".mcp.json").write_text('{"mcpServers": {"db": {"command": "x"}}}')
    assert "`--mcp project-db`" in project.fails("add", "--yes", "--mcp", "db", "--", "serve", "now")
    project.ok("add", "--yes", "--mcp", "project-db", "--", "serve", "now")
    assert set(project.json(".mcp.json")["mcpServers"]) == {"db", "project-db"}


def test_asking_for_hooks_that_a_plugin_lacks_says_so(using, project):
    using()
    assert "plugin `plain` has no hooks" in project.ok("add", "acme", "--plugin", "plain", "--hooks", "--yes").err
    assert "has no hooks" not in project.ok("add", "acme", "--plugin", "kit", "--hooks", "--yes").err
