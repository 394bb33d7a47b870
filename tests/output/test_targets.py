import shutil

import pytest
from kit import PACKAGE, Link, enabling, posix_only, skill

CATALOGS = "core: [review]\ncatalogs: {web: [planning, review], qa: [testing]}"


@pytest.fixture
def monorepo(acme, project):
    def make(rest):
        project.use(CATALOGS, rest)
        project.write({"web/AGENTS.md": enabling("acme/web"), "tests/AGENTS.md": enabling("acme/qa")})
        return project

    return make


def test_each_target_holds_what_its_client_does_not_inherit(monorepo):
    project = monorepo("targets: [agents, claude, gemini, loom, {path: .kiro/skills}]")
    project.ok("sync", cwd="tests")
    for folder in (".agents/skills", ".claude/skills", ".kiro/skills"):
        assert [project.names(f"{s}/{folder}") for s in (".", "web", "tests")] == [
            ["review"],
            ["planning"],
            ["testing"],
        ]
    assert not project.exists(".gemini")
    assert project.names("web/.gemini/skills") == ["review"]
    assert project.names("web/.loom/skills") == ["planning.md", "review.md"]
    assert project.git("status", "--porcelain", "-uall").count("\n") == 3


def test_gemini_alone_holds_everything(monorepo):
    project = monorepo("targets: [gemini]")
    project.ok("sync")
    assert project.names("web/.gemini/skills") == ["planning", "review"]


def test_a_flat_skill_says_where_its_other_files_are(acme, monorepo):
    acme.commit({"skills/review/ref/more.md": "More."}, tag="v1.0.0")
    project = monorepo("targets: [loom]")
    project.ok("sync")
    assert project.read(".loom/skills/review.md").startswith(skill("review"))
    assert "`.loom/skill-files/review/`" in project.read(".loom/skills/review.md")
    assert sorted(project.snapshot(".loom/skill-files/review")) == ["ref", "ref/more.md"]
    assert project.read("web/.loom/skills/planning.md") == skill("planning")


@pytest.mark.parametrize("rules", ["*.log\n", "*.log\r\n# mine\r\n", "*.log\n\n"])
def test_hand_written_skills_and_ignore_rules_outlive_a_target(monorepo, rules):
    project = monorepo("")
    project.write({".claude/skills/mine/SKILL.md": skill("mine"), ".claude/skills/.gitignore": rules})
    project.ok("sync")
    before = {name: entry for name, entry in project.snapshot().items() if "plugin-loom" not in name}
    monorepo("targets: [agents, claude, gemini, loom]").ok("sync")
    assert project.read(".claude/skills/.gitignore").startswith(rules)
    assert project.git("ls-files", "-o", "--exclude-standard", ".claude").split() == [
        ".claude/skills/.gitignore",
        ".claude/skills/mine/SKILL.md",
    ]
    monorepo("").ok("sync")
    assert {name: entry for name, entry in project.snapshot().items() if "plugin-loom" not in name} == before


def test_a_rule_typed_into_our_block_is_kept(monorepo):
    project = monorepo("targets: [agents]")
    project.ok("sync")
    project.edit(".agents/skills/.gitignore", "/review\n", "/review\n*.tmp\n/private\n")
    project.write({".agents/skills/private/SKILL.md": skill("private")})
    project.ok("sync")
    assert project.read(".agents/skills/.gitignore").endswith("# plugin-loom: end\n*.tmp\n/private\n")
    assert project.names(".agents/skills") == ["private", "review"]


@pytest.mark.parametrize("folder", ["review", "my-review"])
def test_a_hand_written_skill_of_the_same_name_is_an_error(monorepo, folder):
    project = monorepo("targets: [claude]")
    project.write({f".claude/skills/{folder}/SKILL.md": skill("review", "Mine.")})
    assert f"`.claude/skills/{folder}` was not written by plugin-loom" in project.fails("sync")


