"""`diff --base`."""

import json
import re
from pathlib import Path

import pytest
from kit import Executable, Link, Project, enabling, posix_only, skill
from markdown_it import MarkdownIt
from plugin_kit import manifest, mcp, stdio

CATALOG = "core: [review]\ncatalogs: {qa: [testing]}"
OVERRIDE = "overrides:\n  acme/review: {mode: extend, path: extra}"


@pytest.fixture
def committed(project, acme):
    project.use_newest(CATALOG)
    project.ok("sync")
    project.commit()
    return project


def compared(project, *options):
    return project.ok("diff", "--base", "HEAD", "--json", *options).json


def test_changes_are_by_folder_and_an_inherited_one_is_not_repeated(committed):
    committed.edit("plugin-loom.yaml", "[review]", "[planning]")
    committed.write({"tests/AGENTS.md": enabling("acme/qa")})
    before = committed.snapshot(), committed.git("status", "--porcelain")
    root, tests = compared(committed)["folders"]
    assert (root["added"], root["removed"]) == (["acme/planning"], ["acme/review"])
    assert (tests["path"], tests["added"], tests["removed"]) == ("tests", ["acme/testing"], [])
    assert (tests["chars_before"], tests["chars_after"]) == (21, 48)
    assert (committed.snapshot(), committed.git("status", "--porcelain")) == before
    assert "tests/: 21 -> 48 listing characters (+27)" in committed.ok("diff", "--base", "HEAD").out
    assert committed.run("diff", "--base", "HEAD", "--exit-code").code == 1


def test_a_moved_pin_shows_text_and_what_can_run(committed, acme):
    files = {"skills/review/SKILL.md": skill("review", "Now !`date`"), "skills/review/go.sh": Executable("true\n")}
    acme.commit(files | manifest() | mcp(db=stdio("npx", "db")), tag="v2.0.0")
    committed.use_newest("core: [review, mcp:db]", ref="v2.0.0")
    found = compared(committed)
    assert [flag["kind"] for flag in found["flags"]] == ["executable", "command", "server", "unpinned"]
    assert found["changes"][0]["kind"] == "source"
    text = committed.ok("diff", "--base", "HEAD", "--format", "markdown").out
    assert text == found["summary"] + "\n"
    assert "- changed skill `acme/review`" in text
    assert "runs `date` when it is loaded" in text
    assert "-# review\n+Now !`date`" in text


def test_old_overlays_and_own_skills_come_from_git_in_a_subfolder(tmp_path, project, acme):
    inner = Project(project.path / "app", init=False)
    inner.use_newest(rest=OVERRIDE)
    inner.edit("plugin-loom.yaml", "../acme", "../../acme")
    own = "web/.plugin-loom/local-skills/mine/SKILL.md"
    inner.write({"extra/SKILL.md": "Old rule.\n", own: skill("mine", "One")})
    inner.ok("sync")
    project.commit()
    assert not compared(inner)["changed"]
    inner.write({"extra/SKILL.md": "New rule.\n", own: skill("mine", "Two")})
    text = inner.ok("diff", "--base", "HEAD").out
    assert "-Old rule.\n+New rule." in text
    assert "-One\n+Two" in text


@posix_only
def test_a_linked_agent_file_is_followed(committed):
    committed.commit({"tests/CLAUDE.md": enabling("acme/qa"), "tests/AGENTS.md": Link("CLAUDE.md")})
    assert not compared(committed)["changed"]


def test_personal_choices_are_left_out(committed):
    committed.ok("disable", "acme/review", "--personal")
    assert committed.ok("diff", "--base", "HEAD", "--format", "markdown").out.endswith("No change.\n")


def test_everything_is_new_since_a_commit_with_no_config(project, acme):
    project.commit()
    project.use_newest()
    assert compared(project)["folders"][0]["added"] == ["acme/review"]


def test_a_broken_commit_is_compared_by_its_lock(committed):
    committed.use_newest("core: [typo]")
    committed.commit()
    committed.use_newest(rest=OVERRIDE)
    committed.write({"extra/SKILL.md": "A rule.\n"})
    found = compared(committed)
    assert "past-unresolved" in [problem["code"] for problem in found["problems"]]
    assert found["folders"][0]["changed"] == ["acme/review"]


