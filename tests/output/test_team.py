"""A team's life in git. Each starts from a synced, committed project."""

import subprocess

import pytest
from kit import enabling, skill
from problem_kit import errors, warnings

CONFIG = "plugin-loom.yaml"
MOVED = "qa/.claude/skills/testing"


@pytest.fixture
def team(acme, project):
    acme.commit({"skills/testing/SKILL.md": skill("testing", "Second.")}, tag="v2")
    acme.commit({"skills/testing/SKILL.md": skill("testing", "Third.")}, tag="v3")
    project.use("core: [review]\ncatalogs: {qa: [testing, commits]}", "targets: [agents, claude]")
    project.write({"tests/AGENTS.md": enabling("acme/qa"), "tests/test.py": ""})
    project.ok("sync")
    project.commit()
    return project


@pytest.fixture
def committed(team):
    team.edit(CONFIG, "targets:", "commitTargets: true\ntargets:")
    team.ok("sync")
    team.commit()
    return team


def pull_from(mate, project):
    mate.commit()
    project.git("pull", "-q", "--no-rebase", "--no-edit", str(mate.path), "main")


def conflicted(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n"


@pytest.mark.parametrize("file", ["SKILL.md", "notes.md"])
def test_a_pulled_hand_written_skill_is_not_overwritten(team, file):
    mate = team.clone()
    mate.write({f".claude/skills/review/{file}": skill("review", "By hand.")})
    pull_from(mate, team)
    assert errors(team, "sync") == ["name-clash"]


def test_a_hand_written_skill_that_is_not_checked_out_is_not_overwritten(team):
    team.write({"docs/.claude/skills/testing/SKILL.md": skill("testing", "By hand.")})
    sparse = team.clone("sparse", "--sparse")
    assert errors(sparse, "enable", "acme/qa", "--when", "Always.", "--path", "docs") == ["name-clash"]


@pytest.mark.parametrize("folder", [".claude/skills", ".plugin-loom"])
def test_a_rule_in_a_gitignore_that_is_not_checked_out_stays(team, folder):
    team.write({f"{folder}/.gitignore": "/private\n"})
    team.ok("sync")
    team.commit()
    team.edit(CONFIG, "[review]", "[review, planning]")
    sparse = team.clone("sparse", "--sparse")
    sparse.ok("sync")
    sparse.commit()
    assert sparse.git("show", f"HEAD:{folder}/.gitignore").startswith("/private\n# plugin-loom: begin")
    assert sparse.git("ls-files", "*planning*") == ""


def test_moved_output_is_no_edit_after_a_pulled_update(team):
    mate = team.clone()
    team.git("mv", "tests", "qa")
    team.commit()
    mate.ok("update", "acme", "--to", "v2")
    pull_from(mate, team)
    assert "output-edited" not in team.codes()
    assert warnings(team, "sync") == []
    assert "Second." in team.read(f"{MOVED}/SKILL.md")


def test_an_edit_to_moved_output_is_captured_without_undoing_the_update(team, acme):
    team.git("mv", "tests", "qa")
    team.write({f"{MOVED}/ours.md": "Ours.\n"})
    team.edit(CONFIG, "v1.0.0", "v2")
    team.ok("override", "patch", "acme/testing", "--include", "ours.md")
    assert team.read(".plugin-loom/overrides/acme/testing.patch").count("+++ ") == 1
    assert "Second." in team.read(f"{MOVED}/SKILL.md")


def test_moved_output_goes_with_its_agent_file(team):
    team.git("mv", "tests", "qa")
    team.git("rm", "-qf", "qa/AGENTS.md")
    assert "output-stale" in team.codes()
    assert warnings(team, "sync") == []
    assert [path.name for path in (team.path / "qa").iterdir()] == ["test.py"]


def test_moved_output_goes_after_a_pulled_remove(team):
    mate = team.clone()
    team.git("mv", "tests", "qa")
    team.commit()
    mate.ok("remove", "acme/testing", "--yes")
    pull_from(mate, team)
    assert "output-stale" in team.codes()
    assert warnings(team, "sync") == []
    assert team.names("qa/.claude/skills") == ["commits"]


def test_markers_in_committed_output_are_called_that(committed):
    mate = committed.clone()
    mate.ok("update", "acme", "--to", "v2")
    mate.commit()
    committed.ok("update", "acme", "--to", "v3")
    committed.commit()
    subprocess.run(["git", "pull", "-q", "--no-rebase", mate.path, "main"], cwd=committed.path, capture_output=True)
    committed.git("checkout", "--ours", CONFIG, "plugin-loom.lock")
    assert set(committed.codes()) == {"merge-conflict"}
    assert "override patch" not in committed.ok("sync").err
    assert committed.codes("--strict") == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("tests/AGENTS.md", "## Plugin Loom\n\n" + conflicted("- acme/qa\n", "- acme/other\n")),
        (".plugin-loom/local-skills/own/SKILL.md", skill("own", conflicted("A.\n", "B.\n"))),
        (".plugin-loom/local-skills/own/run.sh", conflicted("a\r\n", "b\r\n")),
    ],
)
def test_markers_in_what_people_write_fail(team, file, text):
    team.write({".plugin-loom/local-skills/own/SKILL.md": skill("own")} | {file: text})
    assert errors(team, "sync") == ["merge-conflict"]
    assert "merge-conflict" in team.codes()


def test_markers_in_a_code_block_are_an_example(team):
    team.write({".plugin-loom/local-skills/own/SKILL.md": skill("own", "```\n" + conflicted("a\n", "b\n") + "```")})
    assert warnings(team, "sync") == []


def test_markers_in_our_block_fail_check(committed):
    file = ".claude/skills/.gitattributes"
    clean = committed.read(file)
    rule = "/review/** -text linguist-generated\n"
    committed.edit(file, rule, conflicted(rule, rule.replace("review", "other")))
    assert committed.codes() == ["output-stale"]
    committed.ok("sync")
    assert committed.read(file) == clean


def test_an_update_names_the_committed_output_that_is_not_checked_out(committed):
    sparse = committed.clone("sparse", "--sparse")
    assert warnings(sparse, "sync") == []
    said = sparse.ok("update", "acme", "--to", "v2").err
    assert "`git sparse-checkout add tests/.agents/skills tests/.claude/skills`" in said
    sparse.git("sparse-checkout", "add", "tests/.agents/skills", "tests/.claude/skills")
    sparse.ok("sync")
    assert "Second." in sparse.read("tests/.claude/skills/testing/SKILL.md")


def test_a_local_skill_that_git_ignores_stays_out_of_the_lock(team):
    team.edit(CONFIG, "version: 1", "version: 2")
    team.write({".gitignore": "own/\n", ".plugin-loom/local-skills/own/SKILL.md": skill("own")})
    assert "the skill is left out" in team.ok("sync").err
    assert "own" not in team.lock["skills"]
    assert team.clone().codes("--strict") == []