def test_an_identical_hand_written_skill_is_adopted(monorepo):
    project = monorepo("targets: [claude]")
    project.write({".claude/skills/review/SKILL.md": skill("review")})
    project.ok("sync", "--quiet")
    monorepo("").ok("sync")
    assert not project.exists(".claude")


@pytest.mark.parametrize(
    ("path", "warns"),
    [
        (".claude/skills/planning", True),
        ("web/src/.claude/skills/planning", True),
        ("tests/.claude/skills/planning", False),
    ],
)
def test_a_hand_written_namesake_on_the_same_path_warns(monorepo, path, warns):
    project = monorepo("targets: [claude]")
    project.ok("sync")
    project.write({f"{path}/SKILL.md": skill("planning", "Mine.")})
    assert ("has the name of `acme/planning`" in project.ok("sync").err) == warns


@posix_only
@pytest.mark.parametrize("link", [{".claude/skills": Link("../.agents/skills")}, {".claude": Link(".agents")}])
def test_a_folder_that_links_to_another_target_is_written_once(monorepo, link):
    project = monorepo("targets: [agents, claude]")
    project.write(link)
    project.ok("sync")
    assert project.names(".claude/skills") == ["review"]
    assert (project.path / next(iter(link))).is_symlink()
    project.ok("check", "--strict")
    assert "edited" not in monorepo("targets: [claude]").ok("sync").err
    assert project.names(".claude/skills") == ["review"]


@posix_only
def test_a_target_that_leaves_the_project_or_serves_two_scopes_is_refused(monorepo, tmp_path):
    project = monorepo("targets: [claude]")
    (tmp_path / "outside").mkdir()
    project.write({".claude": Link("../outside")})
    assert "leaves the project through a link" in project.fails("sync")
    project.write({".claude": None})
    project.write({"web/.claude": Link("../.claude")})
    assert "is the same folder as that of scope" in project.fails("sync")


@pytest.mark.parametrize(
    "path", [".plugin-loom/local-skills", ".plugin-loom", "web", "ours", "ours/in", ".git/x", "..", "."]
)
def test_a_target_that_overlaps_authored_files_is_refused(monorepo, path):
    project = monorepo(f"targets: [{{path: {path}}}]\noverrides: {{acme/review: {{mode: extend, path: ours}}}}")
    project.write({"ours/SKILL.md": "Ours."})
    assert "at plugin-loom.yaml:8" in project.fails("sync")


@pytest.mark.parametrize("other", ["", "commitTargets: true"])
@pytest.mark.parametrize("ours", ["", "commitTargets: true"])
def test_switching_branches_is_never_a_hand_edit(acme, monorepo, ours, other):
    acme.commit({"skills/review/old.md": "Old."}, tag="v1.0.0")
    acme.commit({"skills/review/old.md": None, "skills/review/SKILL.md": skill("review", "New.")}, tag="v2.0.0")
    project = monorepo(f"targets: [agents, loom]\n{ours}")
    project.ok("sync")
    project.commit()
    on_main = project.snapshot()
    project.git("checkout", "-qb", "other")
    project.git("rm", "-rq", "--cached", ".")
    project.use(CATALOGS, f"targets: [agents, claude]\n{other}", ref="v2.0.0")
    project.write({"web/AGENTS.md": None})
    project.ok("sync")
    project.commit()
    on_other = project.snapshot()
    for branch, expected in (("main", on_main), ("other", on_other)) * 2:
        project.git("checkout", "-q", branch)
        assert "warning" not in project.ok("sync", "--locked").err
        assert project.git("status", "--porcelain") == ""
        assert files(project.snapshot()) == files(expected)


def files(snapshot):
    return {name: entry for name, entry in snapshot.items() if entry[0] and "stamp" not in name}


