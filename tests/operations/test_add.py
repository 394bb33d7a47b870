import pytest
from hint_kit import paste_git
from kit import Executable, Repo, enabling, posix_only, skill, skills
from plugin_kit import subagent

from plugin_loom.kinds.skill import SkillKind
from plugin_loom.sources.locator import default_id, parse_locator

CONFIG = "plugin-loom.yaml"


@pytest.fixture
def github(tmp_path, home):
    """The repository team/skills, as git finds it through `insteadOf`."""
    with (home / ".gitconfig").open("a") as config:
        config.write(f'[url "{(tmp_path / "hub").as_uri()}/"]\n\tinsteadOf = https://github.com/\n')
    repo = Repo(tmp_path / "hub/team/skills.git")
    repo.commit(skills("pdf", "docx"), tag="v1")
    return repo


@pytest.mark.parametrize(
    ("typed", "repo", "ref", "source_id"),
    [
        ("o/r", "https://github.com/o/r.git", None, "o-r"),
        ("o/r.js#fix/x", "https://github.com/o/r.js.git", "fix/x", "o-r-js"),
        ("github.com/o/r/?tab=readme", "https://github.com/o/r", None, "o-r"),
        ("git@github.com:o/r.git", "git@github.com:o/r.git", None, "o-r"),
        ("https://gitlab.com/g/sub/r.git#v1", "https://gitlab.com/g/sub/r.git", "v1", "sub-r"),
        ("https://gitlab.com/g/sub/r/-/tree/main/x", "https://gitlab.com/g/sub/r.git", None, "sub-r"),
        ("https://org@dev.azure.com/org/p/_git/r", "https://org@dev.azure.com/org/p/_git/r", None, "p-r"),
    ],
)
def test_what_people_type_names_a_repository(tmp_path, typed, repo, ref, source_id):
    locator = parse_locator(typed, tmp_path, tmp_path)
    assert (locator.repo, locator.ref, default_id(repo, tmp_path)) == (repo, ref, source_id)


def test_add_starts_a_pinned_project_at_the_git_root(github, project):
    project.write({"deep/x": ""})
    project.ok("add", "team/skills", "--skill", "pdf", "--yes", cwd="deep")
    entry = "  - id: team-skills\n    repo: https://github.com/team/skills.git\n    ref: main\n    core:\n      - pdf\n"
    assert entry in project.read(CONFIG)
    assert project.lock["sources"]["team-skills"]["commit"] == github.git("rev-parse", "HEAD")
    assert project.names(".agents/skills") == project.names(".claude/skills") == ["pdf"]


def test_adding_again_reuses_the_source_and_its_pin(github, project):
    project.ok("add", "team/skills", "--skill", "pdf", "--yes")
    before = project.snapshot(times=True)
    github.commit({"skills/docx/SKILL.md": skill("docx", "Moved on.")})
    assert project.ok("add", "team/skills", "--skill", "pdf").out.startswith("Up to date.")
    assert project.snapshot(times=True) == before
    project.ok("add", "https://github.com/Team/skills", "--ref", "main", "--skill", "docx", "--yes")
    assert "core:\n      - docx\n      - pdf\n" in project.read(CONFIG)
    assert project.woven("docx") == skill("docx")
    assert "--as ID" in project.fails("add", "team/skills#v1", "--skill", "pdf", "--yes")


@pytest.mark.parametrize("tail", ["tree/fix/x/skills/pdf", "blob/fix/x/skills/pdf/SKILL.md#L3"])
def test_a_browser_link_gives_the_longest_ref_and_the_skill(github, project, tail):
    github.git("tag", "fix")
    github.git("branch", "fix/x")
    project.ok("add", f"https://github.com/team/skills/{tail}", "--yes")
    assert "ref: fix/x\n    core:\n      - pdf\n" in project.read(CONFIG)


def test_several_skills_are_never_all_installed_by_default(github, project):
    error = project.fails("add", "team/skills", "--yes", code=2)
    assert "    docx  (skills/docx)\n    pdf  (skills/pdf)\nhint: give `--skill NAME` for each, or `--all`\n" in error
    assert not project.exists(".plugin-loom")
    project.ok("add", "team/skills", "--all", "--yes")
    assert project.effective() == ["docx", "pdf"]


@posix_only
def test_without_a_terminal_it_shows_the_proposal_and_needs_yes(tmp_path, project):
    files = {"SKILL.md": skill("solo", extra="allowed-tools: [Bash, Read]\n"), "run": Executable("x")}
    commit = Repo(tmp_path / "solo").commit(files)
    error = project.fails("add", "../solo", code=2)
    for part in (
        "../solo",
        f"main at commit {commit[:12]}",
        "`run`",
        "Bash Read",
        "17 chars",
        f"create {CONFIG}",
        "--yes",
    ):
        assert part in error
    project.ok("add", "../solo", "--dry-run")
    assert project.snapshot() == {}


def test_list_writes_nothing(github, project):
    assert (
        project.ok("add", "team/skills", "--list").out
        == "docx\tskills/docx\tUse for docx.\npdf\tskills/pdf\tUse for pdf.\n"
    )
    assert [path.name for path in project.path.iterdir()] == [".git"]


