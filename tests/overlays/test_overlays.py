"""Overlays written by hand, through `sync`."""

import pytest
from kit import PACKAGE, Executable, Link, posix_only, skill

FOLDER = ".plugin-loom/overrides/my review"
PATCH = ".plugin-loom/overrides/révision.patch"
DIFF = "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -5,2 +5,3 @@\n \n # review\n+Ours.\n"
EXTENDED = skill("review") + "\n## Project overlay\n\n"


def override(project, mode, files, key="acme/review", source="core: [review]", path=None):
    path = path or (PATCH if mode == "patch" else FOLDER)
    project.use(source, f"overrides:\n  {key}: {{mode: {mode}, path: {path}, reason: Ours.}}")
    project.write({PATCH: files} if isinstance(files, str) else {f"{FOLDER}/{n}": data for n, data in files.items()})


@pytest.mark.parametrize(
    ("overlay", "added"),
    [
        ("Ours é.", "Ours é.\n"),
        ("\ufeff\r\nOurs.\r\n\r\n", "Ours.\n"),
        ("---\nname: other\n---\n\nOurs.\n", "Ours.\n"),
        ("---\nOurs.\n---\nMore.\n", "---\nOurs.\n---\nMore.\n"),
    ],
)
def test_extend_appends_the_overlays_body(acme, project, overlay, added):
    override(project, "extend", {"SKILL.md": overlay})
    project.ok("sync")
    assert project.woven("review") == EXTENDED + added
    assert project.ok("list", "--effective").out.endswith("\textend\n")


def test_extend_keeps_upstreams_line_ends(acme, project):
    acme.commit({"skills/review/SKILL.md": skill("review").replace("\n", "\r\n").rstrip()}, tag="v1.0.0")
    override(project, "extend", {"SKILL.md": "One.\nTwo.\n"})
    project.ok("sync")
    assert project.woven("review") == f"{EXTENDED}One.\nTwo.\n".replace("\n", "\r\n")


@posix_only
def test_extend_adds_files_without_litter_and_warns_of_one_that_hides_upstreams(acme, project):
    acme.commit({"skills/review/a.md": "theirs", "skills/review/b.md": "theirs"}, tag="v1.0.0")
    litter = {".DS_Store": "", "a.md~": "", "__pycache__/x.pyc": ""}
    override(project, "extend", {"SKILL.md": "Ours.", "a.md": "ours\r\n", "bin/run": Executable("x"), **litter})
    assert "hides upstream's `a.md`" in project.ok("sync").err
    locked = project.lock["skills"]["acme/review"]
    assert (list(locked["files"]), locked["executable"]) == (["SKILL.md", "a.md", "b.md", "bin/run"], ["bin/run"])
    assert (project.woven("review", "a.md"), project.woven("review", "b.md")) == ("ours\n", "theirs")


@pytest.mark.parametrize("prefix", ["", "skills/review/", "plugins/one/skills/review/"])
def test_patch_paths_lead_from_the_skill_or_the_sources_root(acme, project, prefix):
    acme.commit({"plugins/one/skills/review/SKILL.md": skill("review")}, tag="v1.0.0")
    override(project, "patch", DIFF.replace("SKILL", f"{prefix}SKILL"), source="path: plugins/one\ncore: [review]")
    project.ok("sync")
    assert project.woven("review") == skill("review") + "Ours.\n"


def test_a_patch_gives_one_lock_whatever_its_line_ends(acme, project):
    override(project, "patch", DIFF)
    project.ok("sync")
    project.write({PATCH: "\ufeff" + DIFF.replace("\n", "\r\n")})
    assert project.run("sync", "--locked").code == 0


def test_a_patch_applies_whole_or_not_at_all(acme, project):
    override(project, "patch", DIFF)
    project.ok("sync")
    project.write(
        {PATCH: "--- /dev/null\n+++ b/new.md\n@@ -0,0 +1 @@\n+x\n" + DIFF.replace("# review", "# something else")}
    )
    assert project.fails("sync").startswith(
        "error: the patch `.plugin-loom/overrides/révision.patch` does not apply: "
        "hunk 1 (@@ -5,2 +5,3 @@) does not fit `SKILL.md`\n"
        f"  at {PATCH}:7\nhint: "
    )


