"""`add` with sources as people paste them. Every host's URL leads to one local repository, through `insteadOf`."""

import subprocess

import pytest
from kit import Repo, skill, skills

HOSTS = ("github.com/o", "gitlab.com/g/s", "bitbucket.org/o", "codeberg.org/o")
OLD, NEW, KIT = skill("plan"), skill("plan", "New."), skill("plan", "The kit's.")


@pytest.fixture(autouse=True)
def hub(tmp_path, project):
    project.git("config", "--global", "protocol.https.allow", "never")
    for host in HOSTS:
        project.git("config", "--add", f"url.{(tmp_path / 'hub').as_uri()}/.insteadOf", f"https://{host}/")
    repo = Repo(tmp_path / "hub/r.git")
    repo.commit(skills("plan", "review"), tag="v1.0.0")
    kit = {"plugins/kit/skills/plan/SKILL.md": KIT, "plugins/kit/skills/review/SKILL.md": skill("review")}
    repo.commit({"skills/plan/SKILL.md": NEW, **kit})
    return repo


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("o/r/skills/plan", NEW),
        ("o/r/skills/plan@v1.0.0", OLD),
        ("o/r/plugins/kit@plan", KIT),
        ("o/r/plugins/kit --skill plan", KIT),
        ("o/r@plan", NEW),
        ("o/r@plan#v1.0.0", OLD),
        ("o/r@plan --ref v1.0.0", OLD),
        ("o/r@v1.0.0 --skill plan", OLD),
        ("github:o/r@plan", NEW),
        ("gitlab:g/s/r#v1.0.0 --skill plan", OLD),
        ("https://github.com/o/r#readme --skill plan", NEW),
        ("https://github.com/o/r/releases/tag/v1.0.0 --skill plan", OLD),
        ("https://raw.githubusercontent.com/o/r/refs/tags/v1.0.0/skills/plan/SKILL.md", OLD),
        ("https://skills.sh/o/r/plan", NEW),
        ("https://bitbucket.org/o/r/src/main/skills/plan/", NEW),
        ("https://codeberg.org/o/r/src/tag/v1.0.0/skills/plan", OLD),
    ],
    ids=lambda value: value.splitlines()[-1],
)
def test_a_pasted_source_gives_its_skill(project, typed, expected):
    project.ok("add", *typed.split(), "--yes")
    assert project.names(".agents/skills") == ["plan"]
    assert project.woven("plan") == expected


def test_a_short_commit_can_follow_the_at_sign(hub, project):
    project.ok("add", f"o/r@{hub.git('rev-parse', '--short', 'v1.0.0')}", "--skill", "plan", "--yes")
    assert project.woven("plan") == OLD


def test_a_word_that_is_both_a_skill_and_a_ref_is_not_guessed(hub, project):
    hub.git("branch", "plan")
    assert "`--skill plan` or `--ref plan`" in project.fails("add", "o/r@plan", "--yes", code=2)


def test_all_of_a_folder_takes_its_skills_and_not_their_twins(project):
    project.ok("add", "https://github.com/o/r/tree/main/plugins/kit", "--all", "--yes")
    assert project.names(".agents/skills") == ["plan", "review"]
    assert project.woven("plan") == KIT
    assert project.codes() == []


def test_the_config_merges_when_two_branches_each_add_a_skill(hub, project):
    hub.commit(skills("commits"))
    project.ok("add", "o/r@plan", "--yes")
    project.commit()
    for branch, name in (("one", "review"), ("other", "commits")):
        project.git("switch", "-qc", branch, "main")
        project.ok("add", f"o/r@{name}", "--yes")
        project.commit()
    # The lock may conflict, which `sync` repairs.
    subprocess.run(["git", "merge", "one"], cwd=project.path, capture_output=True)
    assert "    core:\n      - commits\n      - plan\n      - review\n" in project.read("plugin-loom.yaml")
    project.ok("sync")
    assert project.names(".agents/skills") == ["commits", "plan", "review"]
