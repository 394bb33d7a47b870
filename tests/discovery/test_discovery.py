import pytest
from kit import Link, Repo, posix_only, skill


@pytest.fixture
def source(tmp_path, project):
    """Commits a skill in each folder, named after it unless a text is given, and lists what `add` finds."""

    def make(*folders, files=None):
        named = {f"{folder}/SKILL.md": skill(folder.rpartition("/")[2], folder) for folder in folders}
        Repo(tmp_path / "acme").commit(named | (files or {}), tag="v1.0.0")
        lines = project.ok("add", "../acme", "--list").out.splitlines()
        return [tuple(line.split("\t")[:2]) for line in lines]

    return make


def test_skills_are_found_at_any_depth_but_not_in_samples_or_other_skills(source):
    found = source("skills/a", "skills/a/inner", "x/y/z/b", "tests/c", "template", "skills/examples", "d/fixtures/e")
    assert found == [("a", "skills/a"), ("b", "x/y/z/b"), ("examples", "skills/examples")]


def test_a_root_skill_hides_nothing(source, project):
    assert source("skills/a", files={"SKILL.md": skill("whole")}) == [("a", "skills/a"), ("whole", ".")]
    project.use("core: [whole]")
    project.ok("sync")
    assert project.lock["skills"]["acme/whole"]["origin"] == "."


def test_an_invalid_declared_name_gives_way_to_the_slugged_folder(source, project):
    files = {"My Tool_2/SKILL.md": skill("Not Valid"), "skills/folder/SKILL.md": skill("declared")}
    assert source(files=files) == [("declared", "skills/folder"), ("my-tool-2", "My Tool_2")]
    project.use("core: [my-tool-2, declared, folder]")
    project.ok("sync")
    for name in ("my-tool-2", "declared", "folder"):
        assert f"\nname: {name}\n" in project.woven(name)


def test_a_repeated_name_prefers_skills_then_visible_folders(source):
    assert source("skills/x/a", "plugins/a", ".claude/skills/a", "other/b", ".agents/skills/b") == [
        ("a", "skills/x/a"),
        ("b", "other/b"),
    ]


def test_dot_folders_are_listed_only_if_there_is_nothing_else(source):
    assert source(".claude/skills/a", ".agents/skills/a", ".other/b") == [("a", ".agents/skills/a"), ("b", ".other/b")]
    assert source("skills/.curated/c", "skills/.system/d") == [("c", "skills/.curated/c"), ("d", "skills/.system/d")]


def test_identical_trees_are_one_skill(source):
    assert source(files={"one/a/SKILL.md": skill("a"), "two/a/SKILL.md": skill("a")}) == [("a", "one/a")]


def test_an_ambiguous_name_lists_candidates_and_an_alias_settles_it(source, project):
    source("one/a", "two/a", "tests/hidden")
    project.use("core: [a]")
    error = project.fails("sync")
    assert "    one/a\n    two/a\n" in error
    project.use("core: [a, b]\naliases: {a: two/a, b: tests/hidden}")
    project.ok("sync")
    assert project.woven("a").endswith("two/a\n")
    assert "\nname: b\n" in project.woven("b")


def test_path_narrows_a_source_to_a_subfolder(source, project):
    source("one/skills/a", "two/skills/a")
    project.use("path: two\ncore: [a]")
    project.ok("sync")
    assert project.lock["skills"]["acme/a"]["origin"] == "two/skills/a"
    project.use("path: twoo\ncore: [a]")
    assert "did you mean `two`?" in project.fails("sync")


@posix_only
def test_a_linked_folder_is_not_searched_but_can_be_named(source, project):
    assert source("real/a", files={"skills/b": Link("../real/a")}) == [("a", "real/a")]
    project.use("core: [b]")
    project.ok("sync")
    assert "\nname: b\n" in project.woven("b")


def test_catalogs_in_a_source_are_not_read(source, project):
    source("skills/a", files={"plugin-loom.catalogs.yaml": "x: [a]"})
    project.use("core: [a]")
    assert "catalogs belong in the project's config" in project.ok("sync").err


def test_an_override_must_use_the_name_that_the_skill_is_selected_by(acme, project):
    project.write({"ours/SKILL.md": "Ours."})
    project.use("core: [critique]\naliases: {critique: review}", "overrides: {acme/review: {mode: extend, path: ours}}")
    assert "change its key to `acme/critique`" in project.fails("sync")
    project.edit("plugin-loom.yaml", "acme/review", "acme/reveiw")
    assert "has no skill `reveiw`" in project.fails("sync")
    project.edit("plugin-loom.yaml", "acme/reveiw", "acme/testing")
    assert "its override has no effect" in project.ok("sync").err
