import pytest
from kit import PACKAGE, Executable, Link, Repo, enabling, posix_only, skill, skills

CATALOGS = "core: [review]\ncatalogs: {web: [planning], qa: [testing]}"
LOCAL = ".plugin-loom/local-skills"


def test_a_folder_has_core_local_and_the_catalogs_above_it(acme, project):
    project.use(CATALOGS)
    project.write({"apps/AGENTS.md": enabling("acme/web"), "apps/é b/AGENTS.md": enabling("acme/qa")})
    project.write({f"{LOCAL}/mine/SKILL.md": skill("mine"), "apps/é b/src/x": "", "docs/AGENTS.md": "Prose."})
    project.ok("sync")
    assert project.effective("docs") == ["mine", "review"]
    assert project.effective("apps") == ["mine", "planning", "review"]
    assert project.effective("apps/é b/src") == ["mine", "planning", "review", "testing"]
    assert sorted(project.lock["scopes"]) == [".", "apps", "apps/é b"]


def test_the_package_follows_the_working_folder_and_check_follows_the_package(acme, project):
    project.use(CATALOGS)
    project.write({"web/AGENTS.md": enabling("acme/web")})
    assert "for scope `web`" in project.ok("sync", cwd="web").out
    assert project.names(f"{PACKAGE}/skills") == ["planning", "review"]
    project.ok("check")
    project.ok("sync", "--project-root", project.path, cwd="..")
    assert project.names(f"{PACKAGE}/skills") == ["review"]
    project.ok("sync", "--cwd", "web")
    assert project.names(f"{PACKAGE}/skills") == ["planning", "review"]


def test_agent_files_that_are_not_the_projects_make_no_scope(acme, project):
    project.use(CATALOGS)
    broken = enabling("acme/nope")
    Repo(project.path / "vendored").commit({"AGENTS.md": broken})
    project.write({".gitignore": "build/\n", "nested/plugin-loom.yaml": "version: 1\n"})
    folders = ["build", "nested", "nested/deep", ".claude/skills/x", "a/.agents/skills/x", ".plugin-loom/overrides/x"]
    project.write({f"{folder}/AGENTS.md": broken for folder in folders})
    project.ok("sync")
    assert list(project.lock["scopes"]) == ["."]


def test_a_skills_own_agent_file_makes_no_scope_in_a_committed_target(acme, project):
    acme.commit({"skills/review/AGENTS.md": enabling("acme/nope")}, tag="v1.0.0")
    project.use(rest="targets: [{path: tools/skills}]\ncommitTargets: true")
    project.ok("sync")
    assert project.clone().ok("check").code == 0


def test_another_root_agent_file_is_read_in_place_of_agents_md(acme, project):
    project.use(CATALOGS, "rootAgentFile: docs/CLAUDE.md")
    project.write({"AGENTS.md": enabling("acme/web")})
    project.ok("enable", "acme/qa", "--when", "Tests.")
    assert "- acme/qa" in project.read("docs/CLAUDE.md")
    assert project.effective() == ["review", "testing"]


@pytest.fixture
def rivals(acme, project, tmp_path):
    Repo(tmp_path / "other").commit({"skills/review/SKILL.md": skill("review", "Another.")} | skills("testing"))
    project.configure("""
        sources:
          - {id: acme, repo: ../acme, catalogs: {all: [review, testing]}}
          - {id: other, repo: ../other, catalogs: {all: [review], same: [testing]}}
    """)
    return project


def test_two_skills_of_one_name_in_any_scope_are_an_error_that_names_both(rivals):
    rivals.write({"a/AGENTS.md": enabling("acme/all"), "a/b/AGENTS.md": enabling("other/all")})
    error = rivals.fails("sync")
    assert "scope `a/b` has two skills named `review`: `acme/review` and `other/review`" in error
    assert "aliases: {other-review: review}" in error
    assert "override" in error


