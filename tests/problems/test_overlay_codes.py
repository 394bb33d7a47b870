"""The code for each fault in an overlay, in capturing an edit, and in rebasing a patch."""

import shutil

import pytest
from kit import PACKAGE, skill
from problem_kit import errors, warnings

COPY = f"{PACKAGE}/skills/review"
PATCH = "overrides: {acme/review: {mode: patch, path: x}}"
EXTEND = "overrides: {acme/review: {mode: extend, path: x}}"
CAPTURE = ("override", "patch", "acme/review")


@pytest.fixture
def edited(acme, project):
    """A generated copy has an edit to the line that v2 and v3 change."""
    acme.commit({"skills/review/notes.md": "Notes.\n"}, tag="v1.0.0")
    acme.commit({"skills/review/SKILL.md": skill("review", "# Second"), "skills/review/notes.md": None}, tag="v2")
    acme.commit({"skills/review/SKILL.md": skill("review", "# Third")}, tag="v3")
    project.use(rest="targets: [agents]")
    project.ok("sync")
    project.edit(f"{COPY}/SKILL.md", "# review", "# Ours")
    return project


@pytest.mark.parametrize(
    ("source", "files", "code"),
    [
        ("core: [review]", {}, "overlay-missing"),
        ("core: [review]", {"x": "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -1,9 +1,9 @@\n-a\n"}, "patch-invalid"),
        ("core: [review]", {"x": "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -1 +1 @@\n-a\n+b\n"}, "patch-failed"),
        ("core: [ours]\naliases: {ours: review}", {"x": ""}, "override-name"),
    ],
)
def test_a_patch_that_cannot_be_used_stops_sync(acme, project, source, files, code):
    project.use(source, PATCH)
    project.write(files)
    assert errors(project, "sync") == [code]


@pytest.mark.parametrize(("source", "code"), [("core: [review]", "overlay-hides"), ("core: []", "override-inactive")])
def test_an_overlay_that_may_surprise_warns(acme, project, source, code):
    acme.commit({"skills/review/notes.md": "Theirs."}, tag="v1.0.0")
    project.use(source, EXTEND)
    project.write({"x/SKILL.md": "More.", "x/notes.md": "Ours."})
    assert code in warnings(project, "sync")


def test_a_skill_has_one_mode(edited):
    edited.ok(*CAPTURE)
    assert errors(edited, "override", "extend", "acme/review") == ["override-mode"]


def test_two_copies_with_different_edits_disagree(edited):
    edited.edit(".agents/skills/review/SKILL.md", "# review", "# Other")
    assert errors(edited, *CAPTURE) == ["edits-disagree"]


def test_a_folder_of_unknown_descent_is_captured_with_a_warning(edited):
    edited.write({"draft/SKILL.md": skill("review", "# Drafted")})
    assert "base-unknown" in warnings(edited, *CAPTURE, "--from", "draft")


def test_an_edit_to_a_line_that_has_since_changed_conflicts(edited):
    edited.ok("update", "acme", "--to", "v2")
    assert errors(edited, *CAPTURE, "--from", ".plugin-loom/rescued/review") == ["edit-conflict"]


def test_an_edit_whose_version_upstream_erased_cannot_be_merged(acme, edited):
    acme.git("tag", "-f", "v2", acme.git("commit-tree", "-m", "Anew", "v2^{tree}"))
    edited.ok("update", "acme", "--to", "v2")
    acme.git("reset", "-q", "--hard", "v2")
    acme.git("tag", "-d", "v1.0.0", "v3")
    acme.git("reflog", "expire", "--expire=now", "--all")
    acme.git("gc", "-q", "--prune=now")
    shutil.move(edited.path / ".plugin-loom/cache", edited.path.parent / "old-cache")
    assert errors(edited, *CAPTURE, "--from", ".plugin-loom/rescued/review") == ["version-gone"]


def test_a_conflict_must_be_resolved_before_any_rebase_goes_on(edited):
    edited.ok(*CAPTURE)
    result = edited.run("update", "acme", "--to", "v2", "--rebase", "--json")
    assert [problem["code"] for problem in result.json["problems"]] == ["rebase-conflict"]
    assert errors(edited, "update", "acme", "--to", "v2", "--rebase") == ["rebase-unresolved"]
    assert errors(edited, "update", "acme", "--to", "v3", "--rebase") == ["rebase-in-progress"]


def test_a_patch_to_a_file_that_upstream_deleted_cannot_be_rebased(edited):
    edited.write({f"{COPY}/notes.md": "Our notes.\n"})
    edited.ok(*CAPTURE)
    assert errors(edited, "update", "acme", "--to", "v2", "--rebase") == ["rebase-impossible"]
