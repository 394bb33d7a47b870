"""`export --marketplace`, and the options that choose and describe what is exported."""

import pytest
from kit import Project, skill
from plugin_kit import claude_plugin

MARKETPLACE = ".claude-plugin/marketplace.json"
OWN = """
  - id: own
    folder: kit
    core: [ours, "rule:style"]
  - id: project
    servers:
      docs: {url: "https://docs.example/mcp", headers: {X-Key: "${KEY}"}}
      local: {command: ./serve.sh}
    core: ["mcp:docs", "mcp:local"]
targets: [codex]
"""


@pytest.fixture
def team(acme, project, tmp_path):
    plugin = {"skills/far/SKILL.md": skill("far"), "NOTICE": "Of the plugin.\n", "license-check.md": "No.\n"}
    acme.commit(claude_plugin("kit", plugin) | {"LICENSE": "Terms.\n", "THIRD_PARTY_NOTICES.md": "Others.\n"})
    project.write({"kit/skills/ours/SKILL.md": skill("ours"), "kit/rules/style.md": "Be brief.\n"})
    project.configure(f"sources:\n  - id: acme\n    repo: ../acme\n    ref: main\n    core: [far]{OWN}")
    project.ok("sync")
    return Project(tmp_path / "Team Kit", init=False)


def test_a_marketplace_lists_its_plugin_and_carries_the_licences(project, team):
    project.ok("export", team.path, "--marketplace")
    [entry] = team.json(MARKETPLACE)["plugins"]
    assert entry["name"] == team.json("plugin.json")["name"] == team.json(".claude-plugin/plugin.json")["name"]
    assert (entry["name"], entry["source"]) == ("team-kit", "./")
    assert "2 skills" in entry["description"]
    assert team.json(".mcp.json")["mcpServers"]["docs"]["headers"] == {"X-Key": "${KEY}"}
    licences = [name for name, (content, _, _) in team.snapshot("licenses/acme").items() if content]
    assert sorted(licences) == ["LICENSE", "THIRD_PARTY_NOTICES.md", "plugins/kit/NOTICE"]
    assert not project.ok("export", team.path, "--marketplace", "--json").json["changed"]


def test_what_a_marketplace_cannot_deliver_is_named(project, team):
    problems = project.ok("export", team.path, "--marketplace", "--json").json["problems"]
    said = " ".join(found["message"] for found in problems if found["code"] == "client-limit")
    assert "load no rules" in said
    assert "needs the project" in said
    assert "variables" in said


def test_only_leaves_nothing_of_the_other_sources(project, team):
    project.ok("export", team.path, "--marketplace")
    words = ("--only", "own", "--name", "acme.kit", "--description", "Our way.", "--version", "1.2.0")
    project.ok("export", team.path, "--marketplace", *words)
    assert team.names("skills") == ["ours"]
    assert not team.exists("licenses/acme")
    assert not team.exists(".mcp.json")
    manifest = {"name": "acme-kit", "description": "Our way.", "version": "1.2.0"}
    assert team.json(".claude-plugin/plugin.json") == manifest


@pytest.mark.parametrize(
    ("words", "code"),
    [(("--only", "owm"), "unknown-source"), (("--version", "one"), "usage"), (("--description", " "), "usage")],
)
def test_a_bad_option_writes_nothing(project, team, words, code):
    assert project.problems("export", team.path, "--marketplace", *words) == [code]
    assert team.snapshot() == {}