def test_one_name_in_scopes_that_do_not_nest_is_fine(rivals):
    rivals.write({"a/AGENTS.md": enabling("acme/all"), "b/AGENTS.md": enabling("other/all")})
    rivals.ok("sync", cwd="a")
    assert "edited" not in rivals.ok("sync", cwd="b").err
    assert "Another." in rivals.woven("review")


def test_the_same_skill_twice_is_fine(rivals):
    rivals.write({"AGENTS.md": enabling("acme/all", "other/same"), "a/AGENTS.md": enabling("acme/all")})
    assert rivals.effective("a") == ["review", "testing"]


def test_a_local_skill_cannot_silently_shadow_a_shared_one(acme, project):
    project.use()
    project.write({f"{LOCAL}/review/SKILL.md": skill("review", "Mine.")})
    assert "`acme/review` and local skill `review`" in project.fails("sync")


def test_local_skills_hash_alike_whatever_the_litter_and_line_ends(project):
    project.configure("")
    project.write({f"{LOCAL}/mine/SKILL.md": skill("mine"), f"{LOCAL}/mine/a.bin": b"\0\r\n"})
    project.ok("sync")
    project.write({f"{LOCAL}/mine/SKILL.md": skill("mine").replace("\n", "\r\n"), f"{LOCAL}/mine/.DS_Store": "x"})
    project.write({f"{LOCAL}/.DS_Store": "x", f"{LOCAL}/mine/__pycache__/a.pyc": "x"})
    project.ok("sync", "--locked")
    assert project.woven("mine", "a.bin") == "\0\r\n"


@posix_only
def test_without_an_executable_bit_the_index_has_it(project):
    project.configure("")
    project.write({f"{LOCAL}/mine/SKILL.md": skill("mine"), f"{LOCAL}/mine/run": Executable("#!/bin/sh\n")})
    project.ok("sync")
    clone = project.clone("clone", "-c", "core.fileMode=false")
    (clone.path / LOCAL / "mine/run").chmod(0o644)
    clone.ok("sync", "--locked")
    (clone.path / PACKAGE / "skills/mine/run").chmod(0o644)
    clone.ok("check")


def test_a_local_skills_link_to_a_sibling_that_is_not_active_warns(acme, project):
    project.use()
    project.write({".plugin-loom/local-skills/own/SKILL.md": skill("own", "[a](../testing/SKILL.md)")})
    project.ok("sync")
    assert project.codes() == ["sibling-inactive"]
    project.use("core: [review, testing]")
    assert "warning" not in project.ok("sync").err


def test_enable_creates_the_folder_and_syncs_for_it(acme, project):
    project.use(CATALOGS)
    project.write({"apps/x": ""})
    result = project.ok("enable", "acme/web", "--when", "Pages.", "--path", "web", cwd="apps")
    assert "note: there is no folder `apps/web`, so this command creates it" in result.err
    assert project.read("apps/web/AGENTS.md") == enabling("acme/web").replace("Always.", "Pages.")
    assert project.names(f"{PACKAGE}/skills") == ["planning", "review"]


def test_enable_without_a_path_means_the_root_from_anywhere(acme, project):
    project.use(CATALOGS)
    project.write({"apps/x": ""})
    project.ok("enable", "acme/web", "--when", "Pages.", cwd="apps")
    project.ok("enable", "acme/web", "--when", "Forms.", "--no-sync", cwd="apps")
    assert project.read("AGENTS.md") == enabling("acme/web").replace("Always.", "Forms.")


def test_no_sync_only_edits(acme, project):
    project.use(CATALOGS)
    project.ok("enable", "acme/web", "--when", "Pages.", "--no-sync")
    assert sorted(project.snapshot()) == ["AGENTS.md", "plugin-loom.yaml"]


@pytest.mark.parametrize("path", ["..", "build/x", ".claude/skills/x", ".git", "file", "file/below", "nested"])
def test_enable_refuses_a_folder_that_cannot_be_a_scope(acme, project, path):
    project.use(CATALOGS)
    project.write({".gitignore": "build/\n", "file": "", "nested/plugin-loom.yaml": "version: 1\n"})
    assert project.fails("enable", "acme/web", "--when", "Pages.", "--path", path).startswith("error: ")


