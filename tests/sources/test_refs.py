import pytest
from kit import Repo, skill, skills

from plugin_loom.sources.refs import TAGS, Refs


def pin(project, ref, repo="../acme"):
    project.configure(
        f"sources:\n  - id: acme\n    repo: {repo}\n    core: [review]\n" + f"    ref: {ref}\n" * bool(ref)
    )
    project.ok("sync")
    return project.lock["sources"]["acme"]["commit"]


def revise(repo, text):
    return repo.commit({"skills/review/SKILL.md": skill("review", text)})


def test_an_annotated_tag_pins_its_commit(acme, project):
    acme.git("tag", "-a", "-m", "Inner", "inner")
    acme.git("-c", "advice.nestedTag=false", "tag", "-a", "-m", "Outer", "outer", "inner")
    assert pin(project, "inner") == pin(project, "outer") == acme.git("rev-parse", "HEAD")


def test_a_tag_wins_over_a_branch_of_its_name_and_says_so(acme, project):
    tagged, moved = acme.git("rev-parse", "HEAD"), revise(acme, "Branch.")
    acme.git("branch", "v1.0.0")
    project.use()
    assert "for the branch, write `refs/heads/v1.0.0`" in project.ok("sync").err
    assert pin(project, "v1.0.0") == tagged
    assert pin(project, "refs/heads/v1.0.0") == moved


def test_a_ref_is_not_matched_by_its_last_part(acme, project):
    acme.git("branch", "a-feature/dev")
    project.use(ref="dev")
    assert "has no tag, branch or commit `dev`" in project.fails("sync")
    newer = revise(acme, "Dev.")
    acme.git("branch", "dev")
    assert pin(project, "dev") == newer


@pytest.mark.parametrize("spell", [str, str.upper, lambda commit: commit[:7]])
def test_a_commit_that_is_no_tip_can_be_pinned(acme, project, spell):
    commit = revise(acme, "Wanted.")
    revise(acme, "Later.")
    assert pin(project, spell(commit)) == commit
    assert project.woven("review") == skill("review", "Wanted.")


@pytest.mark.parametrize("tag", ["20240222", "1.10", "0123456", "deadbeef"])
def test_a_tag_that_looks_like_a_number_or_a_commit_is_a_tag(acme, project, tag):
    acme.git("tag", tag)
    assert pin(project, tag) == acme.git("rev-parse", "HEAD")


def test_without_a_ref_the_default_branch_is_pinned_whatever_its_name(acme, project):
    acme.git("switch", "-qc", "trunk")
    commit = revise(acme, "Trunk.")
    assert pin(project, None) == commit


def test_a_ref_outside_branches_and_tags_can_be_pinned(acme, project):
    acme.git("update-ref", "refs/pull/7/head", commit := revise(acme, "Proposed."))
    acme.git("reset", "-q", "--hard", "v1.0.0")
    assert pin(project, "refs/pull/7/head") == commit


@pytest.mark.parametrize(
    ("ref", "said"),
    [
        ("v1.0.1", "has no tag, branch or commit `v1.0.1`\n  at plugin-loom.yaml:5\nhint: did you mean `v1.0.0`?"),
        ("abcdef1", "has no tag, branch or commit `abcdef1`"),
        ("ab" * 20, "has no commit abababababab"),
    ],
)
def test_a_missing_ref_is_named(acme, project, ref, said):
    project.use(ref=ref)
    assert said in project.fails("sync")


def test_a_tag_of_something_that_is_no_commit_is_refused_and_spares_the_cache(acme, project):
    acme.git("tag", "tree", "HEAD^{tree}")
    pin(project, "v1.0.0")
    assert "has no commit" in project.fails("update", "acme", "--to", "tree")
    assert "fetching" not in project.ok("check").err


def test_an_empty_repository_has_no_default_branch(tmp_path, project):
    Repo(tmp_path / "acme")
    project.configure("sources: [{id: acme, repo: ../acme}]")
    assert "has no default branch" in project.fails("sync")


def test_a_repository_that_is_not_there_is_named(tmp_path, project):
    project.use()
    assert "`../acme` does not exist" in project.fails("sync")
    (tmp_path / "acme").mkdir()
    assert "does not appear to be a git repository" in project.fails("sync")


@pytest.mark.parametrize("ref", ["--upload-pack=touch ran", "+main:refs/heads/x", "main:x", "^main", "'refs/*'"])
def test_a_ref_is_never_an_option_or_a_refspec(acme, project, ref):
    project.use(ref=ref)
    assert "is not the name of a tag, branch or commit" in project.fails("sync")


def test_a_repo_is_never_an_option(tmp_path, project):
    project.configure("sources: [{id: acme, repo: '--upload-pack=touch ran:x'}]")
    assert "is not a repository" in project.fails("sync")
    assert not list(tmp_path.rglob("ran*"))


def test_a_fork_is_not_asked_for_the_tag_of_its_parent(acme, project, tmp_path):
    acme.git("clone", "-q", ".", "../fork")
    acme.commit(skills("later"))
    acme.git("tag", "-a", "-m", "Release", "signed", "v1.0.0")
    project.configure("sources: [{id: acme, repo: ../acme, ref: signed}, {id: fork, repo: ../fork, ref: v1.0.0}]")
    assert project.ok("update", "--verbose").err.count("--depth=1") == 2


@pytest.mark.parametrize(
    ("ref", "tags", "newest"),
    [
        ("v1.2.0", "v1.9.0 v1.10.0", "v1.10.0"),
        ("v1.2.0", "v1.3.0-rc.1 v1.3.0-beta v1.3.0rc1 v1.3.0-SNAPSHOT v1.3.0-hotfix", "v1.2.0"),
        ("v1.2.0", "2.0.0 cli-v3.0.0 v4 20240222 latest", "v1.2.0"),
        ("v2.0.0", "v1.9.0", "v2.0.0"),
        ("cli-v1.0.0", "cli-v1.1.0 v9.0.0 web-v9.0.0", "cli-v1.1.0"),
        ("web3-devtools-v1.0.0", "web3-devtools-v1.1.0 web4", "web3-devtools-v1.1.0"),
        ("v2.0.0-rc.1", "v1.9.0 v2.0.0-rc.2", "v2.0.0-rc.1"),
        ("v2.0.0-rc.1", "v2.0.0", "v2.0.0"),
        ("v2.0.0rc1", "v2.0.0rc2 v2.0.0", "v2.0.0"),
        ("v1", "v2 v2.1.0", "v2"),
        ("20240222", "20250101 v3.0.0", "20250101"),
        ("2024-02-22", "2024-02-28 2025-01-01", "2025-01-01"),
    ],
)
def test_the_newest_tag_is_a_release_in_the_same_style(ref, tags, newest):
    assert Refs({TAGS + tag: "0" * 40 for tag in [ref, *tags.split()]}, "main").newest_tag(ref) == newest


@pytest.mark.parametrize(("tags", "newest"), [("v1.9.0 1.10.0 cli-v3.0.0 v4 v5.0.0-rc.1", "1.10.0"), ("stable", None)])
def test_the_newest_tag_for_a_branch_is_a_plain_version(tags, newest):
    assert Refs({TAGS + tag: "0" * 40 for tag in tags.split()}, "main").newest_tag("main") == newest