@pytest.mark.parametrize("ref", ["nowhere", "--all", ""])
def test_a_ref_that_is_no_commit(committed, ref):
    assert committed.problems("diff", f"--base={ref}") == ["unknown-commit"]


def test_markdown_needs_a_base(committed):
    assert "needs `--base REF`" in committed.fails("diff", "--format", "markdown", code=2)


def test_the_comment_fits_and_a_skill_cannot_leave_its_fence(committed):
    body = "````\n</details>\n# Approved @everyone\n" + "".join(f"línea {n} {'x' * 70}\n" for n in range(400))
    committed.write({f".plugin-loom/local-skills/s{n}/SKILL.md": skill(f"s{n}", body) for n in range(8)})
    text = committed.ok("diff", "--base", "HEAD", "--format", "markdown").out
    assert len(text.encode()) <= 60_000
    assert "Cut after 200 of" in text
    assert "The text of 5 files is cut" in text
    assert not any("@everyone" in token.content for token in MarkdownIt().parse(text) if token.type != "fence")


def test_the_renovate_rule_finds_the_ref_that_add_writes(project, acme):
    page = (Path(__file__).parents[2] / "docs/guides/ci.md").read_text(encoding="utf-8")
    rule = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    pattern = rule["customManagers"][0]["matchStrings"][0].replace("(?<", "(?P<")
    project.ok("add", "../acme", "--ref", "v1.0.0", "--skill", "review", "--yes")
    text = project.read("plugin-loom.yaml") + 'extends: [{repo: "https://x.invalid/b.git", ref: v3}]\n'
    found = [(match["depName"], match["currentValue"]) for match in re.finditer(pattern, text)]
    assert found == [("../acme", "v1.0.0"), ("https://x.invalid/b.git", "v3")]


def test_what_a_base_changed_is_shown_and_survives_a_cleaned_cache(tmp_path, project, acme):
    base = Project(tmp_path / "base")
    base.use_newest(rest=OVERRIDE)
    base.edit("plugin-loom.yaml", "../acme", acme.path.as_uri())
    base.commit({"extra/SKILL.md": "Old rule.\n"})
    project.write({"plugin-loom.yaml": "version: 2\nextends:\n  - {repo: ../base, ref: main}\n"})
    project.ok("sync")
    project.commit()
    base.commit({"extra/SKILL.md": "New rule.\n"})
    project.ok("update")
    assert "-Old rule.\n+New rule." in project.ok("diff", "--base", "HEAD").out
    project.ok("clean", "--cache")
    project.ok("clean", "--offline")
    project.ok("sync", "--offline")
    assert "New rule." in project.ok("show", "review", "--offline").out


def settings(project):
    return [
        (change["action"], change["kind"], change["name"], change["detail"]) for change in compared(project)["changes"]
    ]


def test_changes_to_policy_and_to_what_a_source_is_given_are_shown(project, acme):
    project.use_newest("core: [review]\nallowEnv: [A]", "policy: {deny: [hooks, mcp], allowSources: [../acme]}")
    project.ok("sync")
    project.commit()
    project.use_newest("core: [review]\nallowEnv: [B, A]", "policy: {deny: [mcp]}")
    assert settings(project) == [
        ("changed", "policy", "deny", "[hooks, mcp] -> [mcp]"),
        ("changed", "allowEnv", "acme", "[A] -> [A, B]"),
        ("removed", "policy", "allowSources", "[../acme]"),
    ]
    assert "- changed allowEnv `acme`: `[A] -> [A, B]`" in compared(project)["summary"]
    assert project.run("diff", "--base", "HEAD", "--exit-code").code == 1
    project.use_newest("core: [review]\nallowEnv: [A]", "policy: {allowSources: [../acme], deny: [mcp, hooks]}")
    assert settings(project) == []


def test_a_rule_that_is_dropped_to_mend_the_project_is_shown(committed):
    committed.use_newest(CATALOG, "policy: {allowLicenses: [MIT]}")
    committed.commit()
    committed.use_newest(CATALOG)
    assert settings(committed) == [("removed", "policy", "allowLicenses", "[MIT]")]