def test_an_enable_that_cannot_sync_leaves_the_agent_file_alone(rivals):
    rivals.write({"AGENTS.md": enabling("acme/all")})
    assert "two skills named `review`" in rivals.fails("enable", "other/all", "--when", "Never.", "--path", "new")
    assert "did you mean `other/all`" in rivals.fails("enable", "other/al", "--when", "Never.")


@posix_only
def test_a_linked_agent_file_stays_a_link(acme, project):
    project.use(CATALOGS)
    project.write({"CLAUDE.md": "Prose.\n", "AGENTS.md": Link("CLAUDE.md"), "web/AGENTS.md": Link("../CLAUDE.md")})
    project.ok("enable", "acme/web", "--when", "Pages.")
    assert (project.path / "AGENTS.md").is_symlink()
    assert project.read("CLAUDE.md").startswith("Prose.\n\n## Plugin Loom\n")
    project.ok("check")


def test_disable_reverses_enable_and_says_where_else_to_look(acme, project):
    project.use(CATALOGS, "targets: [agents]")
    project.ok("enable", "acme/web", "--when", "Pages.", "--path", "web")
    assert "give `--path web`" in project.fails("disable", "acme/web")
    project.ok("disable", "acme/web", "--path", "web")
    assert list(project.lock["scopes"]) == ["."]
    assert list((project.path / "web").iterdir()) == []
    assert "is not enabled" in project.ok("disable", "acme/web").err


def test_init_writes_a_config_that_syncs(acme, project):
    project.ok("init", "--source-id", "acme", "--repo", "../acme", "--ref", "v1.0.0")
    assert "targets: [agents, claude]" in project.read("plugin-loom.yaml")
    project.ok("sync")
    assert project.lock["sources"]["acme"]["ref"] == "v1.0.0"


def test_init_keeps_an_existing_config_even_when_forced(project):
    project.configure("# Mine")
    assert "--force" in project.fails("init")
    project.ok("init", "--force")
    assert "# Mine" in project.read(".plugin-loom/rescued/plugin-loom.yaml")
    assert project.git("status", "--porcelain") == "?? plugin-loom.yaml"


@pytest.mark.parametrize("options", [["--repo=--upload-pack=x"], ["--repo", "https://u:secret@h.invalid/r"]])
def test_init_refuses_an_unsafe_repository(project, options):
    assert "secret" not in project.fails("init", *options)


@pytest.mark.parametrize("heading", ["##Plugin Loom", "**Plugin Loom**", "## Plugin Loom catalogs"])
def test_a_catalog_under_a_mistyped_heading_warns(acme, project, heading):
    project.use(CATALOGS)
    project.write({"AGENTS.md": f"{heading}\n\n- acme/qa\n"})
    assert "is not under a `Plugin Loom` heading" in project.ok("sync").err


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("Enable catalogs: acme/qa", "write the line `- acme/qa`"),
        ("**Enable:** `acme/web`, and `acme/qa`.", "write the line `- acme/qa`"),
        ("acme/qa", "write the line `- acme/qa`"),
        ("-acme/qa", "write the line `- acme/qa`"),
        ("- acme/qa for the tests", "write the line `- acme/qa`"),
        ("- qa", "write `acme/qa`"),
    ],
)
def test_a_catalog_that_was_meant_to_be_enabled_warns(acme, project, text, hint):
    project.use(CATALOGS)
    project.write({"AGENTS.md": f"## Plugin Loom\n\n{text}\n"})
    said = project.ok("sync").err
    assert "so it is not enabled\n  at AGENTS.md:3\n" in said
    assert f"{hint}\n" in said
    assert project.effective() == ["review"]


@pytest.mark.parametrize("text", ["We leave acme/qa off here.", "docs/style.md", "- notes", "- acme/qa\n- qa"])
def test_other_prose_in_the_section_does_not_warn(acme, project, text):
    project.use(CATALOGS)
    project.write({"AGENTS.md": f"## Plugin Loom\n\n{text}\n"})
    project.ok("sync")
    assert project.codes() == []