@pytest.mark.parametrize(
    ("patch", "message", "where"),
    [
        ("", "has no changes in it", PATCH),
        (DIFF + "+More.\n", "has more lines in a hunk than its `@@` header counts", f"{PATCH}:7"),
        ("--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n", "reaches outside the skill: `b/../x`", f"{PATCH}:2"),
    ],
)
def test_a_malformed_patch_is_reported_at_its_own_file(acme, project, patch, message, where):
    override(project, "patch", patch)
    assert f"error: the patch {message}\n  at {where}\nhint: " in project.fails("sync")


def test_a_patch_sees_upstreams_bytes_and_repair_comes_after(acme, project):
    acme.commit({"skills/review/SKILL.md": "---\nname: Other\n---\n"}, tag="v1.0.0")
    hunk = "@@ -1,3 +1,4 @@\n ---\n name: Other\n+description: Use when: asked\n ---\n"
    override(project, "patch", f"--- a/SKILL.md\n+++ b/SKILL.md\n{hunk}")
    project.ok("sync")
    assert project.woven("review") == '---\nname: review\ndescription: "Use when: asked"\n---\n'


@posix_only
def test_replace_stands_in_for_a_skill_that_could_not_be_used(acme, project):
    acme.commit({"skills/review/out": Link("../../../x"), "skills/review/a.md": "theirs"}, tag="v1.0.0")
    override(project, "replace", {"SKILL.md": skill("ours"), "b.md": "ours"})
    project.ok("sync")
    assert project.names(f"{PACKAGE}/skills/review") == ["SKILL.md", "b.md"]
    assert project.woven("review") == skill("ours").replace("name: ours", "name: review")


@pytest.mark.parametrize(
    ("mode", "files", "code"),
    [
        ("extend", {"notes.md": "x"}, "overlay-missing"),
        ("replace", {}, "overlay-missing"),
        ("patch", {}, "overlay-missing"),
        ("extend", {"SKILL.md": "é".encode("latin-1")}, "not-utf8"),
        ("extend", {"SKILL.md": "a\u202eb"}, "hidden-text"),
        ("replace", {"SKILL.md": "---\nname: review\n---\n"}, "skill-description"),
        ("patch", "--- /dev/null\n+++ b/skill.md\n@@ -0,0 +1 @@\n+x\n", "unsafe-path"),
        ("patch", "--- /dev/null\n+++ b/SKILL.md/x\n@@ -0,0 +1 @@\n+x\n", "unsafe-path"),
        ("patch", "diff --git a/SKILL.md b/x.md\nrename from SKILL.md\nrename to x.md\n", "skill-missing"),
    ],
)
def test_validation_comes_after_the_overlay(acme, project, mode, files, code):
    override(project, mode, files)
    assert "`acme/review`" in project.fails("sync")
    assert code in project.codes()


def test_an_override_is_keyed_by_the_name_that_the_skill_is_selected_by(acme, project):
    aliased = "core: [ours]\naliases: {ours: review}"
    override(project, "patch", DIFF, source=aliased)
    assert "`acme/ours`" in project.fails("sync")
    override(project, "patch", DIFF, "acme/ours", aliased)
    project.ok("sync")
    assert project.woven("ours") == skill("review").replace("name: review", "name: ours") + "Ours.\n"


def test_an_override_of_a_skill_that_the_source_lacks_is_an_error(acme, project):
    override(project, "extend", {"SKILL.md": "Ours."}, "acme/reveiw")
    assert project.fails("sync").endswith("  at plugin-loom.yaml:8\nhint: did you mean `review`?\n")


def test_an_override_that_no_scope_activates_warns_and_is_still_checked(acme, project):
    override(project, "patch", DIFF, source="core: [commits]")
    assert "`acme/review`" in project.ok("sync").err
    project.write({PATCH: DIFF.replace("# review", "# other")})
    assert "does not apply" in project.fails("sync")


@posix_only
@pytest.mark.parametrize(
    ("link", "target"), [(FOLDER, "../../../acme/skills/review"), (f"{FOLDER}/x", "../../../../acme")]
)
def test_an_overlay_cannot_leave_the_project_through_a_link(acme, project, link, target):
    override(project, "extend", {} if link == FOLDER else {"SKILL.md": "Ours."})
    project.write({link: Link(target)})
    assert "leaves the project" in project.fails("sync")
