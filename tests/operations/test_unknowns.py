"""`tree`, `why` and the listings do not state as a fact what they cannot know."""

import json
import re
import shutil

import pytest
from kit import enabling, skill
from plugin_kit import manifest, mcp, remote

from plugin_loom import load


def codes(result):
    return [problem["code"] for problem in result.json["problems"]]


@pytest.mark.parametrize("words", [("remove", "--yes"), ("why",), ("override", "remove"), ("override", "extend")])
@pytest.mark.parametrize("typed", ["acme/", "/review", "acme/mcp:"])
def test_half_a_name_is_refused(acme, project, words, typed):
    project.use()
    project.ok("sync")
    assert "lacks a name" in project.fails(*words, typed, code=2)


def test_a_servers_note_is_given_in_every_folder(acme, project):
    acme.commit(manifest() | mcp(api=remote(headers={"Key": "${KEY}"})), tag="v1.0.0")
    project.use('catalogs: {qa: ["mcp:api"]}')
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert project.codes() == ["server-variable"]
    project.ok("check", "--strict")
    assert [problem.code for problem in load(project.path).notes] == ["server-variable"]


@pytest.fixture
def uncached(acme, project):
    project.use("core: [review]\ncatalogs: {qa: [testing]}")
    project.ok("sync")
    shutil.rmtree(project.path / ".plugin-loom/cache")
    return project


def test_tree_gives_no_total_that_it_cannot_know(uncached):
    assert uncached.ok("tree", "--offline", "--json").json["everything_chars"] is None
    assert "Their cost is not known" in uncached.ok("tree", "--offline").out
    assert uncached.ok("tree", "--json").json["everything_chars"] == 44


def test_why_does_not_deny_what_a_source_out_of_reach_may_have(uncached):
    assert codes(uncached.run("why", "planning", "--offline", "--json")) == ["offline"]
    assert "add acme --skill planning" in uncached.ok("why", "planning").out


def test_an_ambiguous_skill_is_neither_gone_nor_missing(acme, project):
    acme.commit({"a/plan/SKILL.md": skill("plan"), "a/x/SKILL.md": skill("x"), "b/x/SKILL.md": skill("x", "2")})
    project.use("core: [plan]", ref="main")
    project.ok("sync")
    acme.commit({"b/plan/SKILL.md": skill("plan", "Other.")})
    (standing,) = project.ok("outdated", "--json").json["sources"]
    assert (standing["removed"], list(standing["unusable"])) == ([], ["acme/plan"])
    assert codes(project.run("why", "x", "--json")) == ["ambiguous-skill"]


def test_why_calls_a_server_a_server(acme, project):
    acme.commit(manifest() | mcp(other=remote()), tag="v1.0.0")
    project.use()
    project.ok("sync")
    assert "plugin-loom add acme --mcp other" in project.ok("why", "mcp:other").out
    assert "no source has the MCP server `mcp:none`" in project.fails("why", "mcp:none")


def test_a_listing_says_that_it_could_not_read_the_servers(acme, project):
    acme.commit({"mcp.json": "{"})
    assert codes(project.ok("add", "../acme", "--list", "--json")) == ["server-invalid"]


def test_each_source_is_shown_at_its_own_ref(acme, project):
    entries = {
        "review": {"source": "../acme", "sourceType": "git", "ref": "v1.0.0"},
        "testing": {"source": "../acme", "sourceType": "git", "ref": "main"},
    }
    project.write({"skills-lock.json": json.dumps({"version": 1, "skills": entries})})
    shown = project.ok("import", "--yes").err
    assert re.findall(r"Ref +(\S+)", shown) == ["v1.0.0", "main"]


def test_a_warning_about_choosing_a_commit_is_given_once(acme, project):
    acme.commit({"README": "Later."})
    acme.git("branch", "v1.0.0")
    project.use()
    assert codes(project.ok("sync", "--json")) == ["ambiguous-ref"]
    assert codes(project.ok("sync", "--json")) == []
