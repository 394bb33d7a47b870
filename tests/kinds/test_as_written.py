"""Skills as people write them and lay them out."""

import pytest
import yaml
from kit import PACKAGE, Link, skill
from problem_kit import errors


@pytest.mark.parametrize("file", ["skill.md", "Skill.md", "SKILL.MD"])
@pytest.mark.parametrize("folder", ["skills/odd", "tools/odd"])
def test_a_skill_file_in_any_case_is_taken(acme, project, file, folder):
    acme.commit({f"{folder}/{file}": skill("odd")}, tag="v1.0.0")
    project.write({f".plugin-loom/local-skills/own/{file}": skill("own")})
    project.ok("add", "../acme", "--skill", "odd", "--yes")
    assert project.names(f"{PACKAGE}/skills/odd") == project.names(f"{PACKAGE}/skills/own") == ["SKILL.md"]
    assert project.codes("--strict") == []


def test_such_a_file_takes_no_name_from_another_skill_and_a_manual_is_none(acme, project):
    files = {"skills/a/skill.md": skill("a", "Lower."), ".claude/skills/a/SKILL.md": skill("a", "Exact.")}
    files |= {"kit/skill.md": skill("kit"), "kit/b/SKILL.md": skill("b"), "docs/skill.md": "# On skills\n"}
    acme.commit(files, tag="v1.0.0")
    project.use("core: [a, b]")
    project.ok("sync")
    assert "Exact." in project.woven("a")
    assert "docs" not in project.ok("add", "acme", "--list").out


def test_exclude_leaves_files_out_from_each_skills_folder(acme, project):
    files = {"SKILL.md": skill("app"), "src/a.py": "", "src/bad": Link("nowhere"), "doc/a.mp4": "", "doc/keep.md": ""}
    acme.commit(files, tag="v1.0.0")
    project.use('core: [app]\nexclude: [src/, "*.mp4", /skills, "*.md", "!keep.md"]')
    project.ok("sync")
    assert sorted(project.lock["skills"]["acme/app"]["files"]) == ["SKILL.md", "doc/keep.md"]
    project.edit("plugin-loom.yaml", ' "*.mp4",', "")
    assert "`exclude` was edited" in project.fails("check")
    assert "lock-stale" in project.clone().codes("--offline")


def test_a_line_that_is_no_pattern_is_refused(acme, project):
    project.use("core: [review]\nexclude: ['src\\']")
    assert errors(project, "sync") == ["config-invalid"]


@pytest.mark.parametrize("typed", ["far", "vendor/far/skills/x"])
def test_the_submodule_is_named(acme, project, typed):
    acme.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/far")
    acme.git("commit", "-qm", "Submodule")
    assert "`vendor/far` is a submodule" in project.fails("add", "../acme", "--skill", typed, "--yes")


def test_a_skill_that_vanished_upstream_has_a_way_out(acme, project):
    project.use()
    project.ok("sync")
    acme.commit({"skills/review/SKILL.md": None, "skills/reviewer/SKILL.md": skill("reviewer")}, tag="v2")
    said = project.fails("update", "acme", "--to", "v2")
    assert "`plugin-loom remove acme/review`" in said
    assert "`aliases: {review: reviewer}`" in said


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("start", [" ", "\n  "])
def test_a_plain_description_may_run_over_lines(acme, project, start, newline):
    description = f"description:{start}Reads tables.\n  Use when: a query is slow,\n  or fails.\n"
    text = f"---\nname: x\n{description}license: MIT\n---\nBody.\n"
    acme.commit({"skills/sql/SKILL.md": text.replace("\n", newline)}, tag="v1.0.0")
    project.use("core: [sql]")
    project.ok("sync")
    fields = yaml.safe_load(project.woven("sql").split("---")[1])
    assert fields == {
        "name": "sql",
        "description": "Reads tables. Use when: a query is slow, or fails.",
        "license": "MIT",
    }
    project.edit(f"{PACKAGE}/skills/sql/SKILL.md", "Body.", "Ours.")
    project.ok("override", "patch", "acme/sql")
    assert "+description" not in project.read(".plugin-loom/overrides/acme/sql.patch")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "---\nname: own\ndescription:\xa0Text.\n---\n",
            "a no-break space, as text copied from a web page can (line 3)",
        ),
        ("---\nname: own\ndescription: >\n\xa0\xa0Text.\n---\n", "a no-break space"),
        ("---\xa0\nname: own\ndescription: Text.\n---\n", "a no-break space"),
        ("---\n\x1b[1mname\x1b[0m: own\ndescription: Text.\n---\n", "a terminal's colour code (line 2)"),
        ("\x1b[32m---\nname: own\n---\n", "a terminal's colour code"),
        ("---\ndescription: Text.\n  license: MIT\n---\n", "(line 3)"),
    ],
)
def test_the_cause_of_bad_frontmatter_is_named(project, text, cause):
    project.configure("")
    project.write({".plugin-loom/local-skills/own/SKILL.md": text})
    assert cause in project.fails("sync")