def test_a_branchs_own_skill_where_we_once_wrote_is_left_alone(monorepo):
    project = monorepo("")
    project.commit({".claude/skills/review/SKILL.md": skill("review", "Mine.")})
    project.git("checkout", "-qb", "other")
    shutil.rmtree(project.path / ".claude")
    project.commit()
    monorepo("targets: [claude]").ok("sync")
    project.commit()
    project.git("checkout", "-q", "main")
    assert "edited" not in project.ok("sync").err
    assert project.git("status", "--porcelain", "-uall", ".claude") == ""


def test_lost_state_is_not_a_hand_edit(acme, monorepo):
    project = monorepo("targets: [agents]")
    project.ok("sync")
    shutil.rmtree(project.path / ".plugin-loom")
    project.write({"tests/AGENTS.md": enabling("acme/web")})
    assert "warning" not in project.ok("sync").err
    assert project.names("tests/.agents/skills") == ["planning"]


def test_check_covers_the_targets_that_exist(monorepo):
    project = monorepo("targets: [agents]")
    project.ok("sync")
    shutil.rmtree(project.path / PACKAGE)
    project.ok("check")
    shutil.rmtree(project.path / "web/.agents/skills/planning")
    assert "`web/.agents/skills/planning` is missing" in project.fails("check")


def test_committed_targets_pass_offline_on_an_autocrlf_clone(acme, monorepo):
    acme.commit({"skills/review/dos.txt": "a\r\nb\r\n"}, tag="v1.0.0")
    project = monorepo("targets: [agents, loom]\ncommitTargets: true")
    project.git("config", "core.autocrlf", "input")
    project.ok("sync")
    clone = project.clone("clone", "-c", "core.autocrlf=true")
    assert clone.read(".agents/skills/review/SKILL.md") == skill("review")
    clone.ok("check", "--offline", "--strict")
    clone.ok("sync", "--locked")
    assert clone.git("status", "--porcelain") == ""


def test_committed_targets_fail_check_if_missing_edited_or_ignored(monorepo):
    project = monorepo("targets: [agents]\ncommitTargets: true")
    project.ok("sync")
    project.write({".gitignore": ".agents/\n"})
    assert project.codes() == ["output-ignored"]
    assert set(project.clone("missing").codes("--offline")) == {"output-stale", "output-ignored"}
    project.write({".gitignore": None})
    clone = project.clone("edited")
    clone.commit({".agents/skills/review/SKILL.md": skill("review", "Mine.")})
    assert clone.codes("--offline") == ["output-edited"]
    assert "is saved in" in clone.ok("sync").err


def test_a_scope_over_budget_warns_in_sync_and_fails_check(monorepo):
    project = monorepo("budget: {chars: 46}")
    assert "warning: scope `web` lists 46" not in project.ok("sync").err
    project = monorepo("budget: {chars: 45, skills: 2}")
    assert "warning: scope `web` lists 46 characters, over the budget of 45" in project.ok("sync").err
    assert "    acme/planning: 25 characters\n" in project.fails("check")
    assert monorepo("budget: {skills: 1}").codes() == ["over-budget", "over-budget"]


def test_with_no_budget_a_costly_scope_warns_once(acme, project):
    acme.commit({f"skills/s{n}/SKILL.md": skill(f"s{n}", description="x" * 1000) for n in range(8)}, tag="v1.0.0")
    project.use(f"core: {[f's{n}' for n in range(8)]}\ncatalogs: {{qa: [testing]}}")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    assert project.codes() == ["context-cost"]
    project.ok("check")


def test_a_dropped_skill_goes_even_if_git_tracks_the_copy(monorepo):
    project = monorepo("targets: [claude]")
    project.ok("sync")
    project.git("add", "-f", "tests")
    project.ok("remove", "acme/testing", "--yes")
    assert not project.exists("tests/.claude")


def test_output_that_moved_with_its_folder_is_still_ours(monorepo):
    project = monorepo("targets: [claude]")
    project.ok("sync")
    project.commit()
    project.git("mv", "web", "site")
    assert "warning" not in project.ok("disable", "acme/web", "--path", "site").err
    assert not project.exists("site/.claude")
