import pytest
import yaml
from kit import enabling, skill
from plugin_kit import claude_plugin
from problem_kit import warnings

import plugin_loom


@pytest.fixture
def flawed(acme):
    acme.commit({f"skills/{name}/SKILL.md": skill(name, extra="metadata: [a]\n") for name in ("a", "b")}, tag="v1.0.0")


def keys(project):
    return [(problem["code"], problem["key"]) for problem in project.run("check", "--json").json["problems"]]


@pytest.mark.parametrize("accepted", ["[acme/a, acme/b]", '"*"', '["*"]'])
def test_an_accepted_warning_is_gone_everywhere(flawed, project, accepted):
    project.use("core: [a, b]", f"accept:\n  skill-field: {accepted}")
    assert warnings(project, "sync") == warnings(project, "sync") == warnings(project, "check", "--strict") == []
    assert plugin_loom.load(project.path).warnings == ()


def test_other_keys_still_warn_and_an_idle_entry_does(flawed, project):
    project.use("core: [a, b]", "accept:\n  skill-field: [acme/a, acme/c]")
    project.ok("sync")
    assert keys(project) == [("skill-field", "acme/b"), ("accept-unused", None)]
    assert "`acme/a`, `acme/b`" in project.ok("sync").err


def test_errors_and_a_budget_cannot_be_accepted(acme, project):
    project.use("core: [review, nope]", 'accept: {unknown-skill: "*"}')
    assert "has no skill `nope`" in project.fails("sync")
    project.use("core: [review]", 'budget: {chars: 5}\naccept: {over-budget: "*"}')
    project.ok("sync")
    assert project.codes() == ["over-budget", "accept-unused"]


def test_agent_files_that_add_up_to_over_32_kib_warn_once(acme, project):
    project.use("catalogs: {qa: [testing]}")
    long = "word " * 4000 + "\n\n"
    project.write({"AGENTS.md": long, "a/AGENTS.md": long + enabling("acme/qa"), "a/b/AGENTS.md": "Short.\n"})
    project.ok("sync")
    assert keys(project) == [("agent-files-long", "a")]
    project.use("catalogs: {qa: [testing]}", "accept: {agent-files-long: a}")
    assert keys(project) == []


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("compatibility: Needs git.\nmetadata: {author: a, version: 1.0}\n", []),
        (f"compatibility: {'x' * 501}\n", [("skill-field", "own")]),
        ("compatibility: [a]\n", [("skill-field", "own")]),
        ("metadata: text\n", [("skill-field", "own")]),
        ("metadata:\n  tags: [a]\n", [("skill-field", "own")]),
    ],
)
def test_optional_fields_are_held_to_the_specification(project, extra, expected):
    project.configure("")
    project.write({".plugin-loom/local-skills/own/SKILL.md": skill("own", extra=extra)})
    project.ok("sync")
    assert keys(project) == expected


@pytest.mark.parametrize(
    ("accepted", "removed", "left"),
    [
        ("[acme/a, acme/b, acme/c]", "acme/a", ["acme/b", "acme/c"]),
        ("[acme/a, acme/b, acme/c]", "acme/plugin:kit", ["acme/a", "acme/b"]),
        ("[acme/a, acme/b, acme/c]", "acme/c", ["acme/a", "acme/b"]),
        ("[acme/a, acme/b, acme/c, acme]", "acme", None),
        ("acme/a", "acme/a", None),
        ('"*"', "acme/plugin:kit", "*"),
    ],
)
def test_remove_takes_along_the_entries_about_what_goes(flawed, acme, project, accepted, removed, left):
    acme.commit(claude_plugin("kit", {"skills/c/SKILL.md": skill("c", extra="metadata: [a]\n")}), tag="v1.0.0")
    project.use_newest("core: [a, b, 'plugin:kit']", f"accept:\n  skill-field: {accepted}")
    project.ok("sync")
    assert "accept-unused" not in project.problems("remove", removed, "--yes")
    config = yaml.safe_load(project.read("plugin-loom.yaml"))
    assert config.get("accept", "gone") == ({"skill-field": left} if left else "gone")


def test_remove_keeps_the_entry_of_a_member_that_is_also_selected_by_name(acme, project):
    acme.commit(claude_plugin("kit", {"skills/c/SKILL.md": skill("c", extra="metadata: [a]\n")}), tag="v1.0.0")
    project.use_newest("core: [c, 'plugin:kit']", "accept: {skill-field: [acme/c]}")
    project.ok("sync")
    assert project.problems("remove", "acme/plugin:kit", "--yes") == []