def test_a_catalog_is_enabled_in_the_same_step(acme, project):
    project.write({"apps/x": ""})
    options = ["--catalog", "qa", "--when", "Always.", "--path", "web", "--as", "a"]
    project.ok("add", "../../acme", "--skill", "testing", *options, "--yes", cwd="apps")
    assert "repo: ../acme\n" in project.read(CONFIG)
    assert project.read("apps/web/AGENTS.md") == enabling("a/qa")
    assert (project.effective(), project.effective("apps/web")) == ([], ["testing"])
    project.fails("add", "../acme", "--skill", "review", "--when", "Always.", "--yes", code=2)


def test_a_name_clash_gives_an_alias_that_works(acme, project, tmp_path):
    Repo(tmp_path / "other").commit({"review/SKILL.md": skill("review", "Another.")})
    project.use()
    assert "`--skill other-review=review`" in project.fails("add", "../other", "--yes")
    project.ok("add", "../other", "--skill", "other-review=review", "--yes")
    assert project.effective() == ["other-review", "review"]


def test_an_ambiguous_skill_is_chosen_by_path_or_aliased_by_all(project, tmp_path):
    Repo(tmp_path / "many").commit({f"plugins/{name}/skills/setup/SKILL.md": skill("setup", name) for name in "ab"})
    assert "`--skill plugins/a/skills/setup`" in project.fails("add", "../many", "--skill", "setup", "--yes")
    project.ok("add", "../many", "--skill", "plugins/b/skills/setup", "--yes")
    assert project.woven("setup") == skill("setup", "b")
    assert "NEW-NAME=" in project.fails("add", "../many", "--skill", "plugins/a/skills/setup", "--yes")
    project.ok("add", "../many", "--all", "--yes")
    assert project.effective() == ["a-setup", "b-setup", "setup"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["team/gone"],
        ["team/skills#nope"],
        ["./nowhere"],
        ["team/skills", "--as", "a b"],
        ["team/skills", "--catalog", "a/b"],
    ],
)
def test_a_failed_add_leaves_no_trace(github, project, arguments):
    assert "error: " in project.fails("add", *arguments, "--skill", "pdf", "--yes", code=1 + (len(arguments) > 1))
    assert [path.name for path in project.path.iterdir()] == [".git"]


@pytest.fixture
def crowded(acme, project):
    project.configure("""
        sources:
          # Ours
          - id: acme
            repo: ../acme
            core: [commits, critique]  # always
            catalogs:
              qa: [testing]
              all: [testing, planning]
            aliases: {critique: review}
          - {id: twin, repo: ../acme}
        core: [acme/critique, twin/planning]
        targets: [agents]
    """)
    project.write({"qa/AGENTS.md": "Prose.\n\n" + enabling("acme/qa", "acme/all")})
    project.ok("override", "extend", "acme/critique")
    return project


def test_remove_takes_a_skill_out_everywhere_and_leaves_its_overlay(crowded):
    before = crowded.read(CONFIG)
    assert "acme/critique" in crowded.fails("remove", "acme/critique", code=2)
    assert "stays in `.plugin-loom/overrides/acme/critique`" in crowded.ok("remove", "acme/critique", "--yes").err
    expected = before.replace(", critique]", "]").replace("critique: review", "").replace("acme/critique, ", "")
    assert crowded.read(CONFIG) == expected[: expected.index("  acme/critique:")]
    assert crowded.names(".agents/skills") == ["commits", "planning"]
    assert crowded.exists(".plugin-loom/overrides/acme/critique/SKILL.md")


def test_a_catalog_goes_with_its_last_skill(crowded):
    crowded.ok("remove", "acme/testing", "--yes")
    assert crowded.read("qa/AGENTS.md") == "Prose.\n\n" + enabling("acme/all")
    crowded.ok("check")


def test_remove_takes_a_source_out_with_its_activations(crowded):
    assert "did you mean `testing`" in crowded.fails("remove", "acme/testnig", "--yes")
    crowded.ok("remove", "acme", "--yes")
    assert list(crowded.lock["sources"]) == ["twin"]
    assert "acme" not in crowded.read("qa/AGENTS.md")
    assert "# Ours" in crowded.read(CONFIG)
    assert not crowded.exists("qa/.agents")


def test_remove_needs_the_agent_files_that_it_must_edit(crowded):
    clone = crowded.clone()
    clone.git("sparse-checkout", "init", "--cone")
    clone.git("sparse-checkout", "set", ".plugin-loom")
    paste_git(clone, clone.fails("remove", "acme/testing", "--yes"))
    assert clone.exists("qa/AGENTS.md")


def test_a_skill_newer_than_the_pin_points_to_update(acme, project):
    project.use(ref="main")
    project.ok("sync")
    acme.commit(skills("fresh"))
    assert "first run `plugin-loom update acme`" in project.fails("add", "acme", "--skill", "fresh", "--yes")
    assert "is not a git repository" in project.fails("add", "../acme/skills", "--yes")


@pytest.mark.parametrize("options", [[], ["--follow"], ["--catalog", "qa"], ["--catalog", "qa", "--when", "Always."]])
def test_all_builds_each_skill_once(project, acme, monkeypatch, options):
    built = []
    build = SkillKind.build
    monkeypatch.setattr(SkillKind, "build", lambda kind, draft: built.append(draft.key.name) or build(kind, draft))
    project.ok("add", "../acme", "--all", "--yes", *options)
    assert sorted(built) == ["commits", "planning", "review", "testing"]


def test_the_preview_calls_a_subagents_limit_by_its_own_name(project, acme):
    acme.commit({"agents/critic.md": subagent("critic", "tools: Read, Grep\n")})
    assert "\n           tools: Read, Grep\n" in project.ok("add", "../acme", "--agent", "critic", "--yes").err
